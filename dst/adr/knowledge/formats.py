"""Tell the layouts of leaflet and control files apart, and read each with its own reader."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from dst.adr.knowledge import label_text, tables
from dst.adr.knowledge.onsides import is_onsides, read_onsides
from dst.adr.knowledge.pairs import PairList, Role
from dst.adr.knowledge.sider import is_sider, read_sider
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source, StrPath, walk
from omop_adapter.files.tabular import TableFile

Paths = StrPath | Iterable[StrPath] | None

_DOCUMENTATION = ("readme", "license", "licence", "source.md")


def read_leaflets(paths: Paths) -> list[PairList]:
    downloads, others = _sorted_sources(paths)
    sider, onsides = ([source for source in downloads if test(source)] for test in (is_sider, is_onsides))
    lists = [read(sources) for read, sources in ((read_sider, sider), (read_onsides, onsides)) if sources]
    texts = []
    for source in others:
        if label_text.is_label_text(source):
            texts.append(source)
        else:
            lists.append(_read_table(source, "leaflet"))
    return lists + label_text.read_label_texts(texts)


def read_controls(paths: Paths) -> list[PairList]:
    return [_read_table(source, "control") for sources in _inputs(paths) for source in sources]


def read_plain_tables(leaflets: Paths, controls: Paths) -> list[PairList]:
    """The controls, and those leaflets that are tables of pairs."""
    _, others = _sorted_sources(leaflets)
    tabled = [source for source in others if not label_text.is_label_text(source)]
    return [_read_table(source, "leaflet") for source in tabled] + read_controls(controls)


def _read_table(source: Source, role: Role) -> PairList:
    return tables.read_pair_table(TableFile(source, tables.COLUMNS), role)


def _sorted_sources(paths: Paths) -> tuple[list[Source], list[Source]]:
    """The files of SIDER and OnSIDES downloads, and all the others."""
    downloads, others = [], []
    for sources in _inputs(paths):
        # A download comes with many files that list no reactions.
        is_download = any(is_sider(source) or is_onsides(source) for source in sources)
        for source in sources:
            if is_sider(source) or is_onsides(source):
                downloads.append(source)
            elif not is_download or tables.is_pair_table(source):
                others.append(source)
    return downloads, others


def _inputs(paths: Paths) -> Iterator[Sequence[Source]]:
    """The files under each path, without the documentation that lies beside them."""
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths or ():
        sources = [source for source in walk(path) if not source.filename.lower().startswith(_DOCUMENTATION)]
        if not sources:
            raise InputError(f"{path}: holds no file of drugs and reactions")
        yield sources
