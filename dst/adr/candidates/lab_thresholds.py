"""Reads the editable table of thresholds at which a lab value is a reaction."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.files.tabular import Column, Kind, read_rows
from omop_adapter.terms.lab_kinds import LabKind

RISE_TESTS = ("rises_by", "rises_times")
TESTS = ("above", "below", "times_upper_limit", *RISE_TESTS)

_THRESHOLD_COLUMNS = [
    *(Column(name, required=True) for name in ("reaction", "lab", "test")),
    *(Column(name, Kind.NUMBER, required=True) for name in ("threshold", "normal")),
    Column("within_hours", Kind.NUMBER),
]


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


def read_lab_thresholds(path: StrPath | None, kinds: list[LabKind]) -> list[LabThreshold]:
    """The shipped thresholds for these kinds of test, or all of a user's."""
    labs = {kind.lab for kind in kinds}
    file = path or Path(__file__).with_name("lab_thresholds.csv")
    thresholds = []
    for place, row in read_rows(file, _THRESHOLD_COLUMNS):
        rule = LabThreshold(**row, place=place)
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
