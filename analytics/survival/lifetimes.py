"""Follow-up times and events, checked."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analytics.modelling.rows import Rows, flags, numbers
from analytics.survival.counts import count_times
from omop_adapter.errors import InputError


@dataclass(frozen=True)
class Lifetimes:
    """A row is at risk after its `entry`, up to and including its `time`."""

    time: np.ndarray
    event: np.ndarray
    weight: np.ndarray
    entry: np.ndarray | None = None
    patients: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        duration_col: str,
        event_col: str | None,
        weights_col: str | None = None,
        entry_col: str | None = None,
    ) -> Lifetimes:
        table = rows.table
        time = numbers(table[duration_col], "duration")
        _refuse(time < 0, f"have a negative {duration_col!r}")
        event = flags(table[event_col], "event") if event_col else np.ones(len(time), bool)
        weight = numbers(table[weights_col], "weight") if weights_col else np.ones(len(time))
        _refuse(weight <= 0, f"have no positive {weights_col!r}")
        entry = numbers(table[entry_col], "entry") if entry_col else None
        if entry is not None:
            _refuse(
                (entry < 0) | (entry >= time), f"have {entry_col!r} negative or not before {duration_col!r}"
            )
        return cls(time, event, weight, entry, rows.patients)

    @property
    def needs_robust_errors(self) -> bool:
        """Whether patients repeat, or weights are not counts of like rows."""
        return self.patients is not None or not np.array_equal(self.weight, np.floor(self.weight))

    def counts(self) -> pd.DataFrame:
        return count_times(self.time, self.event, self.weight, self.entry)

    def __getitem__(self, rows: np.ndarray | slice) -> Lifetimes:
        entry, patients = (None if each is None else each[rows] for each in (self.entry, self.patients))
        return Lifetimes(self.time[rows], self.event[rows], self.weight[rows], entry, patients)


def _refuse(is_bad: np.ndarray, fault: str) -> None:
    if is_bad.any():
        raise InputError(f"{is_bad.sum():,} rows {fault}. Correct them, or drop them.")
