"""The weights of the credibility index: the first principal component of its parts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

PARTS = ("causal_strength", "correlation", "effect_size", "temporal")


@dataclass(frozen=True)
class CredibilityIndex:
    """Weights that sum to 1. Where no component was fitted they are equal, and there are no loadings."""

    weights: NDArray[np.float64]
    loadings: NDArray[np.float64] | None = None
    explained_variance: float | None = None


def equal_weights(parts: int) -> CredibilityIndex:
    return CredibilityIndex(np.full(parts, 1 / parts))


def fit_index(covariance: NDArray[np.float64]) -> CredibilityIndex:
    """Weigh the parts by the size of their loadings. Only the upper triangle of `covariance` is read.

    Signs are dropped because every part is oriented: being more credible must never lower the index.
    """
    covariance = covariance.round(10)
    if not covariance.trace():
        return equal_weights(len(covariance))
    variances, components = np.linalg.eigh(covariance, UPLO="U")
    first = components[:, -1]
    loadings = first * np.sign(first[np.abs(first).argmax()])
    return CredibilityIndex(np.abs(first) / np.abs(first).sum(), loadings, variances[-1] / variances.sum())
