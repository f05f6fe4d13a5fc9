"""From the sites' pooled records to signals. The prior and the leaflet enter here, and so only once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from dst.adr import diagnostics
from dst.adr.calibration import Z_95
from dst.adr.causes.search import LEAST_EPISODES
from dst.adr.causes.tallies import TINY, Tallies
from dst.adr.causes.windows import BEFORE_EDGES, Flags, Floats
from dst.adr.evidence import Opinions, binary_mass, combine, mass_of_shift
from dst.adr.inference import LEAST_CONTROLS, Knowledge, Priors, learn_null, learn_priors
from dst.adr.pairs import Estimate
from dst.adr.signals import choose_signals
from dst.adr.synthesis.bands import BANDS, FIRST_DAY, FIRST_DAY_OFF, LAST_DAY, USUAL_WINDOW, band_shapes
from dst.adr.synthesis.pooling import Pooled, summed_tallies
from dst.adr.synthesis.ratios import estimate_ratios
from dst.adr.synthesis.sites import PAIR, Network
from dst.adr.weighing import (
    CONFOUNDED_BIAS_SD,
    SHAPE_ROUNDS,
    USUAL_PRIOR,
    Readings,
    allow_for_bias,
    explained_share,
)

WINDOW_LEVEL = 0.4
# A pair's own window is reported if the records favour the pair this much.
OWN_WINDOW_LOG_FACTOR = 1.0
INSEPARABLE = "Most sites cannot tell this drug from another cause."
_RATIO_COLUMNS = ("rate_ratio", "rate_ratio_lower", "rate_ratio_upper")


class Bias(NamedTuple):
    """The systematic error that the sites share: by band, its mean and standard deviation in log ratios."""

    mean: Floats
    sd: Floats
    controls: int

    @property
    def calibrated(self) -> bool:
        return self.controls >= LEAST_CONTROLS

    def within(self, tallies: Tallies, window: Flags) -> tuple[Floats, Floats]:
        weights = (tallies.expected + TINY) * window
        weights /= weights.sum(axis=1, keepdims=True)
        return np.log(weights @ np.exp(self.mean)), weights @ self.sd


class Fusion(NamedTuple):
    signals: pd.DataFrame
    """A row for each pair."""
    by_site: pd.DataFrame
    """A row for each pair and each `site`, by number, that counted it."""
    priors: Priors
    bias: Bias


@threadpool_limits.wrap(limits=1, user_api="blas")
def fuse(network: Network, risk_days: int, false_discovery_rate: float) -> Fusion:
    pairs, size = network.pairs, len(network.pairs)
    listed, is_remedy, contested = (pairs[name].to_numpy() for name in ("listed", "remedy", "inseparable"))
    knowledge = Knowledge(
        listed, pairs["has_leaflet"].to_numpy() & ~listed, pairs["control"].to_numpy(), np.zeros(size)
    )
    tallies = summed_tallies(network.counts, size)
    bias = _learn_bias(tallies, ~is_remedy, knowledge.control)
    readings, window = _read(network, bias, risk_days)

    estimate = Estimate.within(tallies, window, np.ones(size))
    withheld = _reasons_to_withhold(pairs, tallies, estimate, window)
    passed = withheld == ""
    priors = learn_priors(readings.log_bayes_factor() * passed, knowledge)
    log_factor = np.minimum(readings.log_bayes_factor(priors.overall), np.where(passed, np.inf, 0))
    log_factor[withheld == diagnostics.TOO_FEW] = 0

    verdict = combine(
        mass_of_shift(priors.overall, expit(log_factor + logit(priors.overall)), contested),
        Opinions(np.zeros(0, int), [], binary_mass(np.zeros(0), np.zeros(0))),
        mass_of_shift(priors.overall, priors.by_pair(knowledge)),
        expit(log_factor + logit(priors.by_pair(knowledge))),
    )
    ratios = estimate_ratios(network.counts, window)
    mean, sd = bias.within(tallies, window) if bias.calibrated else np.zeros((2, size))
    pooled, by_site = (
        np.where(passed, _calibrated(each, mean, sd), np.nan) for each in (ratios.pooled, ratios.by_site)
    )
    columns = {
        **dict(zip(_RATIO_COLUMNS, pooled, strict=True)),
        **verdict._asdict(),
        "log_bayes_factor": log_factor,
        "is_signal": choose_signals(
            verdict.probability, log_factor, passed & ~contested, false_discovery_rate
        ),
        "status": np.where(passed, "calibrated" if bias.calibrated else "uncalibrated", "withheld"),
        "reason": np.where(passed & contested, INSEPARABLE, withheld),
        "window": _described(window),
        "tau": np.where(passed, ratios.tau, np.nan),
        "i_squared": np.where(passed, ratios.i_squared, np.nan),
        "site_conflict": np.where(passed, ratios.conflict, np.nan),
    }
    site, row = np.nonzero(~np.isnan(by_site[0]))
    site_rows = pairs.loc[row, PAIR].assign(
        site=site, **dict(zip(_RATIO_COLUMNS, by_site[:, site, row], strict=True))
    )
    return Fusion(pairs[[*PAIR, "sites", "listed", "control"]].assign(**columns), site_rows, priors, bias)


def _learn_bias(tallies: Tallies, usable: Flags, control: Flags) -> Bias:
    """Each band with controls enough has its own null, as bias tends to cluster around the first dose."""
    weight = np.ones(len(tallies))
    usual, controls = learn_null(Estimate.within(tallies, USUAL_WINDOW, weight), usable, control)
    nulls = np.zeros((len(BANDS), 2))
    for band in np.flatnonzero(FIRST_DAY >= 0):
        own, own_controls = learn_null(
            Estimate.within(tallies, np.arange(len(BANDS)) == band, weight), usable, control
        )
        nulls[band] = own if own_controls >= LEAST_CONTROLS else usual
    return Bias(nulls[:, 0], nulls[:, 1], controls)


def _read(network: Network, bias: Bias, risk_days: int) -> tuple[Readings, Flags]:
    """What the records say, and each pair's window."""
    size, shapes = len(network.pairs), band_shapes(risk_days)
    counts = [site.biased(np.exp(np.maximum(bias.mean, 0))) for site in network.counts]
    pooled, tallies = Pooled(counts, size, shapes), summed_tallies(counts, size)
    trust, share = (network.pairs[name].to_numpy() for name in ("first_day_trust", "own_share"))
    chances = np.array([share * trust, share * (1 - trust), 1 - share])

    def weigh(allowed: Flags) -> tuple[Floats, Flags]:
        log_factor, shape = pooled.weigh(allowed)
        window = shapes.weights[shape] >= WINDOW_LEVEL
        estimate = Estimate.within(tallies, window, np.ones(size))
        sd = np.hypot(bias.within(tallies, window)[1], CONFOUNDED_BIAS_SD * explained_share(tallies, window))
        against_bias = allow_for_bias(log_factor, estimate.log_ratio, estimate.standard_error, sd)
        return np.minimum(against_bias, log_factor - pooled.log_quirks), window

    for round_ in range(SHAPE_ROUNDS + 1):
        (whole, whole_window), (later, later_window) = map(weigh, (shapes.prior > 0, ~shapes.uses_first_day))
        readings = Readings(chances, np.array([whole, later, np.zeros(size)]))
        log_factor = readings.log_bayes_factor()
        if round_ < SHAPE_ROUNDS:
            pooled.learn_prior(expit(log_factor + logit(USUAL_PRIOR)) * ~network.pairs["remedy"].to_numpy())
    own_window = np.where(trust[:, None] >= 0.5, whole_window, later_window)
    return readings, np.where(log_factor[:, None] > OWN_WINDOW_LOG_FACTOR, own_window, USUAL_WINDOW)


