"""Fits the sizes of a set of terms by the likelihood of when each patient's episodes fell.

A patient's rate is frailty * (background * (1 + scaled terms) + added terms), where the background is
1 plus its own terms. In a compound design, each cause's 1 + scaled terms is a factor of its own.
Given the number of the patient's episodes, the frailty cancels.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dst.adr.arrays import Floats, Ints
from dst.adr.causes.overlaps import Overlaps, Product
from dst.adr.causes.series import CaseSeries, Term
from dst.adr.causes.timeline import Cause

MAX_STEPS = 60
TOLERANCE = 0.05
RIDGE = 1e-6
MOST_GROWTH = 1.5
# Keeps a size finite when every episode falls in its window, at the price of half an episode.
SHRINKAGE = 0.5


class Size(NamedTuple):
    added: float = 0.0
    scaled: float = 0.0


class Rates(NamedTuple):
    at_episodes: Floats
    per_patient: Floats


class Design:
    """Parameters are the background terms' sizes, then the other terms' added and scaled sizes."""

    def __init__(self, series: CaseSeries, terms: Collection[Term]) -> None:
        self.series = series
        background = sorted(term for term in terms if term.cause.kind.is_background)
        self.terms = background + sorted(set(terms) - set(background))
        self.numbers = {term: number for number, term in enumerate(self.terms)}
        self.columns = [series.column(term) for term in self.terms]
        self.backgrounds, count = len(background), len(self.terms)
        self.values: Floats = np.array([each.at_episodes for each in self.columns], float).reshape(
            count, series.size
        )
        self.totals = np.array([each.totals for each in self.columns]).reshape(count, len(series.counts))
        self.term_of_parameter = np.r_[np.arange(count), np.arange(self.backgrounds, count)]

        shared = [(np.zeros(0, int), np.zeros(0), 0, 0)] + [
            (*drug.shared_with(other), row, other_row)
            for row, drug in enumerate(self.columns[self.backgrounds :])
            for other_row, other in enumerate(self.columns[: self.backgrounds])
        ]
        persons, totals, drugs, others = zip(*shared, strict=True)
        lengths = [len(each) for each in persons]
        self._person, self._shared = np.concatenate(persons), np.concatenate(totals)
        self._drug, self._other = np.repeat(drugs, lengths), np.repeat(others, lengths)

    def split(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        count = len(self.terms)
        return parameters[: self.backgrounds], parameters[self.backgrounds : count], parameters[count:]

    def rates(self, parameters: Floats) -> Rates:
        background, added, scaled = self.split(parameters)
        values = self.values[self.backgrounds :]
        at_episodes = (1 + background @ self.values[: self.backgrounds]) * self._ratio(scaled)
        products = self._shared * background[self._other] * scaled[self._drug]
        per_patient = self.series.days + np.concatenate([background, added + scaled]) @ self.totals
        return Rates(
            at_episodes + added @ values, per_patient + np.bincount(self._person, products, len(per_patient))
        )

    def log_likelihood(self, rates: Rates) -> float:
        return float(np.log(rates.at_episodes).sum() - self.series.counts @ np.log(rates.per_patient))

    def objective(self, parameters: Floats, rates: Rates) -> float:
        return self.log_likelihood(rates) - SHRINKAGE * np.log1p(self._term_sizes(parameters)).sum()

    def shares(self, parameters: Floats, rates: Rates) -> Rates:
        """The rates' relative slopes, with a row for each parameter."""
        background, _, scaled = self.split(parameters)
        others, drugs, count = (
            self.values[: self.backgrounds],
            self.values[self.backgrounds :],
            len(self.terms),
        )
        of_rate = np.empty((len(parameters), self.series.size))
        ratio, slopes = self._ratio(scaled), self._ratio_slopes(scaled)
        np.multiply(others, ratio / rates.at_episodes, out=of_rate[: self.backgrounds])
        np.divide(drugs, rates.at_episodes, out=of_rate[self.backgrounds : count])
        np.multiply(slopes, (1 + background @ others) / rates.at_episodes, out=of_rate[count:])
        of_total = self._total_slopes(background, scaled)
        of_total /= rates.per_patient
        return Rates(of_rate, of_total)

    def scores(self, parameters: Floats, rates: Rates) -> Floats:
        """Each episode's gradient of the log likelihood, with a row for each parameter."""
        scores, of_total = self.shares(parameters, rates)
        scores -= of_total.take(self.series.person, axis=1)
        return scores

    def shrinkage_slopes(self, parameters: Floats) -> Floats:
        return SHRINKAGE / (1 + self._term_sizes(parameters)[self.term_of_parameter])

    def factors(self) -> list[list[int]]:
        """The scaled sizes in groups. Terms add within a group, and the groups multiply."""
        return [list(range(len(self.terms) - self.backgrounds))]

    def _total_slopes(self, background: Floats, scaled: Floats) -> Floats:
        """The slopes of each patient's total rate, with a row for each parameter."""
        slopes = self.totals[self.term_of_parameter]
        _add_at(slopes, self._other, self._person, self._shared * scaled[self._drug])
        _add_at(slopes, len(self.terms) + self._drug, self._person, self._shared * background[self._other])
        return slopes

    def _ratio(self, scaled: Floats) -> Floats:
        """By episode, the ratio by which the background is scaled."""
        return 1 + scaled @ self.values[self.backgrounds :]

    def _ratio_slopes(self, scaled: Floats) -> Floats:
        return self.values[self.backgrounds :]

    def _term_sizes(self, parameters: Floats) -> Floats:
        return np.asarray(np.bincount(self.term_of_parameter, parameters, len(self.terms)), float)


