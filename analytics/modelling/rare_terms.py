"""Wald tests of a flag that next to no event was expected in.

One event where 0.1 were expected has a Wald p of 0.02, and happens one time in ten. The variance of such a
term is raised until its test says no more than the likelihood ratio, so that interval and p still agree.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from analytics.modelling.newton import Evaluation, Optimum, maximize
from analytics.modelling.thin_evidence import LEAST_EXPECTED


def wald_shortfall(
    evaluate: Callable[[np.ndarray], Evaluation], optimum: Optimum, design: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """What to add to the `covariance`, plain or robust, of the log ratios that maximise a likelihood."""
    point, plain = optimum.point, np.linalg.inv(optimum.information)
    variances, gaps, excess = plain.diagonal(), np.ptp(design, axis=0), np.zeros(len(point))
    wald = point**2 / variances
    # A flag's information is about its number of events. This guess spares most terms a second fit.
    expected = np.exp(-np.abs(point * gaps)) / (variances * gaps**2).clip(1e-300)
    for at in np.flatnonzero((wald > 1) & (expected < 2 * LEAST_EXPECTED)).tolist():
        if len(np.unique(design[:, at])) != 2:
            continue
        value, _, information = evaluate(_best_without(at, evaluate, optimum))
        if 1 / np.linalg.inv(information)[at, at] < LEAST_EXPECTED * gaps[at] ** 2:
            excess[at] = max(wald[at] / (2 * (optimum.log_likelihood - value)) - 1, 0)
    scale = np.sqrt(excess * covariance.diagonal() / variances)
    return plain * np.outer(scale, scale)


def _best_without(at: int, evaluate: Callable[[np.ndarray], Evaluation], optimum: Optimum) -> np.ndarray:
    """The likeliest coefficients when this one is zero."""
    is_free = np.arange(len(optimum.point)) != at

    def restricted(point: np.ndarray) -> Evaluation:
        value, gradient, information = evaluate(point * is_free)
        return value, gradient * is_free, information * np.outer(is_free, is_free)

    # The others start where they make up for it, as an intercept must when the flag is nearly always set.
    shift = np.linalg.inv(optimum.information)[at]
    return maximize(restricted, optimum.point - shift * optimum.point[at] / shift[at]).point * is_free