def _reasons_to_withhold(
    pairs: pd.DataFrame, tallies: Tallies, estimate: Estimate, window: Flags
) -> np.ndarray:
    spans = (FIRST_DAY[:, None] < 0) & (LAST_DAY[:, None] >= BEFORE_EDGES)
    before = tallies.weighted(0) @ spans, tallies.expected @ spans
    failures = {
        diagnostics.REMEDY: pairs["remedy"].to_numpy(),
        diagnostics.UNORDERED: pairs["sites"].to_numpy() == 0,
        diagnostics.PRECEDES: diagnostics.precedes(*before, estimate, (window * LAST_DAY).max(axis=1)),
        diagnostics.TOO_FEW: np.maximum(estimate.observed, estimate.expected) < LEAST_EPISODES,
        diagnostics.NO_COMPARISON: tallies.episodes_of_patients - estimate.expected
        < diagnostics.LEAST_EXPECTED_OUTSIDE,
    }
    return np.select(list(failures.values()), list(failures), "")


def _calibrated(log_ratios: Floats, mean: Floats, sd: Floats) -> Floats:
    """Ratios with the bias taken off, and each arm of the interval lengthened by its spread."""
    centre, lower, upper = log_ratios
    below, above = (np.hypot(end - centre, Z_95 * sd) for end in (lower, upper))
    return np.exp(np.array([centre, centre - below, centre + above]) - mean)


def _described(window: Flags) -> list[str]:
    distinct, place = np.unique(window, axis=0, return_inverse=True)
    words = []
    for bands in distinct:
        first, last = FIRST_DAY[bands].min(), LAST_DAY[bands].max()
        late = FIRST_DAY_OFF[bands & (LAST_DAY.max() == LAST_DAY)]
        if late.size:
            ending = " while taken" if late.max() == 0 else " once stopped" if late.min() > 0 else ""
            words.append(f"from day {first}{ending}")
        else:
            words.append(f"day {first}" if first == last else f"days {first} to {last}")
    return [words[each] for each in place.ravel()]
