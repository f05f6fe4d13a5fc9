"""Each site's rate ratio in a pair's window, and their random-effects mean, from likelihood profiles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dst import conflict
from dst.adr.arrays import Flags, Floats
from dst.adr.evidence import binary_mass
from dst.adr.signals.calibration import Z_95
from dst.adr.synthesis.estimates import heterogeneity
from dst.adr.synthesis.likelihood import SiteCounts
from dst.adr.synthesis.pooling import LEAST_MEAN_SIZE, batches

STEP = 0.04
LOG_RATIOS = np.arange(-125, 201) * STEP
# A weak prior on the log ratio, which keeps an interval finite where a count is 0.
PRIOR_SD = 3.0
# Standard deviations of the log ratio between sites, under an exponential prior with this mean.
SPREADS = np.array([0, 0.05, 0.1, 0.18, 0.28, 0.4, 0.6, 0.9, 1.4, 2.2])
USUAL_SPREAD = 0.2
_QUANTILES = (0.5, 0.025, 0.975)
_LEAST_LOG = -40


class Ratios(NamedTuple):
    """Log rate ratios have a first axis for the median and the two ends of the 95% interval."""

    pooled: Floats
    by_site: Floats
    """By site and pair; NaN where the site has no counts."""
    tau: Floats
    i_squared: Floats
    conflict: Floats


def estimate_ratios(sites: Sequence[SiteCounts], window: Flags, is_adding: Flags) -> Ratios:
    """Where a drug adds a hazard, the ratio is that on days with no other cause, as flares would swamp it."""
    parts = [_estimate(each, window[rows], is_adding[rows]) for rows, each in batches(sites, len(window))]
    return Ratios(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


def _estimate(sites: Sequence[SiteCounts], window: Flags, is_adding: Flags) -> Ratios:
    pairs = len(window)
    log_prior = -0.5 * (LOG_RATIOS / PRIOR_SD) ** 2
    joint = np.zeros((len(SPREADS), pairs, len(LOG_RATIOS)), np.float32)
    by_site = np.full((len(_QUANTILES), len(sites), pairs), np.nan)
    support = np.zeros((2, pairs))
    excess = np.expm1(LOG_RATIOS).astype(np.float32)
    is_raised = np.log1p(LEAST_MEAN_SIZE) < LOG_RATIOS
    for place, site in enumerate(sites):
        profile = site.log_ratios(window[site.rows, :, None] * excess, is_adding[site.rows])
        profile -= profile.max(axis=1, keepdims=True)
        relative = np.exp(np.maximum(profile, _LEAST_LOG))
        for total, spread in zip(joint, SPREADS, strict=True):
            total[site.rows] += np.log(relative @ _kernel(spread)) if spread else profile
        by_site[:, place, site.rows] = _quantiles(softmax(profile + log_prior, axis=1))
        # A site commits to harm, or to none, as far as its likelihood prefers that.
        lead = relative[:, is_raised].max(axis=1) - relative[:, LOG_RATIOS <= 0].max(axis=1)
        support[:, site.rows] = np.maximum(support[:, site.rows], [lead, -lead])

    is_alone = (~np.isnan(by_site[0])).sum(axis=0) <= 1
    edges = np.r_[0, (SPREADS[1:] + SPREADS[:-1]) / 2, np.inf]
    spread_prior = -np.diff(np.exp(-edges / USUAL_SPREAD))
    posterior = joint + (np.log(spread_prior)[:, None, None] + log_prior).astype(np.float32)
    posterior[1:, is_alone] = -np.inf
    posterior = softmax(posterior, axis=(0, 2))
    tau = np.where(is_alone, np.nan, SPREADS @ posterior.sum(axis=2))
    none = np.zeros(pairs)
    return Ratios(
        _quantiles(posterior.sum(axis=0)),
        by_site,
        tau,
        heterogeneity(by_site[0], (by_site[2] - by_site[1]) / (2 * Z_95)),
        conflict(binary_mass(support[0], none), binary_mass(none, support[1])),
    )


@cache
def _kernel(spread: float) -> Floats:
    exponent = -0.5 * ((LOG_RATIOS[:, None] - LOG_RATIOS) / spread) ** 2
    return softmax(np.maximum(exponent, _LEAST_LOG), axis=0).astype(np.float32)


def _quantiles(chances: Floats) -> Floats:
    """Of laws on LOG_RATIOS, one a row, with each point's chance spread evenly over its step."""
    reached = chances.cumsum(axis=1, dtype=float)
    rows = np.arange(len(chances))
    quantiles = []
    for level in _QUANTILES:
        point = (reached < level).sum(axis=1)
        quantiles.append(
            LOG_RATIOS[point] + STEP * (0.5 - (reached[rows, point] - level) / chances[rows, point])
        )
    return np.array(quantiles)
