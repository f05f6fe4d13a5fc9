"""Read SIDER 4.1, whose files have no headers and name their drugs in a file of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow.compute as pc

from dst.adr.knowledge.frequencies import parse_frequency
from dst.adr.knowledge.pairs import PairList, Term, named
from omop_adapter.errors import InputError
from omop_adapter.files.layout import headerless_layout
from omop_adapter.files.sources import Source, walk
from omop_adapter.files.tabular import Column, TableFile, read_table

_NAMES_FILE = "drug_names.tsv"
_TERM = ("term_type", "term_cui", "term")
_LAYOUTS = {
    "meddra_all_se.tsv": ("drug", "stereo", "label_cui", *_TERM),
    "meddra_freq.tsv": ("drug", "stereo", "label_cui", "placebo", "frequency", "low", "high", *_TERM),
}
_OTHER_FILES = (_NAMES_FILE, "drug_atc.tsv", "meddra.tsv")
# SIDER cuts names at the first space, so each of these stands for some other salt or compound.
_CUT_SHORT = frozenset(
    {"sodium", "potassium", "calcium", "magnesium", "zinc", "barium", "silver", "choline", "vitamin"}
    | {"benzyl", "methyl", "methylene", "glycerol", "glucose", "salmon", "acetate"}
)


def is_sider(source: Source) -> bool:
    return source.filename in _OTHER_FILES or (
        source.filename.startswith("meddra_") and b"CID1" in source.head
    )


def read_sider(sources: Sequence[Source]) -> PairList:
    effects = [source for source in sources if source.filename in _LAYOUTS]
    if not effects:
        raise InputError(
            f"{sources[0].name}: is not SIDER's list of side effects; give {' or '.join(_LAYOUTS)}"
        )
    names = _drug_names(sources, effects[0])
    reported: dict[tuple[str, str], list[float]] = defaultdict(list)
    for source in effects:
        for row in _rows(source):
            frequencies = reported[row["drug"], row["term"]]
            if frequency := row["frequency"] and _frequency(row["frequency"]):
                frequencies.append(frequency)

    pairs = PairList(effects[0].filename, "SIDER")
    for (compound, term), frequencies in reported.items():
        name = names.get(compound, compound)
        if name.lower() in _CUT_SHORT:
            pairs.left_out.add((compound, term))
        else:
            drug = Term(name, (f"{name} acid", name) if name.endswith("ic") else (name,))
            pairs.add(drug, named(term), median(frequencies) if frequencies else None)
    return pairs


def _rows(source: Source) -> list[dict[str, Any]]:
    file = TableFile(source, layout=headerless_layout(source, _LAYOUTS[source.filename], "\t"))
    rows = read_table(file, [Column("drug", required=True), "term", "term_type", "placebo", "frequency"])
    # Every effect is there twice, as written on the label and as its preferred term.
    return rows.filter((pc.field("term_type") == "PT") & pc.field("placebo").is_null()).to_pylist()


@cache
def _frequency(description: str) -> float | None:
    """SIDER's descriptions are mined from text, and a few are garbled."""
    try:
        return parse_frequency(description)
    except ValueError:
        return None


def _drug_names(sources: Sequence[Source], effects: Source) -> dict[str, str]:
    beside = sorted(Path(effects.name).parent.glob(f"{_NAMES_FILE}*"))
    found = [source for source in (*sources, *walk(beside)) if source.filename == _NAMES_FILE]
    if not found:
        raise InputError(f"{effects.name}: needs SIDER's {_NAMES_FILE} in the same folder")
    file = TableFile(found[0], layout=headerless_layout(found[0], ("compound", "name"), "\t"))
    return {row["compound"]: row["name"] for row in read_table(file).to_pylist() if row["name"]}
