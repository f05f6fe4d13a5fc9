"""Random-effects meta-analysis of estimates that come with a standard error."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit

from dst.adr.arrays import Floats
from dst.adr.signals.calibration import Z_95


class Pooled(NamedTuple):
    """On the scale of the estimates. What describes the spread is NaN for one site."""

    estimate: float
    standard_error: float
    lower: float
    upper: float
    tau: float
    i_squared: float
    heterogeneity_p: float


def pool_estimates(estimates: Floats, errors: Floats) -> Pooled:
    """The spread between sites is Paule and Mandel's.

    Where three or more sites show some spread, the interval is Hartung and Knapp's, as the spread is
    itself poorly known.
    """
    from statsmodels.stats.meta_analysis import combine_effects

    freedom, reach = len(estimates) - 1, Z_95
    centre, error, spread = estimates[0], errors[0], (np.nan, np.nan, np.nan)
    if freedom:
        # The library's iteration stops at a fixed tolerance, whatever the units.
        unit = np.median(errors)
        with np.errstate(divide="ignore", invalid="ignore"):
            fit = combine_effects(estimates / unit, (errors / unit) ** 2, method_re="pm", maxiter=200)
        centre, error = fit.mean_effect_re * unit, fit.sd_eff_w_re * unit
        spread = (np.sqrt(fit.tau2) * unit, 1 - freedom / max(fit.q, freedom), chdtrc(freedom, fit.q))
        if fit.tau2 > 0 and freedom > 1:
            # At Paule and Mandel's spread, Hartung and Knapp's scale factor is 1.
            reach = stdtrit(freedom, 0.975)
    return Pooled(*map(float, (centre, error, centre - reach * error, centre + reach * error, *spread)))


def heterogeneity(estimates: Floats, errors: Floats) -> Floats:
    """Higgins's I squared along the first axis, from the estimates that are not NaN."""
    weights = np.where(np.isnan(estimates), 0, 1 / errors**2)
    freedom, values = (weights > 0).sum(axis=0) - 1, np.nan_to_num(estimates)
    centre = (weights * values).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12)
    squares = (weights * (values - centre) ** 2).sum(axis=0)
    return np.where(freedom > 0, 1 - freedom / np.maximum(squares, np.maximum(freedom, 1)), np.nan)
