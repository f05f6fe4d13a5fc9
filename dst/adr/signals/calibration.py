"""The empirical null: how far estimates stray where a drug does nothing (Schuemie et al. 2014)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from dst.adr.arrays import Flags, Floats
from dst.adr.signals.pairs import Estimate

GREATEST_LOG_RATIO = np.log(100)
Z_95 = 1.959964

LEAST_CONTROLS = 10
LEAST_CONTROL_EXPECTED = 2.0
# Few and thin controls show a spread that is mostly chance, so it is drawn towards this.
USUAL_BIAS_SD = 0.1
UNCALIBRATED_SD = 0.15
# Without controls, the null is fitted to this share of all pairs, if there are this many.
LEAST_PAIRS_FOR_NULL, ORDINARY_SHARE = 100, 0.85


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


def learn_null(usual: Estimate, usable: Flags, control: Flags) -> tuple[Null, int]:
    """The null of estimates in one window, and the number of usable controls."""
    estimable = usable & (usual.expected >= LEAST_CONTROL_EXPECTED)
    controls = control & estimable
    if controls.sum() < LEAST_CONTROLS:
        return _null_of_all_pairs(usual, estimable), int(controls.sum())
    return _null_of(usual, controls), int(controls.sum())


def _null_of_all_pairs(usual: Estimate, estimable: Flags) -> Null:
    """Without controls, most pairs are harmless all the same, and their spread shows some of the bias."""
    if estimable.sum() < LEAST_PAIRS_FOR_NULL:
        return Null(0.0, UNCALIBRATED_SD)
    scores = usual.log_ratio / usual.standard_error
    ordinary = estimable & (scores <= np.quantile(scores[estimable], ORDINARY_SHARE))
    null = _null_of(usual, ordinary)
    return Null(max(null.mean, 0.0), max(null.sd, UNCALIBRATED_SD))


def _null_of(usual: Estimate, rows: Flags) -> Null:
    """Errors are rescaled to the count expected, or pairs that are high by chance would weigh the most."""
    observed, expected = usual.observed[rows] + 0.5, usual.expected[rows] + 0.5
    errors = usual.standard_error[rows] * np.sqrt(observed / expected * expected.sum() / observed.sum())
    return fit_null(usual.log_ratio[rows], errors, USUAL_BIAS_SD)
