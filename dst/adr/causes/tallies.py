"""Observed and expected episodes in each cell of many causes at once, under a fitted model."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import xlogy

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.likelihood import Fit
from dst.adr.causes.series import Hits, Pieces
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.causes.windows import Shapes

# Episodes are sorted by the rate that the other causes give them, each shared between the two nearest levels.
INVERSE_RATES = np.array([0, 1 / 81, 1 / 27, 1 / 9, 1 / 3, 1], np.float32)
TINY = 1e-9
# Causes are tallied a few at a time, since each edge of their windows takes about 70 bytes meanwhile.
EDGES_PER_BATCH = 400_000


@dataclass(frozen=True)
class Tallies:
    """By cause and cell.

    A cause that scales the rate shows in the plain count. One that adds to it shows best where the
    rate is otherwise low, so for that form an episode counts by one over its rate.
    """

    by_rate: Floats
    """Episodes, with a last axis that follows INVERSE_RATES."""
    expected: Floats
    expected_at_baseline: Floats
    episodes_of_patients: Floats
    """All episodes of the patients who have the cause: those that could have fallen in its windows."""

    def __getitem__(self, rows: Ints | Flags | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.expected)

    def expecting(self, factor: Floats | float) -> Self:
        """With the expected counts multiplied by one factor, or by one for each cause."""
        by_cause = np.reshape(factor, (-1, 1)).astype(np.float32)
        return replace(
            self, expected=self.expected * by_cause, expected_at_baseline=self.expected_at_baseline * by_cause
        )

    def put(self, row: int, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[row] = getattr(other, field.name)[0]

    @classmethod
    def empty(cls, cells: int) -> Self:
        return cls(
            np.zeros((0, cells, len(INVERSE_RATES))), np.zeros((0, cells)), np.zeros((0, cells)), np.zeros(0)
        )

    @classmethod
    def joined(cls, parts: Collection[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def observed(self) -> Floats:
        return self.weighted(0).round()

    def weighted(self, power: int) -> Floats:
        """The sum over episodes of one over their rate, to a power."""
        return self.by_rate @ INVERSE_RATES**power

    def gains(self, shapes: Shapes) -> Floats:
        """Roughly how much each shape would raise the log likelihood, in the better form."""
        weights, squares = shapes.weights.T, shapes.squares.T
        gains = []
        for power, expectations in enumerate((self.expected, self.expected_at_baseline)):
            counts = self.weighted(power) @ weights
            # The unit in which the weighted count varies like a plain one.
            unit = (counts + TINY) / (self.weighted(2 * power) @ squares + TINY)
            gains += [
                _excess_gain(unit * counts, unit * (expectations @ weights) + TINY, self.episodes_of_patients)
            ]
        return np.maximum(*gains)


def _excess_gain(observed: Floats, expected: Floats, trials: Floats) -> Floats:
    """The binomial log likelihood ratio of an excess; 0 for a deficit."""
    observed = np.maximum(observed, expected)
    trials = np.maximum(trials[:, None], observed) + 0.5
    rest = trials - observed
    return xlogy(observed, observed / expected) + rest * np.log(rest / (trials - expected))


class Expectation:
    """The fitted rate along the axis."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.series = fit, fit.design.series
        self._frailty = self.series.counts / fit.rates.per_patient
        steps = [column.steps for column in fit.design.columns]
        positions = np.concatenate(
            [self.series.starts, self.series.ends, *(each.positions for each in steps)]
        )
        order = np.argsort(positions, kind="stable")
        self._knots, patients = positions[order], len(self._frailty)

        def along_axis(sizes: Floats, first_term: int) -> Floats:
            changes = np.zeros(len(order))
            start = 2 * patients + sum(len(each.sizes) for each in steps[:first_term])
            for size, each in zip(sizes, steps[first_term:], strict=False):
                changes[start : start + len(each.sizes)] = size * each.sizes
                start += len(each.sizes)
            return np.cumsum(changes[order[:-1]])

        background, added, scaled = fit.design.split(fit.parameters)
        rate = 1 + along_axis(background, 0)
        if len(added):
            for members in fit.design.factors():
                if scaled[members].any():
                    rate *= 1 + along_axis(scaled[members], len(background) + members[0])
            rate += along_axis(added, len(background))
        rate *= np.repeat(self._frailty, np.diff(np.flatnonzero(order < patients), append=len(order) - 1))
        self._integral = np.append(0.0, np.cumsum(rate * np.diff(self._knots)))

    def tallies(self, kind: Kind, numbers: Ints) -> Tallies:
        """Tallies of causes under the whole fit."""
        pieces = self.series.pieces[kind]
        batch = np.cumsum(pieces.edge_counts[numbers]) // EDGES_PER_BATCH
        batches = np.split(numbers, np.flatnonzero(np.diff(batch)) + 1)
        return Tallies.joined([self._tallies(pieces, each) for each in batches])

    def _tallies(self, pieces: Pieces, numbers: Ints) -> Tallies:
        runs, cells = pieces.runs(numbers), pieces.shapes.grid.size
        slots = (runs.place * (cells + 1) + runs.cells)[:-1]

        def by_cell(values: Floats) -> Floats:
            sums = np.bincount(slots, values, len(numbers) * (cells + 1)).reshape(len(numbers), cells + 1)
            return np.maximum(sums[:, :cells], 0.0, dtype=np.float32)

        at_baseline = by_cell(np.diff(runs.edges) * self._frailty[runs.person[:-1]])
        expected = (
            by_cell(np.diff(np.interp(runs.edges, self._knots, self._integral)))
            if self.fit.sizes
            else at_baseline.copy()
        )
        by_rate = _by_rate(pieces.hits(numbers), self.fit.rates.at_episodes, len(numbers), cells)
        return Tallies(by_rate, expected, at_baseline, pieces.episodes_of_patients[numbers].astype(float))

    def without(self, cause: Cause, whole: Tallies | None = None) -> Tallies:
        """A cause's tallies under the fit without it, from those under the whole fit."""
        whole = whole or self.tallies(cause.kind, np.array([cause.number]))
        sizes = self.fit.sizes_of(cause)
        added, scaled = np.array(list(sizes.values())).T @ [self.series.weights(term) for term in sizes]
        rest = self.fit.design.rates(self.fit.zeroed(sizes))
        hits = self.series.pieces[cause.kind].hits(np.array([cause.number]))
        at_baseline = whole.expected_at_baseline
        expected = np.maximum((whole.expected - added * at_baseline) / (1 + scaled), at_baseline)
        frailty_ratio = self.frailty_ratio_without(cause)
        by_rate = _by_rate(hits, rest.at_episodes, 1, len(added))
        return Tallies(
            by_rate, expected * frailty_ratio, at_baseline * frailty_ratio, whole.episodes_of_patients
        )

    def frailty_ratio_without(self, cause: Cause) -> float:
        """Without a cause, its patients' episodes would be put down to frailty this much greater."""
        sizes = self.fit.sizes_of(cause)
        exposed = sum(self.series.column(term).totals for term in sizes) * self._frailty
        rest = self.fit.design.rates(self.fit.zeroed(sizes))
        return float(np.average(self.fit.rates.per_patient / rest.per_patient, weights=exposed + TINY))


def _by_rate(hits: Hits, rates: Floats, causes: int, cells: int) -> Floats:
    levels = len(INVERSE_RATES)
    level = np.interp(1 / rates[hits.episode], INVERSE_RATES, np.arange(levels))
    lower = np.minimum(level.astype(int), levels - 2)
    slots, size = (hits.place * cells + hits.cells) * levels + lower, causes * cells * levels
    counts = np.bincount(slots, 1 + lower - level, size) + np.bincount(slots + 1, level - lower, size)
    return counts.reshape(causes, cells, levels).astype(np.float32)
