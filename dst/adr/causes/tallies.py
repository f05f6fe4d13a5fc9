"""Observed and expected episodes in each cell of many causes at once, under a fitted model."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import xlogy

from dst.adr.causes.likelihood import Fit
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.causes.windows import Flags, Floats, Ints, Shapes


@dataclass(frozen=True)
class Tallies:
    """One row a cause, one column a cell.

    A cause that scales the rate shows in the plain count. One that adds to it shows best where the
    rate is low, so for that form each episode is weighted by one over its rate.
    """

    observed: Floats
    expected: Floats
    weighted: Floats
    weighted_expected: Floats
    weighted_variance: Floats
    episodes_of_patients: Floats
    """All episodes of the patients who have the cause: those that could have fallen in its windows."""

    def __getitem__(self, rows: Ints | Flags | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.observed)

    def put(self, row: int, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[row] = getattr(other, field.name)[0]

    @classmethod
    def empty(cls, cells: int) -> Self:
        return cls(*np.zeros((5, 0, cells)), np.zeros(0))

    @classmethod
    def joined(cls, parts: Collection[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def forms(self, shapes: Shapes) -> list[tuple[Floats, Floats, Floats]]:
        """For adding, then scaling: counts and expectations by cell, and by shape what makes them Poisson."""
        variance = self.weighted_variance @ shapes.squares.T
        to_poisson = (self.weighted_expected @ shapes.squares.T + 1e-9) / (variance + 1e-9)
        return [
            (self.weighted, self.weighted_expected, to_poisson),
            (self.observed, self.expected, np.ones_like(to_poisson)),
        ]

    def gains(self, shapes: Shapes) -> Floats:
        """Roughly how much each shape would raise the log likelihood, in the better form."""
        gains = []
        for counts, expectations, to_poisson in self.forms(shapes):
            expected = expectations @ shapes.weights.T + 1e-9
            unit = to_poisson * expected / (expectations @ shapes.squares.T + 1e-9)
            gains += [
                excess_gain(unit * (counts @ shapes.weights.T), unit * expected, self.episodes_of_patients)
            ]
        return np.maximum(*gains)


def excess_gain(observed: Floats, expected: Floats, trials: Floats) -> Floats:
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
            rate *= 1 + along_axis(scaled, len(background))
            rate += along_axis(added, len(background))
        knots_per_patient = np.diff(np.flatnonzero(order < patients), append=len(order) - 1)
        time = np.repeat(self._frailty, knots_per_patient) * np.diff(self._knots)
        # Two integrals ride as one complex number, to be summed and interpolated in one pass.
        areas = np.zeros(len(order), complex)
        areas.real[1:], areas.imag[1:] = time * rate, time / rate
        self._integrals = np.cumsum(areas)

    def tallies(self, kind: Kind, numbers: Ints) -> Tallies:
        """Tallies of causes under the whole fit."""
        pieces = self.series.pieces[kind]
        runs, hits = pieces.runs(numbers), pieces.hits(numbers)
        width = pieces.shapes.grid.size + 1
        slots, hit_slots = (runs.place * width + runs.cells)[:-1], hits.place * width + hits.cells

        def by_cell(slots: Ints, values: Floats) -> Floats:
            sums = np.bincount(slots, values, len(numbers) * width).reshape(len(numbers), width)
            return np.maximum(sums[:, :-1], 0.0)

        time = by_cell(slots, np.diff(runs.edges) * self._frailty[runs.person[:-1]])
        expected, variance = time.copy(), time.copy()
        if self.fit.sizes:
            integrals = np.diff(np.interp(runs.edges, self._knots, self._integrals))
            expected, variance = by_cell(slots, integrals.real), by_cell(slots, integrals.imag)
        return Tallies(
            observed=by_cell(hit_slots, np.ones(len(hit_slots))),
            expected=expected,
            weighted=by_cell(hit_slots, 1 / self.fit.rates.at_episodes[hits.episode]),
            weighted_expected=time,
            weighted_variance=variance,
            episodes_of_patients=pieces.episodes_of_patients[numbers],
        )

    def without(self, cause: Cause, whole: Tallies | None = None) -> Tallies:
        """A cause's tallies under the fit without it, from those under the whole fit."""
        whole = whole or self.tallies(cause.kind, np.array([cause.number]))
        sizes = self.fit.sizes_of(cause)
        added, scaled = np.array(list(sizes.values())).T @ [self.series.weights(term) for term in sizes]
        rest = self.fit.design.rates(self.fit.zeroed(sizes))
        hits = self.series.pieces[cause.kind].hits(np.array([cause.number]))
        time = whole.weighted_expected
        expected = np.maximum((whole.expected - added * time) / (1 + scaled), time)
        # Without the cause, its patients' episodes would be put down to greater frailty.
        exposed = sum(self.series.column(term).totals for term in sizes) * self._frailty
        frailer = np.average(self.fit.rates.per_patient / rest.per_patient, weights=exposed + 1e-12)
        return Tallies(
            observed=whole.observed,
            expected=expected * frailer,
            weighted=np.bincount(hits.cells, 1 / rest.at_episodes[hits.episode], len(added))[None],
            weighted_expected=time * frailer,
            weighted_variance=frailer
            * np.minimum(whole.weighted_variance * whole.expected / (expected + 1e-12), time),
            episodes_of_patients=whole.episodes_of_patients,
        )
