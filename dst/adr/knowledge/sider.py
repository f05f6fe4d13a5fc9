"""Read SIDER 4.1, whose files have no headers and name their drugs in a file of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import median

import pyarrow as pa
import pyarrow.compute as pc

from dst.adr.knowledge.frequencies import parse_frequency
from dst.adr.knowledge.pairs import PairList, Term
from omop_adapter.errors import InputError
from omop_adapter.files.layout import headerless_layout
from omop_adapter.files.limits import MAX_LIST_ROWS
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
    rows = pa.concat_tables(map(_rows, effects))
    reactions = _reactions(rows)
    listed = rows.group_by(["drug", "label_cui"]).aggregate([("frequency", "list")])

    pairs = PairList(effects[0].filename, "SIDER")
    drugs = {
        compound: _drug(names.get(compound, compound)) for compound in listed["drug"].unique().to_pylist()
    }
    for compound, cui, descriptions in zip(*listed.to_pydict().values(), strict=True):
        frequencies = list(filter(None, map(_frequency, descriptions)))
        if drugs[compound].label.lower() in _CUT_SHORT:
            pairs.left_out.add((compound, cui))
        else:
            pairs.add(drugs[compound], reactions[cui], median(frequencies) if frequencies else None)
    return pairs


def _rows(source: Source) -> pa.Table:
    file = TableFile(source, layout=headerless_layout(source, _LAYOUTS[source.filename], "\t"))
    required = [Column(name, required=True) for name in ("drug", "label_cui")]
    rows = read_table(file, [*required, "term", "term_type", "placebo", "frequency"], most_rows=MAX_LIST_ROWS)
    return rows.filter(pc.field("placebo").is_null() & pc.field("term").is_valid())


def _reactions(rows: pa.Table) -> dict[str, Term]:
    """Each effect by the label's own term first: some of SIDER's preferred terms stray from it."""
    names = defaultdict(list)
    distinct = rows.group_by(["label_cui", "term_type", "term"]).aggregate([]).to_pylist()
    for row in sorted(distinct, key=lambda row: (row["term_type"] == "PT", row["term"])):
        names[row["label_cui"]].append(row["term"])
    return {cui: Term(terms[0], tuple(terms)) for cui, terms in names.items()}


def _drug(name: str) -> Term:
    """Of valproic acid, only "valproic" is left."""
    return Term(name, (f"{name} acid", name) if name.endswith("ic") else (name,))


@cache
def _frequency(description: str | None) -> float | None:
    """SIDER's descriptions are mined from text, and a few are garbled."""
    try:
        return parse_frequency(description or "")
    except ValueError:
        return None


def _drug_names(sources: Sequence[Source], effects: Source) -> dict[str, str]:
    beside = sorted(Path(effects.name).parent.glob(f"{_NAMES_FILE}*"))
    found = [source for source in (*sources, *walk(beside)) if source.filename == _NAMES_FILE]
    if not found:
        raise InputError(f"{effects.name}: needs SIDER's {_NAMES_FILE} in the same folder")
    file = TableFile(found[0], layout=headerless_layout(found[0], ("compound", "name"), "\t"))
    return {row["compound"]: row["name"] for row in read_table(file, file.names).to_pylist() if row["name"]}
