"""What a store holds: its rows, its windows and its features."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Any

from omop_adapter.cohorts import Cohort
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath

EVENT_DOMAINS = (
    "condition", "drug", "procedure", "device", "measurement", "observation", "mention", "drug_mention",
)  # fmt: skip
DOMAINS = ("demographic", "visit", "outcome", *EVENT_DOMAINS)
LAB_STATISTICS = ("first", "last", "min", "max", "mean", "slope")
STATISTICS = (*LAB_STATISTICS, "count")
DRUG_CLASSES = ("atc1", "atc2", "atc3", "atc4")
MOST_WINDOWS = 400
LONGEST_DAYS = 50_000


@dataclass(frozen=True)
class Window:
    """Days counted from the index date, both included. None leaves that side open."""

    first_day: int | None = None
    last_day: int | None = None


@dataclass(frozen=True)
class StoreSettings:
    """The defaults give the main store. `docs/reference/store.md` describes each setting."""

    per: str = "auto"
    cohort: int | StrPath | None = None
    cohort_table: str | None = None
    persons: Sequence[int] | None = None
    index_dates: Sequence[date] | None = None

    lookback_days: Sequence[int] = ()
    gap_days: int = 0
    bin_days: int | None = None
    bins: int = 30

    domains: Sequence[str] = DOMAINS
    statistics: Sequence[str] = STATISTICS
    flags: bool = False
    limits_as_values: bool = False

    ancestors: Sequence[int] = ()
    ancestor_levels: int = 0
    drug_class: str | None = None
    phecodes: str | Path | None = None
    ontology: str | Path | None = None
    ontology_terms: Sequence[str] = ()

    def __post_init__(self) -> None:
        # Tuples make settings comparable however they were given.
        for name in ("lookback_days", "domains", "statistics", "ancestors", "ontology_terms"):
            object.__setattr__(self, name, as_tuple(getattr(self, name)))
        require_among("per", [self.per], ("auto", "visit", "person"))
        require_among("domains", self.domains, DOMAINS)
        require_among("statistics", self.statistics, STATISTICS)
        require_among("drug_class", [self.drug_class] if self.drug_class else [], DRUG_CLASSES)
        _require_between("lookback_days", self.lookback_days, 1, LONGEST_DAYS)
        _require_between("gap_days", [self.gap_days], 0, min(self.lookback_days, default=LONGEST_DAYS))
        _require_between("bin_days", [] if self.bin_days is None else [self.bin_days], 1, LONGEST_DAYS)
        _require_between("bins", [self.bins], 1, MOST_WINDOWS)
        _require_between("ancestor_levels", [self.ancestor_levels], 0, 100)
        self._check_combinations()

    def _check_combinations(self) -> None:
        if self.chosen_cohort and self.persons is not None:
            raise InputError("Give cohort or persons, not both.")
        if self.index_dates is not None and (
            self.persons is None or len(self.persons) != len(self.index_dates)
        ):
            raise InputError("index_dates needs persons, with one date for each entry.")
        if self.ontology_terms and not self.ontology:
            raise InputError("ontology_terms needs the ontology file that they come from.")
        if self.gap_days and not self.looks_back(self.per):
            raise InputError("gap_days applies to a look-back. Give lookback_days too.")
        if self.bin_days and len(self.lookback_days) > 1:
            raise InputError("Time bins divide one look-back. Give a single value of lookback_days.")
        if (count := len(self.windows(self.per))) > MOST_WINDOWS:
            raise InputError(f"That makes {count} windows, and the limit is {MOST_WINDOWS}. Use longer bins.")

    @property
    def is_default(self) -> bool:
        """Any other store must be published under a name of its own."""
        return not self.has_cohort and self == StoreSettings()

    @property
    def chosen_cohort(self) -> Cohort | None:
        return Cohort.of(self.cohort, self.cohort_table)

    @property
    def has_cohort(self) -> bool:
        return self.cohort is not None or self.persons is not None

    @property
    def has_index_dates(self) -> bool:
        return self.cohort is not None or self.index_dates is not None

    @property
    def runs_forward(self) -> bool:
        return self.bin_days is not None and not self.lookback_days

    def looks_back(self, per: str) -> bool:
        """Whether rows must be blind to what follows their index date."""
        return bool(self.lookback_days) or (per != "visit" and self.has_index_dates and not self.runs_forward)

    def windows(self, per: str) -> list[Window]:
        width, end = self.bin_days, -self.gap_days
        if width and self.lookback_days:
            start = -self.lookback_days[0]
            return [Window(max(last - width + 1, start), last) for last in range(end, start - 1, -width)][
                ::-1
            ]
        if width:
            return [Window(first, first + width - 1) for first in range(0, width * self.bins, width)]
        if self.lookback_days:
            return [Window(-days, end) for days in sorted(set(self.lookback_days), reverse=True)]
        return [Window(None, end) if self.looks_back(per) else Window()]

    def to_json(self) -> str:
        """The settings, with persons and their dates given only as numbers of entries."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        counted = {name: len(values[name]) for name in ("persons", "index_dates") if values[name] is not None}
        return json.dumps(values | counted, default=str)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """One value stands for a list of one."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def require_among(setting: str, given: Sequence[str], allowed: Sequence[str]) -> None:
    if unknown := [value for value in given if value not in allowed]:
        raise InputError(f"{setting} cannot be {unknown[0]!r}. Choose from {', '.join(allowed)}.")


def _require_between(setting: str, given: Sequence[Any], least: int, most: int) -> None:
    if wrong := [
        value for value in given if not isinstance(value, Integral) or not least <= int(value) <= most
    ]:
        raise InputError(f"{setting} must be a whole number from {least} to {most}, not {wrong[0]!r}.")
