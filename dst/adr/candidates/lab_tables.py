"""Reads the two editable tables behind lab-made reactions: kinds of test, and thresholds."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.files.tabular import Column, Kind, read_table
from omop_adapter.terms.lexicon import split_cell

RISE_TESTS = ("rises_by", "rises_times")
TESTS = ("above", "below", "times_upper_limit", *RISE_TESTS)

_KIND_COLUMNS = [
    Column("lab", required=True),
    *(Column(name, Kind.NUMBER) for name in ("lowest", "highest", "upper_limit")),
    *map(Column, ("unit", "other_units", "concept_ids", "loinc", "names")),
]
_THRESHOLD_COLUMNS = [
    *(Column(name, required=True) for name in ("reaction", "lab", "test")),
    *(Column(name, Kind.NUMBER, required=True) for name in ("threshold", "normal")),
    Column("within_hours", Kind.NUMBER),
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


@dataclass(frozen=True)
class LabThreshold:
    """A reaction starts when a test crosses `threshold`, having last been on the good side of `normal`."""

    reaction: str
    lab: str
    test: str
    threshold: float
    normal: float
    within_hours: float | None
    place: str


def read_lab_kinds(path: StrPath | None) -> list[LabKind]:
    path = path or Path(__file__).with_name("lab_kinds.csv")
    kinds: dict[str, LabKind] = {}
    for row in read_table(path, _KIND_COLUMNS, line_column="line").to_pylist():
        place = f"{path}, line {row['line']}"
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


def read_lab_thresholds(path: StrPath | None, kinds: list[LabKind]) -> list[LabThreshold]:
    """The shipped thresholds for these kinds of test, or all of a user's."""
    labs = {kind.lab for kind in kinds}
    file = path or Path(__file__).with_name("lab_thresholds.csv")
    thresholds = []
    for row in read_table(file, _THRESHOLD_COLUMNS, line_column="place").to_pylist():
        rule = LabThreshold(**row | {"place": f"{file}, line {row['place']}"})
        if rule.lab in labs:
            thresholds.append(_checked(rule))
        elif path:
            raise InputError(f"{rule.place}: lab must be one of {', '.join(sorted(labs))}")
    return thresholds


def _checked(rule: LabThreshold) -> LabThreshold:
    if rule.test not in TESTS:
        raise InputError(f"{rule.place}: test must be one of {', '.join(TESTS)}")
    if rule.test in RISE_TESTS:
        if (rule.within_hours or 0) <= 0:
            raise InputError(f"{rule.place}: {rule.test} needs within_hours above 0")
    elif rule.normal < rule.threshold if rule.test == "below" else rule.normal > rule.threshold:
        raise InputError(f"{rule.place}: normal is on the abnormal side of threshold")
    return rule
