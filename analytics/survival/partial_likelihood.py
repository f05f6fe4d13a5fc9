"""Cox's partial likelihood with Efron's handling of ties, in time that grows linearly with the rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from analytics.modelling.newton import Evaluation
from analytics.survival.lifetimes import Lifetimes


class _RiskSets(NamedTuple):
    """At some coefficients: each row's relative risk, and each event's step in hazard and mean covariates."""

    risk: np.ndarray
    steps: np.ndarray
    means: np.ndarray
    log_likelihood: float


class PartialLikelihood:
    """A slot is a time with an event in one stratum. Each row is at risk in a run of consecutive slots.

    `emphasis` weights each slot. It gives the derivatives for an effect that changes with time in that way.
    """

    def __init__(self, design: np.ndarray, lives: Lifetimes, strata: np.ndarray | None = None) -> None:
        self.design, self.lives = np.ascontiguousarray(design, float), lives
        self.strata = np.zeros(len(design), int) if strata is None else strata
        times = np.unique(lives.time[lives.event])
        base = self.strata * (len(times) + 1)
        exits = base + np.searchsorted(times, lives.time, side="right")
        entries = base if lives.entry is None else base + np.searchsorted(times, lives.entry, side="right")

        cases = np.flatnonzero(lives.event)
        self.cases = cases[np.argsort(exits[cases], kind="stable")]
        keys, starts, self.slot, ties = np.unique(
            exits[self.cases], return_index=True, return_inverse=True, return_counts=True
        )
        self.slot_stratum, self.slot_time = self.strata[self.cases[starts]], lives.time[self.cases[starts]]
        self.first, self.stop = (np.searchsorted(keys, each, side="right") for each in (entries, exits))
        self.leaving = _adder(self.stop, len(keys) + 1) - _adder(self.first, len(keys) + 1)
        self.by_slot = _adder(self.slot, len(keys))
        # Efron: the k-th of d tied events sees a risk set from which k/d of each of them has gone.
        self.gone = (np.arange(len(cases)) - starts[self.slot]) / ties[self.slot]
        self.ties = ties
        self.case_weight = (self.by_slot @ lives.weight[self.cases] / ties)[self.slot]

    def evaluate(self, coefficients: np.ndarray, emphasis: np.ndarray | None = None) -> Evaluation:
        sets, stress = self._risk_sets(coefficients), self._stress(emphasis)
        expected = sets.risk * self._accrued((sets.steps * stress)[:, None])[:, 0]
        observed = (self.lives.weight[self.cases] * stress) @ self.design[self.cases]
        information = (self.design.T * expected) @ self.design
        information -= (sets.means.T * (self.case_weight * stress)) @ sets.means
        return sets.log_likelihood, observed - expected @ self.design, information

    def score_residuals(self, coefficients: np.ndarray, emphasis: np.ndarray | None = None) -> np.ndarray:
        """Each row's share of the gradient."""
        sets, stress = self._risk_sets(coefficients), self._stress(emphasis)
        steps = (sets.steps * stress)[:, None]
        residuals = self._accrued(steps * sets.means) - self._accrued(steps) * self.design
        residuals *= sets.risk[:, None]
        residuals[self.cases] += self._deviations(sets) * (self.lives.weight[self.cases] * stress)[:, None]
        return residuals

    def schoenfeld_residuals(self, coefficients: np.ndarray) -> np.ndarray:
        """For each of `cases`, its covariates less the mean of those at risk."""
        return self._deviations(self._risk_sets(coefficients))

    def baseline_steps(self, coefficients: np.ndarray, counts: np.ndarray | float = 1) -> np.ndarray:
        """Breslow's hazard in each slot, with each row taken `counts` times."""
        weight = self.lives.weight * counts
        events = self.by_slot @ weight[self.cases]
        at_risk = self._at_risk(weight * np.exp(self.design @ coefficients))
        return np.divide(events, at_risk, out=np.zeros(len(events)), where=events > 0)

    def _risk_sets(self, coefficients: np.ndarray) -> _RiskSets:
        predictor = self.design @ coefficients
        predictor -= predictor.max()
        risk = self.lives.weight * np.exp(predictor)
        totals = self._seen_by_cases(risk[:, None])
        means = self._seen_by_cases(self.design * risk[:, None]) / totals
        value = self.lives.weight[self.cases] @ predictor[self.cases] - self.case_weight @ np.log(
            totals[:, 0]
        )
        return _RiskSets(risk, self.case_weight / totals[:, 0], means, float(value))

    def _at_risk(self, values: np.ndarray) -> np.ndarray:
        return np.cumsum((self.leaving @ values)[:0:-1], axis=0)[::-1]

    def _seen_by_cases(self, values: np.ndarray) -> np.ndarray:
        tied = self.by_slot @ values[self.cases]
        return self._at_risk(values)[self.slot] - self.gone[:, None] * tied[self.slot]

    def _accrued(self, by_case: np.ndarray) -> np.ndarray:
        """For each row, the sum over the events at which it was at risk."""
        running = np.vstack([np.zeros(by_case.shape[1]), np.cumsum(self.by_slot @ by_case, axis=0)])
        accrued = running[self.stop] - running[self.first]
        accrued[self.cases] -= (self.by_slot @ (by_case * self.gone[:, None]))[self.slot]
        return accrued

    def _deviations(self, sets: _RiskSets) -> np.ndarray:
        return self.design[self.cases] - (self.by_slot @ sets.means / self.ties[:, None])[self.slot]

    def _stress(self, emphasis: np.ndarray | None) -> np.ndarray:
        return np.ones(len(self.slot)) if emphasis is None else emphasis[self.slot]


def _adder(bins: np.ndarray, count: int) -> sparse.csc_array:
    """The matrix that adds up rows by their bin."""
    return sparse.csc_array((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), (count, len(bins)))
