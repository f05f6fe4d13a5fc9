"""One reaction's case series: its episodes, and the windows of the patients who had them."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dst.adr.arrays import Flags, Floats, Ints, ranges
from dst.adr.causes.timeline import Axis, Cause, Kind, Steps, Windows


class Term(NamedTuple):
    """A cause with one shape from its kind's library."""

    cause: Cause
    shape: int


class Runs(NamedTuple):
    """Edges of some causes' onsets, each with its patient and its cause's place among those asked for."""

    edges: Floats
    cells: Ints
    person: Ints
    place: Ints


class Hits(NamedTuple):
    """Each time that an episode falls in a cell of one of some causes."""

    episode: Ints
    cells: Ints
    place: Ints


class Pieces:
    """The windows of one kind of cause in a case series, and the episodes that fall in them."""

    def __init__(self, windows: Windows, series: "CaseSeries", first_day_counts: Flags) -> None:
        self.shapes, self.keys, self._windows = windows.shapes, windows.keys, windows
        self._time_at_risk = series.time_at_risk
        onsets = np.flatnonzero(series.local_person[windows.person] >= 0)
        cause, self._person = windows.cause[onsets], series.local_person[windows.person[onsets]]
        self._first_edge, self._end_edge = windows.bounds[onsets], windows.bounds[onsets + 1]
        self._onset_bounds = np.searchsorted(cause, np.arange(len(self.keys) + 1))
        self.edge_counts = np.bincount(cause, self._end_edge - self._first_edge, len(self.keys))

        counts = series.counts[self._person]
        onset, episode = (
            np.repeat(np.arange(len(onsets)), counts),
            ranges(series.first_episodes[self._person], counts),
        )
        position = series.positions[episode]
        inside = (position >= windows.edges[self._first_edge][onset]) & (
            position < windows.edges[self._end_edge - 1][onset]
        )
        onset, episode = onset[inside], episode[inside]
        cells = windows.cells_at(onsets[onset], position[inside])
        lag = self.shapes.grid.first_day[cells]
        kept = (lag != 0) | first_day_counts[episode]
        self._episode, self._cells = episode[kept], cells[kept]
        self._hit_bounds = np.searchsorted(onset[kept], self._onset_bounds)
        self.episodes = np.bincount(cause[onset[kept & (lag >= 0)]], minlength=len(self.keys))

        is_first = np.ones(len(onsets), bool)
        is_first[1:] = (np.diff(cause) != 0) | (np.diff(self._person) != 0)
        self.episodes_of_patients = np.bincount(cause[is_first], counts[is_first], len(self.keys))

    def runs(self, numbers: Ints) -> Runs:
        onsets, place = _rows(self._onset_bounds, numbers)
        lengths = self._end_edge[onsets] - self._first_edge[onsets]
        rows = ranges(self._first_edge[onsets], lengths)
        edges, cells = self._time_at_risk(self._windows.edges[rows]), self._windows.cells[rows]
        return Runs(edges, cells, np.repeat(self._person[onsets], lengths), np.repeat(place, lengths))

    def hits(self, numbers: Ints) -> Hits:
        rows, place = _rows(self._hit_bounds, numbers)
        return Hits(self._episode[rows], self._cells[rows], place)