class CompoundDesign(Design):
    """The causes' ratios multiply. That differs only where they overlap, so only there is more worked out."""

    def __init__(self, series: CaseSeries, terms: Collection[Term]) -> None:
        super().__init__(series, terms)
        first = self.backgrounds
        # A cause's terms are next to each other.
        self._causes = np.cumsum([0, *(a.cause != b.cause for a, b in pairwise(self.terms[first:]))])
        self._at_episodes = Product(self.values[first:], self._causes, series.size)
        self._overlaps = Overlaps(series, self.columns[:first], self.columns[first:], self._causes)

    def rates(self, parameters: Floats) -> Rates:
        rates, (background, _, scaled) = super().rates(parameters), self.split(parameters)
        np.add.at(rates.per_patient, self._overlaps.person, self._overlaps.excess(background, scaled))
        return rates

    def factors(self) -> list[list[int]]:
        return [np.flatnonzero(self._causes == each).tolist() for each in range(self._causes[-1] + 1)]

    def _total_slopes(self, background: Floats, scaled: Floats) -> Floats:
        slopes = super()._total_slopes(background, scaled)
        for first, each in zip((0, len(self.terms)), self._overlaps.slopes(background, scaled), strict=True):
            _add_at(slopes, first + each.term, self._overlaps.person[each.place], each.value)
        return slopes

    def _ratio(self, scaled: Floats) -> Floats:
        return self._at_episodes.at(scaled)[0]

    def _ratio_slopes(self, scaled: Floats) -> Floats:
        slopes, entries = np.zeros((len(scaled), self.series.size)), self._at_episodes.entries
        slopes[entries.term, entries.place] = self._at_episodes.at(scaled)[1]
        return slopes


def _add_at(table: Floats, rows: Ints, columns: Ints, values: Floats) -> None:
    # NumPy is several times quicker with one index than with two.
    np.add.at(table.reshape(-1), rows * table.shape[1] + columns, values)


