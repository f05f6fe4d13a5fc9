"""What the pooled records say of each pair, set against the bias that the sites share."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dst.adr.arrays import Flags, Floats
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.causes.tallies import TINY, Tallies
from dst.adr.signals.bayes_factors import (
    CLEAR_FIRST_DAY_RATIO,
    SHAPE_ROUNDS,
    USUAL_PRIOR,
    Readings,
    allow_for_bias,
    explained_share,
)
from dst.adr.signals.calibration import LEAST_CONTROLS, learn_null
from dst.adr.signals.pairs import Estimate
from dst.adr.signals.priors import learn_priors
from dst.adr.signals.selection import LEAST_SIGNAL_BAYES_FACTOR
from dst.adr.synthesis.bands import BANDS, FIRST_DAY, USUAL_WINDOW, band_shapes
from dst.adr.synthesis.pooling import Pooled, summed_tallies
from dst.adr.synthesis.sites import Network

# Of the error that a site allows for confounding, this much is already in the nulls of the early bands.
CONFOUNDING_IN_NULLS = 0.15
# A window holds the bands where the effect is at least this share of its peak.
WINDOW_LEVEL = 0.4
# A pair is reported in its own window if the records favour it this much.
OWN_WINDOW_LOG_FACTOR = 1.0
# Evidence beyond a window's plain ratio rests on flares fitted to few patients, so it counts this much.
FINER_EVIDENCE = 0.5
_SIGNAL_LOG_FACTOR = np.log(LEAST_SIGNAL_BAYES_FACTOR)


class Bias(NamedTuple):
    """By band, the mean and standard deviation of the systematic error in log ratios."""

    mean: Floats
    sd: Floats
    controls: int

    @classmethod
    def learn(cls, tallies: Tallies, usable: Flags, control: Flags) -> Bias:
        """Each band with controls enough has its own null, as bias tends to cluster around the first dose."""
        usual, controls = learn_null(_against_free_time(tallies, USUAL_WINDOW), usable, control)
        nulls = np.zeros((len(BANDS), 2))
        for band in np.flatnonzero(FIRST_DAY >= 0):
            own, enough = learn_null(
                _against_free_time(tallies, np.arange(len(BANDS)) == band), usable, control
            )
            nulls[band] = own if enough >= LEAST_CONTROLS else usual
        return cls(nulls[:, 0], nulls[:, 1], controls)

    @property
    def calibrated(self) -> bool:
        return self.controls >= LEAST_CONTROLS

    def sd_within(self, tallies: Tallies, window: Flags) -> Floats:
        weights = (tallies.expected + TINY) * window
        return weights @ self.sd / weights.sum(axis=1)


class Reading(NamedTuple):
    """By pair, over some of the shapes: the log Bayes factor, and the likeliest effect's window and form."""

    log_factor: Floats
    against_chance: Floats
    """The same with no allowance for bias."""
    window: Flags
    is_adding: Flags


class Evidence(NamedTuple):
    """By pair: what the records say, the window to report, and whether the drug adds a hazard there."""

    readings: Readings
    window: Flags
    is_adding: Flags
    is_companions: Flags
    """Whether it would have evidence enough for a signal, but for a drug that is started with it."""


def estimate_in(tallies: Tallies, window: Flags) -> Estimate:
    """The sites' weights are in the tallies already."""
    return Estimate.within(tallies, window, np.ones(len(tallies)))


def _against_free_time(tallies: Tallies, window: Flags) -> Estimate:
    """The other bands after a dose are left out, or their own bias would hide the window's."""
    compared = window | (FIRST_DAY < 0)
    total = tallies.weighted(0) @ compared
    scale = total / (tallies.expected @ compared + TINY)
    return estimate_in(
        replace(tallies, expected=tallies.expected * scale[:, None], episodes_of_patients=total), window
    )


