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
    """The fitted rate along the axis, with some causes left out."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.series = fit, fit.design.series
        steps = [column.steps for column in fit.design.columns]
        positions = np.concatenate(
            [self.series.starts, self.series.ends, *(each.positions for each in steps)]
        )
        order = np.argsort(positions, kind="stable")
        patients = len(self.series.counts)
        sizes = np.concatenate([np.zeros(2 * patients), *(each.sizes for each in steps)])
        lengths = [2 * patients, *(len(each.sizes) for each in steps)]
        self._knots, self._sizes = positions[order], sizes[order]
        self._term = np.repeat(np.arange(len(lengths)), lengths)[order]
        self._person = np.cumsum(order < patients) - 1
        self.leave_out([])

    def leave_out(self, causes: Collection[Cause]) -> Self:
        """Set the rate to that of the fit without these causes, the other terms staying as they are."""
        design = self.fit.design
        parameters = self.fit.zeroed([term for term in design.terms if term.cause in causes])
        rates = design.rates(parameters) if causes else self.fit.rates
        self._at_episodes, self._frailty = rates.at_episodes, self.series.counts / rates.per_patient

        background, added, scaled = design.split(parameters)
        rate = 1 + self._along_axis(background, 0)
        if len(added):
            rate *= 1 + self._along_axis(scaled, design.backgrounds)
            rate += self._along_axis(added, design.backgrounds)
        time = self._frailty[self._person[:-1]] * np.diff(self._knots)
        # Two integrals ride as one complex number, to be interpolated in one pass.
        self._integrals = np.zeros(len(self._knots), complex)
        np.cumsum(time * rate[:-1], out=self._integrals.real[1:])
        np.cumsum(time / rate[:-1], out=self._integrals.imag[1:])
        return self

    def tallies(self, kind: Kind, numbers: Ints) -> Tallies:
        pieces = self.series.pieces[kind]
        rows, place, hits, hit_place = pieces.rows_of(numbers)
        width = pieces.shapes.grid.size + 1
        slots, hit_slots = (
            (place * width + pieces.cells[rows])[:-1],
            hit_place * width + pieces.hit_cell[hits],
        )

        def by_cell(slots: Ints, values: Floats) -> Floats:
            sums = np.bincount(slots, values, len(numbers) * width).reshape(len(numbers), width)
            return np.maximum(sums[:, :-1], 0.0)

        edges = pieces.edges[rows]
        integrals = np.diff(np.interp(edges, self._knots, self._integrals))
        return Tallies(
            observed=by_cell(hit_slots, np.ones(len(hits))),
            expected=by_cell(slots, integrals.real),
            weighted=by_cell(hit_slots, 1 / self._at_episodes[pieces.hit_episode[hits]]),
            weighted_expected=by_cell(slots, np.diff(edges) * self._frailty[pieces.person[rows[:-1]]]),
            weighted_variance=by_cell(slots, integrals.imag),
            episodes_of_patients=pieces.episodes_of_patients[numbers],
        )

    def tally(self, cause: Cause) -> Tallies:
        """One cause's tallies under the fit without it."""
        return self.leave_out([cause]).tallies(cause.kind, np.array([cause.number]))

    def _along_axis(self, sizes: Floats, first_term: int) -> Floats:
        by_term = np.zeros(len(self.fit.design.terms) + 1)
        by_term[1 + first_term : 1 + first_term + len(sizes)] = sizes
        return np.maximum(np.cumsum(self._sizes * by_term[self._term]), 0.0)