@dataclass(frozen=True)
class Fit:
    design: Design
    parameters: Floats
    rates: Rates
    log_likelihood: float
    information: Floats

    @cached_property
    def sizes(self) -> dict[Term, Size]:
        background, added, scaled = self.design.split(self.parameters)
        sizes = [*map(Size, background), *map(Size, added, scaled)]
        return dict(zip(self.design.terms, sizes, strict=True))

    @cached_property
    def causes(self) -> list[Cause]:
        return sorted({term.cause for term in self.design.terms})

    def packed(self) -> Callable[[], "Fit"]:
        """A way to get this fit back that does not hold its design, which is large and soon rebuilt."""
        design = partial(type(self.design), self.design.series, self.design.terms)
        results = self.parameters, self.rates, self.log_likelihood, self.information
        return lambda: Fit(design(), *results)

    def sizes_of(self, cause: Cause) -> dict[Term, Size]:
        return {term: size for term, size in self.sizes.items() if term.cause == cause}

    def zeroed(self, terms: Collection[Term]) -> Floats:
        kept = np.ones(len(self.design.terms))
        kept[[self.design.numbers[term] for term in terms]] = 0
        return self.parameters * kept[self.design.term_of_parameter]

    @cached_property
    def _directions(self) -> Floats:
        """By term, the parameters with all but that term's at zero."""
        return (self.design.term_of_parameter == np.arange(len(self.design.terms))[:, None]) * self.parameters

    @cached_property
    def _precision(self) -> Floats:
        """The information on factors by which each term's size might be multiplied."""
        return self._directions @ self.information @ self._directions.T + RIDGE * np.eye(
            len(self._directions)
        )

    def wald(self, cause: Cause) -> float:
        """The log likelihood that dropping a cause would cost, by the quadratic approximation."""
        own = [self.design.numbers[term] for term in self.sizes_of(cause)]
        return np.linalg.inv(np.linalg.inv(self._precision)[np.ix_(own, own)]).sum() / 2

    def weak_terms(self, cost: Callable[[Term], float]) -> list[Term]:
        """The terms that seem not to earn their cost, in the order in which they should go.

        The quadratic approximation undersells a few episodes at a high rate, so it is scaled to each
        term's exact loss. A term that would grow much in place of those that go is not judged yet.
        """
        terms, covariance = self.design.terms, np.linalg.inv(self._precision)
        costs, factors, scale = (
            np.array([cost(term) for term in terms]),
            np.ones(len(terms)),
            np.ones(len(terms)),
        )
        doubtful = np.flatnonzero((1 / np.diag(covariance) < 4 * costs) & self._directions.any(axis=1))
        of_rate, of_total = (
            self._directions[doubtful] @ each for each in self.design.shares(self.parameters, self.rates)
        )
        exact = np.log1p(-of_total) @ self.design.series.counts - np.log1p(-of_rate).sum(axis=1)
        scale[doubtful] = 2 * exact / np.diag(self._precision)[doubtful]
        weak: list[int] = []
        while len(weak) < len(terms):
            surplus = (
                scale * np.maximum(factors, 0) ** 2 / (2 * np.maximum(np.diag(covariance), RIDGE**2)) - costs
            )
            surplus[weak] = surplus[factors > MOST_GROWTH] = np.inf
            weakest = int(surplus.round(6).argmin())
            if surplus[weakest] >= 0:
                break
            weak.append(weakest)
            shift = covariance[weakest] / max(covariance[weakest, weakest], RIDGE**2)
            factors = factors - shift * factors[weakest]
            covariance = covariance - np.outer(shift, covariance[weakest])
        return [terms[number] for number in weak]


def fit(series: CaseSeries, start: Mapping[Term, Size], compound: bool = False) -> Fit:
    """Maximise over sizes that are not negative, by Newton steps with the scores' outer product."""
    scaling = {term.cause for term in start if not term.cause.kind.is_background}
    design = (CompoundDesign if compound and len(scaling) > 1 else Design)(series, start)
    sizes = [start[term] for term in design.terms]
    parameters = np.array(
        [size.added for size in sizes] + [size.scaled for size in sizes[design.backgrounds :]]
    )
    rates = design.rates(parameters)
    objective, information = design.objective(parameters, rates), np.zeros((0, 0))
    for _ in range(MAX_STEPS if sizes else 0):
        scores = design.scores(parameters, rates)
        information = scores @ scores.T
        information[np.diag_indices_from(information)] *= 1 + RIDGE
        information[np.diag_indices_from(information)] += RIDGE / (1 + parameters) ** 2
        gradient = scores.sum(axis=1) - design.shrinkage_slopes(parameters)
        direction = _bounded_step(parameters, gradient, information)
        gain = 0.0
        for length in 0.25 ** np.arange(8):
            trial = np.maximum(parameters + length * direction, 0.0)
            trial_rates = design.rates(trial)
            if (gain := design.objective(trial, trial_rates) - objective) > 0:
                parameters, rates, objective = trial, trial_rates, objective + gain
                break
        if gain < TOLERANCE:
            break
    return Fit(design, parameters, rates, design.log_likelihood(rates), information)


def _bounded_step(parameters: Floats, gradient: Floats, information: Floats) -> Floats:
    """A Newton step, in which any size that would turn negative stops at zero."""
    free = (parameters > 0) | (gradient > 0)
    while True:
        step = np.where(free, 0.0, -parameters)
        step[free] = np.linalg.solve(information[free][:, free], (gradient - information @ step)[free])
        negative = free & (parameters + step < 0)
        if not negative.any():
            break
        # Those that reach zero soonest go first, as the rest may only be making up for them.
        reach = parameters[negative] / -step[negative]
        free[np.flatnonzero(negative)[reach <= 2 * reach.min()]] = False
    return step if step @ gradient > 0 else np.maximum(gradient / np.diag(information), -parameters)
