"""Common lab tests that are known without a vocabulary, and the reader for lists like them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.files.tabular import Column, Kind, read_rows
from omop_adapter.terms.lexicon import split_cell

_KIND_COLUMNS = [
    Column("lab", required=True),
    *(Column(name, Kind.NUMBER) for name in ("lowest", "highest", "upper_limit")),
    *map(Column, ("unit", "other_units", "concept_ids", "loinc", "names")),
]


@dataclass(frozen=True)
class LabKind:
    """A kind of test. `units` pairs each unit with how many of it make one of the first."""

    lab: str
    units: tuple[tuple[str, float], ...]
    lowest: float | None
    highest: float | None
    upper_limit: float | None
    concept_ids: tuple[int, ...]
    loinc: tuple[str, ...]
    names: tuple[str, ...]


@cache
def lab_names() -> dict[int, str]:
    """Names for the standard ids of common tests, for a CDM that comes without its vocabulary."""
    return {
        concept_id: kind.names[0][0].upper() + kind.names[0][1:]
        for kind in read_lab_kinds(None)
        for concept_id in kind.concept_ids
    }


def read_lab_kinds(path: StrPath | None) -> list[LabKind]:
    path = path or Path(__file__).with_name("lab_kinds.csv")
    kinds: dict[str, LabKind] = {}
    for place, row in read_rows(path, _KIND_COLUMNS):
        if row["lab"] in kinds:
            raise InputError(f"{place}: the lab {row['lab']} is listed twice")
        if row["upper_limit"] is not None and row["upper_limit"] <= 0:
            raise InputError(f"{place}: upper_limit must be above 0")
        if not all(map(str.isdecimal, split_cell(row["concept_ids"]))):
            raise InputError(f"{place}: concept_ids must be whole numbers separated by |")
        kinds[row["lab"]] = LabKind(
            lab=row["lab"],
            units=(
                (row["unit"] or "", 1.0),
                *(_unit(text, place) for text in split_cell(row["other_units"])),
            ),
            lowest=row["lowest"],
            highest=row["highest"],
            upper_limit=row["upper_limit"],
            concept_ids=tuple(map(int, split_cell(row["concept_ids"]))),
            loinc=split_cell(row["loinc"]),
            names=split_cell(row["names"]),
        )
    return list(kinds.values())


def _unit(text: str, place: str) -> tuple[str, float]:
    unit, _, size = text.rpartition("=")
    try:
        if unit and 0 < float(size) < math.inf:
            return unit, float(size)
    except ValueError:
        pass
    raise InputError(f"{place}: other_units must look like umol/L=88.4")
