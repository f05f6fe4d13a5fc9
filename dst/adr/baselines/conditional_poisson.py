"""Poisson regression conditioned on each person's number of events: the likelihood of the case series."""

import numpy as np
from scipy import sparse

_MOST_STEPS = 100
# Newton's method stops once a full step would gain less log-likelihood than this.
_TOLERANCE = 1e-9


def fit_conditional_poisson(
    design: sparse.csr_array, days: np.ndarray, events: np.ndarray, stratum: np.ndarray, prior_variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Log rate ratios and their standard errors, under independent normal priors around 0.

    A row is a stretch of `days` with its `events`. Rows are ordered by `stratum`, which counts from 0.
    """
    columns = design.shape[1]
    totals = np.bincount(stratum, events)
    observed = events @ design
    transposed = design.T.tocsr()
    row = np.repeat(np.arange(len(days)), np.diff(design.indptr))
    cell = stratum[row] * columns + design.indices
    row_totals = totals[stratum[row]]

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The log posterior, and each row's share of its stratum's expected events."""
        weight = days * np.exp(design @ coefficients)
        sums = np.bincount(stratum, weight)
        penalty = coefficients @ coefficients / (2 * prior_variance)
        return observed @ coefficients - totals @ np.log(sums) - penalty, weight / sums[stratum]

    coefficients = np.zeros(columns)
    height, share = evaluate(coefficients)
    for _ in range(_MOST_STEPS):
        shares = share[row] * design.data
        means = np.bincount(cell, shares, len(totals) * columns).reshape(-1, columns)
        expected = sparse.csr_array((shares * row_totals, design.indices, design.indptr), design.shape)
        second_moments = (transposed @ expected).toarray()
        information = second_moments - (means.T * totals) @ means + np.eye(columns) / prior_variance
        gradient = observed - totals @ means - coefficients / prior_variance
        change = np.linalg.solve(information, gradient)
        if gradient @ change < _TOLERANCE:
            break
        change /= max(1, np.abs(change).max() / 3)
        while (trial := evaluate(coefficients + change))[0] < height - 1e-6:
            change /= 2
        coefficients += change
        height, share = trial
    return coefficients, np.sqrt(np.diag(np.linalg.inv(information)))
