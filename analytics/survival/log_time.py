"""The likelihood of accelerated failure time models: `(log time - location) * shape` has a fixed law."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from analytics.modelling.newton import Evaluation, Optimum, maximize
from analytics.survival.lifetimes import Lifetimes

# The log density for an event and log survival otherwise, with its first two derivatives.
Terms = tuple[np.ndarray, np.ndarray, np.ndarray]
Law = Callable[[np.ndarray, np.ndarray], Terms]


def extreme_value(z: np.ndarray, event: np.ndarray) -> Terms:
    hazard = np.exp(z)
    return event * z - hazard, event - hazard, -hazard


def logistic(z: np.ndarray, event: np.ndarray) -> Terms:
    share, power = special.expit(z), 1 + event
    return event * z - power * np.logaddexp(0, z), event - power * share, -power * share * (1 - share)


def normal(z: np.ndarray, event: np.ndarray) -> Terms:
    log_density, log_survival = -(z**2 + np.log(2 * np.pi)) / 2, special.log_ndtr(-z)
    hazard = np.exp(log_density - log_survival)
    return (
        np.where(event, log_density, log_survival),
        np.where(event, -z, -hazard),
        np.where(event, -1, hazard * (z - hazard)),
    )


class LogTimeLikelihood:
    """The coefficients are those of `location`, and then those of the logarithm of `shape`."""

    def __init__(self, law: Law, lives: Lifetimes, location: np.ndarray, shape: np.ndarray) -> None:
        entry = np.zeros(len(lives.time)) if lives.entry is None else lives.entry
        # Surviving until a late entry is given, so it counts as a censored row of negative weight.
        self.late = np.flatnonzero(entry > 0)
        self.law, self.rows = law, len(entry)
        self.log_time = np.log(np.append(lives.time, entry[self.late]))
        self.event = np.append(lives.event, np.zeros(len(self.late)))
        self.weight = np.append(lives.weight, -lives.weight[self.late])
        self.location, self.shape = (np.vstack([each, each[self.late]]) for each in (location, shape))

    def fit(self) -> Optimum:
        spread = self.log_time.std() or 1.0
        starts = _constant(self.location, self.log_time.mean()), _constant(self.shape, -np.log(spread))
        return maximize(self.evaluate, np.concatenate(starts))

    def evaluate(self, point: np.ndarray) -> Evaluation:
        z, shape, (value, slope, bend) = self._terms(point)
        location, spread, weight = self.location, self.shape, self.weight
        by_location, by_shape = self._slopes(z, shape, slope)
        mixed = (location.T * (weight * shape * (slope + z * bend))) @ spread
        information = np.block(
            [
                [(location.T * (-weight * shape**2 * bend)) @ location, mixed],
                [mixed.T, (spread.T * (-weight * z * (slope + z * bend))) @ spread],
            ]
        )
        total = weight @ (value + self.event * (np.log(shape) - self.log_time))
        return float(total), np.concatenate([by_location @ location, by_shape @ spread]), information

    def score_residuals(self, point: np.ndarray) -> np.ndarray:
        """Each row's share of the gradient."""
        z, shape, (_, slope, _) = self._terms(point)
        by_location, by_shape = self._slopes(z, shape, slope)
        scores = np.hstack([self.location * by_location[:, None], self.shape * by_shape[:, None]])
        scores[self.late] += scores[self.rows :]
        return scores[: self.rows]

    def _terms(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, Terms]:
        of_location, of_shape = np.split(point, [self.location.shape[1]])
        shape = np.exp(self.shape @ of_shape)
        z = (self.log_time - self.location @ of_location) * shape
        return z, shape, self.law(z, self.event)

    def _slopes(self, z: np.ndarray, shape: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -self.weight * shape * slope, self.weight * (self.event + z * slope)


def _constant(design: np.ndarray, value: float) -> np.ndarray:
    """Coefficients that give every row this value through the intercept, if there is one."""
    return np.where(np.ptp(design, axis=0) == 0, value * np.sign(design[0]), 0.0)
