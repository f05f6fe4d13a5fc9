"""One reaction's case series: its episodes, and the windows of the patients who had them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dst.adr.causes.timeline import Axis, Cause, Kind, Steps, Windows, ranges
from dst.adr.causes.windows import Flags, Floats, Ints


class Term(NamedTuple):
    """A cause with one shape from its kind's library."""

    cause: Cause
    shape: int


class Pieces:
    """The windows of one kind of cause in a case series, and the episodes that fall in them."""

    def __init__(self, windows: Windows, series: "CaseSeries", needs_order: bool) -> None:
        self.shapes, self.keys, self.cells = windows.shapes, windows.keys, windows.cells
        grid = self.shapes.grid
        self.edges = windows.edges.astype(float)
        self.person = np.repeat(series.local_person[windows.person], windows.edge_counts)
        cause = np.repeat(windows.cause, windows.edge_counts)
        self._bounds = np.searchsorted(cause, np.arange(len(self.keys) + 1))

        episodes_before = np.searchsorted(series.positions, windows.edges)
        covering = np.flatnonzero((np.diff(episodes_before) > 0) & (self.cells[:-1] < grid.size))
        counts = episodes_before[covering + 1] - episodes_before[covering]
        piece, episode = np.repeat(covering, counts), ranges(episodes_before[covering], counts)
        if needs_order:
            # A drug started on admission may have come before or after an event dated to the stay.
            ordered = series.exact[episode] | (grid.first_day[self.cells[piece]] != 0)
            piece, episode = piece[ordered], episode[ordered]
        self.hit_episode, self.hit_cell = episode, self.cells[piece]
        self._hit_bounds = np.searchsorted(piece, self._bounds)
        after_start = grid.first_day[self.hit_cell] >= 0
        self.hits = np.bincount(cause[piece[after_start]], minlength=len(self.keys))

        is_first = np.ones(len(windows.cause), bool)
        is_first[1:] = (np.diff(windows.cause) != 0) | (np.diff(windows.person) != 0)
        episodes = series.counts[series.local_person[windows.person[is_first]]]
        self.episodes_of_patients = np.bincount(windows.cause[is_first], episodes, len(self.keys))

    def edges_of(self, number: int) -> slice:
        return slice(self._bounds[number], self._bounds[number + 1])

    def hits_of(self, number: int) -> slice:
        return slice(self._hit_bounds[number], self._hit_bounds[number + 1])

    def rows_of(self, numbers: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """The rows of some causes' edges and hits, each with its cause's place in `numbers`."""
        places = np.arange(len(numbers))
        edges, hits = np.diff(self._bounds)[numbers], np.diff(self._hit_bounds)[numbers]
        return (
            ranges(self._bounds[numbers], edges),
            np.repeat(places, edges),
            ranges(self._hit_bounds[numbers], hits),
            np.repeat(places, hits),
        )


class Column:
    """A term's value at each episode, and its total over each patient's time."""

    def __init__(self, series: "CaseSeries", cause: Cause, weights: Floats) -> None:
        pieces = series.pieces[cause.kind]
        edges, hits = pieces.edges_of(cause.number), pieces.hits_of(cause.number)
        by_cell = np.append(weights, 0.0)
        self.at_episodes = np.bincount(pieces.hit_episode[hits], by_cell[pieces.hit_cell[hits]], series.size)
        sizes = np.diff(by_cell[pieces.cells[edges]], prepend=0.0)
        changes = np.flatnonzero(sizes)
        changes = changes[np.argsort(pieces.edges[edges][changes], kind="stable")]
        self.steps = Steps(pieces.edges[edges][changes], sizes[changes])
        self.person = pieces.person[edges][changes]
        self._series = series
        self._shared: dict[Column, tuple[Ints, Floats]] = {}

    @cached_property
    def totals(self) -> Floats:
        return self._per_person(self.steps.positions - self._series.starts[self.person])

    def shared_with(self, other: "Column") -> tuple[Ints, Floats]:
        """The patients in whom two terms overlap, and the total of their product in each."""
        if other not in self._shared:
            totals = self._per_person(other.steps.integral_to(self.steps.positions))
            persons = np.flatnonzero(totals > 1e-5)
            self._shared[other] = persons, totals[persons]
        return self._shared[other]

    def _per_person(self, integral: Floats) -> Floats:
        totals = np.bincount(self.person, -self.steps.sizes * integral, len(self._series.counts))
        return np.maximum(totals, 0.0)


class CaseSeries:
    """Patients are numbered afresh, and episodes are in order along the axis."""

    def __init__(
        self, axis: Axis, windows: dict[Kind, Windows], person: Ints, day: Ints, exact: Flags
    ) -> None:
        self.positions, self.exact, self.size = axis.position(person, day), exact, len(person)
        patients, self.person, self.counts = np.unique(person, return_inverse=True, return_counts=True)
        self.local_person = np.full(len(axis.starts), -1)
        self.local_person[patients] = np.arange(len(patients))
        self.starts, self.ends = axis.starts[patients].astype(float), axis.ends[patients].astype(float)
        self.pieces = {
            kind: Pieces(each.of_onsets(self.local_person[each.person] >= 0), self, kind is Kind.DRUG)
            for kind, each in windows.items()
        }
        self._columns: dict[Term, Column] = {}

    def column(self, term: Term) -> Column:
        if term not in self._columns:
            self._columns[term] = Column(self, term.cause, self.weights(term))
        return self._columns[term]

    def weights(self, term: Term) -> Floats:
        return self.pieces[term.cause.kind].shapes.weights[term.shape]