def read_records(network: Network, bias: Bias, risk_days: int) -> Evidence:
    size = len(network.pairs)
    counts = [site.biased(np.exp(np.maximum(bias.mean, 0))) for site in network.counts]
    pooled, tallies = Pooled(counts, size, band_shapes(risk_days)), summed_tallies(counts, size)
    trust, share, is_remedy = (network.pairs[name].to_numpy() for name in ("trust", "own_share", "remedy"))
    trust = np.minimum(trust, np.where(_may_be_the_complaint(tallies), expit(LEAST_REACTION_LOG_ODDS), 1))
    chances = np.array([share * trust, share * (1 - trust), 1 - share])
    confounding_sd = np.maximum(network.pairs["confounding_sd"].to_numpy() - CONFOUNDING_IN_NULLS, 0)
    first_day_counts, later_shapes = trust >= 0.5, ~pooled.shapes.uses_first_day

    for rounds_left in reversed(range(SHAPE_ROUNDS + 1)):
        whole = _read(pooled, tallies, bias, confounding_sd, np.ones_like(later_shapes))
        later = _read(pooled, tallies, bias, confounding_sd, later_shapes)
        log_factor = _readings(chances, whole.log_factor, later.log_factor).log_bayes_factor()
        if rounds_left:
            pooled.learn_prior(expit(log_factor + logit(USUAL_PRIOR)) * ~is_remedy, first_day_counts)

    prior_log_odds = logit(learn_priors(log_factor, network.knowledge).by_pair(network.knowledge))
    ceilings = [
        network.companions.contest(tallies, each.window, each.against_chance, prior_log_odds)
        for each in (whole, later)
    ]
    readings = _readings(chances, *np.minimum([whole.log_factor, later.log_factor], ceilings))
    is_favoured = log_factor > OWN_WINDOW_LOG_FACTOR
    window = np.where(first_day_counts[:, None], whole.window, later.window)
    return Evidence(
        readings,
        np.where(is_favoured[:, None], window, USUAL_WINDOW),
        np.where(first_day_counts, whole.is_adding, later.is_adding) & is_favoured,
        (log_factor >= _SIGNAL_LOG_FACTOR) & (readings.log_bayes_factor() < _SIGNAL_LOG_FACTOR),
    )


def _may_be_the_complaint(tallies: Tallies) -> Flags:
    """Whether the first day is mostly one of flares, and its excess is too small to be clearly the drug's."""
    first = FIRST_DAY == 0
    is_small = tallies.weighted(0) @ first < CLEAR_FIRST_DAY_RATIO * (tallies.expected @ first)
    return is_small & (explained_share(tallies, first) > 0.5)


def _readings(chances: Floats, whole: Floats, later: Floats) -> Readings:
    """Where the pooled counts hold no excess, a site's doubt about its owner does not favour the drug."""
    return Readings(chances, np.array([whole, later, np.minimum(np.maximum(whole, later), 0)]))


def _read(pooled: Pooled, tallies: Tallies, bias: Bias, confounding_sd: Floats, allowed: Flags) -> Reading:
    weighed = pooled.weigh(allowed)
    is_reached = tallies.weighted(0) + tallies.expected >= 1
    effect = pooled.shapes.weights[weighed.shape] * np.where(is_reached, 1, TINY)
    window = effect >= WINDOW_LEVEL * effect.max(axis=1, keepdims=True)
    estimate = estimate_in(tallies, window)
    sd = np.hypot(bias.sd_within(tallies, window), confounding_sd * explained_share(tallies, window))
    plain = (np.maximum(estimate.log_ratio, 0) / estimate.standard_error) ** 2 / 2
    trusted = weighed.against_chance - (1 - FINER_EVIDENCE) * np.maximum(weighed.against_chance - plain, 0)
    against_bias = allow_for_bias(trusted, estimate.log_ratio, estimate.standard_error, sd)
    log_factor = np.minimum(against_bias, weighed.against_quirk)
    return Reading(log_factor, weighed.against_chance, window, weighed.is_adding)
