"""Patients' observed days laid end to end on one axis, and the causes' windows as pieces of it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from dst.adr.arrays import Floats, Ints, columns_of
from dst.adr.causes.windows import NEVER, Grid, Shapes

ONSETS_PER_BATCH = 100_000


class Kind(StrEnum):
    DRUG = "drug"
    INTERACTION = "interaction"
    DISEASE = "disease"
    UNRECORDED = "unrecorded"
    SURGERY = "surgery"
    PROCEDURE = "procedure"
    STAY = "stay"
    TEST = "test"
    AGE = "age"
    CALENDAR = "calendar"
    SEASON = "season"

    @property
    def is_drug(self) -> bool:
        return self in (Kind.DRUG, Kind.INTERACTION)

    @property
    def is_background(self) -> bool:
        """Background causes add to the rate, which drugs and slow trends may then scale."""
        return not self.is_drug and self not in (Kind.AGE, Kind.CALENDAR)


class Cause(NamedTuple):
    """A cause, by its number among those of its kind."""

    kind: Kind
    number: int


class Axis:
    """Unobserved days take no room, so a window's length on the axis is its observed time."""

    def __init__(self, periods: pa.Table) -> None:
        period = columns_of(periods)
        self.person_ids, person = np.unique(period["person_id"], return_inverse=True)
        lengths = period["end_day"] - period["start_day"] + 1
        # A spare day between patients keeps one's end apart from the next one's start.
        ends = np.cumsum(lengths) + person
        self._period_keys = self._key(person, period["start_day"])
        self._period_starts, self._period_lengths = ends - lengths, lengths
        everyone = np.arange(len(self.person_ids))
        self._first_periods = np.searchsorted(person, everyone)
        self._period_counts = np.bincount(person)
        self.starts = self._period_starts[self._first_periods]
        self.ends = ends[np.searchsorted(person, everyone, side="right") - 1]
        # The windows' edges are most of a fit's memory.
        self.dtype = np.int32 if ends[-1] <= np.iinfo(np.int32).max else np.int64

    def persons(self, person_ids: Ints) -> Ints:
        return np.searchsorted(self.person_ids, person_ids)

    def position(self, person: Ints, days: Ints) -> Ints:
        """The positions of days, with a row of them for each entry of `person`."""
        first = self._first_periods[person, None]
        keys = self._key(person[:, None], days)
        positions = self._within(first, keys)
        several = np.flatnonzero(self._period_counts[person] > 1)
        latest = np.searchsorted(self._period_keys, keys[several], side="right") - 1
        positions[several] = self._within(np.maximum(latest, first[several]), keys[several])
        return positions

    def _within(self, period: Ints, keys: Ints) -> Ints:
        elapsed = np.clip(keys - self._period_keys[period], 0, self._period_lengths[period])
        return self._period_starts[period] + elapsed

    @staticmethod
    def _key(person: Ints, day: Ints) -> Ints:
        return person.astype(np.int64) * (8 * NEVER) + day


@dataclass(frozen=True)
class Windows:
    """The windows of one kind of cause. Onsets are in order of cause, then of position.

    An onset is a run of edges, from its entry in `bounds` to the next. The piece from an edge to the next
    lies in the edge's cell, and the last edge of a run has the spare cell `grid.size`.
    """

    shapes: Shapes
    keys: Ints
    """The cause_id and partner_id of each cause."""
    cause: Ints
    person: Ints
    bounds: Ints
    edges: Ints
    cells: Ints

    @classmethod
    def cut(cls, onsets: pa.Table, axis: Axis, shapes: Shapes) -> Self:
        onset = columns_of(onsets)
        keys = np.column_stack([onset["cause_id"], onset["partner_id"]])
        is_new = np.ones(len(keys), bool)
        is_new[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        person = axis.persons(onset["person_id"])
        days = np.column_stack([person, onset["start_day"], onset["end_day"], onset["next_start_day"]])
        batches = np.array_split(days, len(days) // ONSETS_PER_BATCH + 1)
        parts = zip(*(_cut(batch, axis, shapes.grid) for batch in batches), strict=True)
        counts, edges, cells = map(np.concatenate, parts)
        return cls(
            shapes, keys[is_new], np.cumsum(is_new) - 1, person, np.r_[0, np.cumsum(counts)], edges, cells
        )

    def cells_at(self, onsets: Ints, positions: Ints) -> Ints:
        """The cells of positions that lie within these onsets' runs, by bisecting all the runs at once."""
        low, high = self.bounds[onsets], self.bounds[onsets + 1] - 1
        for _ in range(int((high - low).max(initial=0)).bit_length()):
            middle = (low + high) // 2
            reached = self.edges[middle] <= positions
            low, high = np.where(reached, middle, low), np.where(reached, high, middle)
        return self.cells[low]


def _cut(onsets: Ints, axis: Axis, grid: Grid) -> tuple[Ints, Ints, Ints]:
    """Cut each onset's time at the grid's edges. A later onset of the same cause restarts the clock."""
    person, start, end, next_start = (column[:, None] for column in onsets.T)
    days = np.hstack([start + grid.lag_edges, end + 1 + grid.stop_edges])
    days.sort(axis=1)
    last = np.minimum(end + 1 + grid.stop_edges[-1], next_start)
    days = np.maximum(np.minimum(days, last), start + grid.lag_edges[0])
    positions = axis.position(person[:, 0], days)
    kept = np.ones(days.shape, bool)
    kept[:, :-1] = positions[:, 1:] > positions[:, :-1]
    counts = kept.sum(axis=1)
    kept_days = days[kept]
    cells = grid.cell(kept_days - np.repeat(start, counts), kept_days - np.repeat(end, counts)).astype(
        np.int16
    )
    cells[np.cumsum(counts) - 1] = grid.size
    return counts, positions[kept].astype(axis.dtype), cells


class Steps(NamedTuple):
    """A function on the axis that starts at 0 and changes by `sizes` at `positions`."""

    positions: Floats
    sizes: Floats
