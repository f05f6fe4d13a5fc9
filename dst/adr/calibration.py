"""The empirical null: how far estimates stray where a drug does nothing (Schuemie et al. 2014)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from dst.adr.causes.windows import Floats

GREATEST_LOG_RATIO = np.log(100)
Z_95 = 1.959964


class Null(NamedTuple):
    """A normal law of systematic error in log rate ratios."""

    mean: float
    sd: float

    def p_value(self, log_ratio: Floats, standard_error: Floats) -> Floats:
        return 2 * ndtr(-np.abs(log_ratio - self.mean) / np.hypot(self.sd, standard_error))

    def interval(self, log_ratio: Floats, standard_error: Floats) -> tuple[Floats, Floats, Floats]:
        """The calibrated rate ratio, and the ends of its 95% interval."""
        centre, reach = log_ratio - self.mean, Z_95 * np.hypot(self.sd, standard_error)
        return np.exp(centre), np.exp(centre - reach), np.exp(centre + reach)


def fit_null(log_ratios: Floats, standard_errors: Floats, usual_sd: float = np.inf) -> Null:
    """The most likely null of negative controls. Missing and extreme estimates are left out.

    A finite `usual_sd` is the mean of an exponential prior on the null's standard deviation.
    """
    from scipy.optimize import minimize_scalar

    usable = np.isfinite(standard_errors) & (np.abs(log_ratios) <= GREATEST_LOG_RATIO)
    estimates, variances = log_ratios[usable], standard_errors[usable] ** 2

    def mean_at(sd: float) -> float:
        return float(np.average(estimates, weights=1 / (variances + sd**2)))

    def deviance(sd: float) -> float:
        spread = variances + sd**2
        return float((np.log(spread) + (estimates - mean_at(sd)) ** 2 / spread).sum() + 2 * sd / usual_sd)

    sd = float(minimize_scalar(deviance, bounds=(0, GREATEST_LOG_RATIO), method="bounded").x)
    return Null(mean_at(sd), sd)