def _rows(bounds: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    counts = bounds[numbers + 1] - bounds[numbers]
    return ranges(bounds[numbers], counts), np.repeat(np.arange(len(numbers)), counts)


class Column:
    """A term's value at each episode, and its total over each patient's time."""

    def __init__(self, series: "CaseSeries", cause: Cause, weights: Floats) -> None:
        pieces = series.pieces[cause.kind]
        runs, hits = pieces.runs(np.array([cause.number])), pieces.hits(np.array([cause.number]))
        by_cell = np.append(weights, 0.0)
        self.at_episodes = np.bincount(hits.episode, by_cell[hits.cells], series.size)
        sizes = np.diff(by_cell[runs.cells], prepend=0.0)
        changes = np.flatnonzero(sizes)
        changes = changes[np.argsort(runs.edges[changes], kind="stable")]
        self.steps, self.person = Steps(runs.edges[changes], sizes[changes]), runs.person[changes]
        self._starts = series.starts
        self._shared: dict[Column, tuple[Ints, Floats]] = {}

    @cached_property
    def totals(self) -> Floats:
        return self._per_person(self.steps.positions - self._starts[self.person])

    @cached_property
    def integral(self) -> tuple[Floats, Floats]:
        """The points of the term's running total along the axis."""
        positions, sizes = np.append(-1.0, self.steps.positions), np.append(0.0, self.steps.sizes)
        return positions, np.append(0.0, np.cumsum(np.cumsum(sizes[:-1]) * np.diff(positions)))

    def shared_with(self, other: "Column") -> tuple[Ints, Floats]:
        """The patients in whom two terms overlap, and the total of their product in each."""
        if other not in self._shared:
            totals = self._per_person(np.interp(self.steps.positions, *other.integral))
            persons = np.flatnonzero(totals > 1e-5)
            self._shared[other] = persons, totals[persons]
        return self._shared[other]

    def _per_person(self, integral: Floats) -> Floats:
        totals = np.bincount(self.person, -self.steps.sizes * integral, len(self._starts))
        return np.maximum(totals, 0.0)


def _time_at_risk(knots: Floats, lost: Floats, positions: Ints) -> Floats:
    """Positions on the axis, less the earlier days on which no episode could begin."""
    return positions - np.interp(positions, knots, lost)


class CaseSeries:
    """Patients are numbered afresh, and episodes are in order along the axis."""

    def __init__(self, axis: Axis, windows: dict[Kind, Windows], episodes: dict[str, np.ndarray]) -> None:
        """`episodes` has the columns of `adr/causes/episode_days`."""
        person = axis.persons(episodes["person_id"])
        self.positions, self.size = axis.position(person, episodes["day"][:, None])[:, 0], len(person)
        patients, self.person, self.counts = np.unique(person, return_inverse=True, return_counts=True)
        self.local_person = np.full(len(axis.starts), -1)
        self.local_person[patients] = np.arange(len(patients))
        # No episode can begin while records still merge into the last. Given how many a patient had,
        # each is kept out of the others' days only, so (n - 1) / n of those days are not at risk.
        free_again = axis.position(person, episodes["last_merged_day"][:, None] + 1)[:, 0]
        free_again = np.minimum(free_again, np.append(self.positions[1:], axis.ends[-1]))
        blocked = np.maximum(free_again - self.positions - 1, 0)
        lost = blocked * (1 - 1 / self.counts[self.person])
        # Not a method: the pieces keep it, and a cycle would hold each series until garbage is collected.
        self.time_at_risk = partial(
            _time_at_risk,
            np.column_stack([free_again - blocked, free_again]).ravel().astype(float),
            np.cumsum(np.column_stack([np.zeros(self.size), lost])),
        )
        self.starts, self.ends = (self.time_at_risk(each[patients]) for each in (axis.starts, axis.ends))
        self.days = self.ends - self.starts
        self.first_episodes = np.cumsum(self.counts) - self.counts
        # The episodes that a cause may claim on its own first day. A drug may have followed a lab result
        # or an inexact date, a stay or procedure may have followed its reason, and a test only reveals lab
        # results.
        ordered = episodes["exact"] & ~episodes["from_lab"]
        first_days = {
            Kind.DRUG: ordered,
            Kind.INTERACTION: ordered,
            Kind.SURGERY: episodes["from_lab"],
            Kind.PROCEDURE: np.zeros(self.size, bool),
            Kind.STAY: episodes["of_stay"],
            Kind.TEST: episodes["from_lab"],
        }
        always = np.ones(self.size, bool)
        self.pieces = {
            kind: Pieces(each, self, first_days.get(kind, always)) for kind, each in windows.items()
        }
        self._columns: dict[Term, Column] = {}

    def column(self, term: Term) -> Column:
        if term not in self._columns:
            self._columns[term] = Column(self, term.cause, self.weights(term))
        return self._columns[term]

    def weights(self, term: Term) -> Floats:
        return self.pieces[term.cause.kind].shapes.weights[term.shape]
