"""Turns rows of the store into points in a few dimensions, where near means clinically alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_COMPONENTS = 12
_CLIP_SDS = 3.0
# The standard deviation of a flag that half of all rows have, so that no one value outweighs a diagnosis.
_VALUE_SD = 0.5


@dataclass(frozen=True)
class Embedding:
    """Principal components of presence flags and scaled values. An unmeasured value counts as the mean."""

    is_presence: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    loadings: np.ndarray

    @classmethod
    def fit(cls, sample: np.ndarray, is_presence: np.ndarray, families: Sequence[object]) -> Embedding:
        """Fit on dense rows. Columns with the same entry in `families` are weighed as one family."""
        values = as_used(sample, is_presence)
        low, high = _limits(values, is_presence)
        centre, spread = _moments(np.clip(values, low, high))
        weights = np.where(is_presence, 1.0, _VALUE_SD / np.where(spread > 0, spread, np.inf))
        centred = np.nan_to_num(np.clip(values, low, high) - centre)
        covariance = centred.T @ centred / len(centred) * np.outer(weights, weights)
        damping = _damping(covariance, families)
        axes = principal_axes(covariance * np.outer(damping, damping), _COMPONENTS)
        return cls(is_presence, low, high, centre, axes * (weights * damping)[:, None])

    def transform(self, rows: np.ndarray) -> np.ndarray:
        centred = np.clip(as_used(rows, self.is_presence), self.low, self.high) - self.centre
        centred[np.isnan(centred)] = 0
        # Rounding keeps equal rows equal, wherever in a block they lie.
        return (centred @ self.loadings).round(9)


def principal_axes(covariance: np.ndarray, count: int) -> np.ndarray:
    """The directions of most variance as columns, each signed so that its largest entry is positive."""
    axes = np.linalg.eigh(covariance).eigenvectors[:, ::-1][:, :count]
    largest = np.abs(axes).round(9).argmax(axis=0)
    return axes * np.sign(axes[largest, np.arange(axes.shape[1])])


def as_used(rows: np.ndarray, is_presence: np.ndarray) -> np.ndarray:
    """The rows with each count turned into 0 or 1."""
    return np.minimum(rows, np.where(is_presence, 1.0, np.inf))


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation where it is measured; 0 where it never is."""
    measured = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / measured
    return mean, np.sqrt(np.nansum(np.square(values - mean), axis=0) / measured)


def _limits(values: np.ndarray, is_presence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Limits for values, taken from the middle 96% so that a wild value cannot widen them."""
    low, high = np.full(values.shape[1], -np.inf), np.full(values.shape[1], np.inf)
    for column in np.flatnonzero(~is_presence):
        measured = values[~np.isnan(values[:, column]), column]
        if len(measured):
            trimmed = np.clip(measured, *np.quantile(measured, [0.02, 0.98], method="nearest"))
            reach = _CLIP_SDS * trimmed.std()
            low[column] = min(trimmed.mean() - reach, trimmed.min())
            high[column] = max(trimmed.mean() + reach, trimmed.max())
    return low, high


def _damping(covariance: np.ndarray, families: Sequence[object]) -> np.ndarray:
    """Shrink a family whose columns move together, such as a lab panel, to the weight of four flags."""
    damping = np.ones(len(families))
    for family in set(families):
        members = np.flatnonzero([each == family for each in families])
        strongest = np.linalg.eigvalsh(covariance[np.ix_(members, members)])[-1]
        damping[members] = max(strongest, 1.0) ** -0.5
    return damping
