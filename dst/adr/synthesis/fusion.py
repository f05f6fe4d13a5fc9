"""From the sites' pooled records to signals. The prior and the leaflet enter here, and so only once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from dst.adr.arrays import Flags, Floats
from dst.adr.causes.same_day import CODING_DELAY_DAYS
from dst.adr.causes.search import LEAST_EPISODES
from dst.adr.causes.tallies import Tallies
from dst.adr.causes.windows import BEFORE_EDGES
from dst.adr.evidence import Opinions, combine
from dst.adr.signals import diagnostics
from dst.adr.signals.calibration import Z_95
from dst.adr.signals.priors import Priors, apply_diagnostics
from dst.adr.signals.selection import choose_signals
from dst.adr.synthesis.bands import FIRST_DAY, FIRST_DAY_OFF, LAST_DAY
from dst.adr.synthesis.pooling import summed_tallies
from dst.adr.synthesis.ratios import estimate_ratios
from dst.adr.synthesis.sites import PAIR, Network
from dst.adr.synthesis.weighing import Bias, estimate_in, read_records

INSEPARABLE = "Most sites cannot tell this drug from another cause."
COMPANION = "A drug that is often started with this one could account for the excess."
_RATIO_COLUMNS = ("rate_ratio", "rate_ratio_lower", "rate_ratio_upper")


class Fusion(NamedTuple):
    signals: pd.DataFrame
    """A row for each pair."""
    by_site: pd.DataFrame
    """A row for each pair and each `site`, by number, that counted it."""
    priors: Priors
    bias: Bias


@threadpool_limits.wrap(limits=1, user_api="blas")
def fuse(network: Network, risk_days: int, false_discovery_rate: float) -> Fusion:
    pairs, knowledge = network.pairs, network.knowledge
    is_remedy, contested = pairs["remedy"].to_numpy(), pairs["inseparable"].to_numpy()
    tallies = summed_tallies(network.counts, len(pairs))
    bias = Bias.learn(tallies, ~is_remedy, knowledge.control)
    readings, window, is_adding, is_companions = read_records(network, bias, risk_days)

    withheld = _reasons_to_withhold(pairs, tallies, window)
    passed = withheld == ""
    priors, log_factor = apply_diagnostics(readings, withheld, knowledge)
    sources = priors.sources(log_factor, knowledge, contested)
    verdict = combine(sources.records, Opinions.none(), sources.leaflet, sources.probability)
    # Without controls, intervals reflect chance alone.
    unbiased = [site.biased(np.exp(bias.mean * bias.calibrated)) for site in network.counts]
    ratios = estimate_ratios(unbiased, window, is_adding)
    sd = bias.sd_within(tallies, window) * bias.calibrated
    pooled, by_site = (
        np.where(passed, _widened(each, sd), np.nan) for each in (ratios.pooled, ratios.by_site)
    )
    for _, lower, _ in (pooled, by_site):
        lower[..., contested] = np.minimum(lower[..., contested], 1)
    columns = {
        **dict(zip(_RATIO_COLUMNS, pooled, strict=True)),
        **verdict._asdict(),
        "log_bayes_factor": log_factor,
        "is_signal": choose_signals(
            verdict.probability, log_factor, passed & ~contested, false_discovery_rate
        ),
        "status": np.where(passed, "calibrated" if bias.calibrated else "uncalibrated", "withheld"),
        "reason": np.select([~passed, contested, is_companions], [withheld, INSEPARABLE, COMPANION], ""),
        "window": _described(window),
        "on_calm_days": is_adding,
        "tau": np.where(passed, ratios.tau, np.nan),
        "i_squared": np.where(passed, ratios.i_squared, np.nan),
        "site_conflict": np.where(passed, ratios.conflict, np.nan),
    }
    site, row = np.nonzero(~np.isnan(by_site[0]))
    site_rows = pairs.loc[row, PAIR].assign(
        site=site, **dict(zip(_RATIO_COLUMNS, by_site[:, site, row], strict=True))
    )
    return Fusion(pairs[[*PAIR, "sites", "listed", "control"]].assign(**columns), site_rows, priors, bias)


def _reasons_to_withhold(pairs: pd.DataFrame, tallies: Tallies, window: Flags) -> np.ndarray:
    estimate = estimate_in(tallies, window)
    outside = tallies.episodes_of_patients - estimate.expected
    spans = (FIRST_DAY[:, None] < 0) & (LAST_DAY[:, None] >= BEFORE_EDGES)
    before = tallies.weighted(0) @ spans, tallies.expected @ spans
    last_day = (window * LAST_DAY).max(axis=1)
    # Against no excess after the dose, any clear one before it counts.
    is_under_way = diagnostics.precedes(*before, estimate._replace(log_ratio=np.zeros(len(pairs))), last_day)
    failures = {
        diagnostics.REMEDY: pairs["remedy"].to_numpy(),
        diagnostics.UNORDERED: pairs["sites"].to_numpy() == 0,
        diagnostics.PRECEDES: diagnostics.precedes(*before, estimate, last_day),
        diagnostics.BEGINS_BEFORE: is_under_way & (last_day <= CODING_DELAY_DAYS),
        diagnostics.TOO_FEW: np.maximum(estimate.observed, estimate.expected) < LEAST_EPISODES,
        diagnostics.NO_COMPARISON: outside < diagnostics.LEAST_EXPECTED_OUTSIDE,
    }
    return np.select(list(failures.values()), list(failures), "")


def _widened(log_ratios: Floats, sd: Floats) -> Floats:
    """Ratios, with each arm of the interval lengthened by the spread of the bias."""
    centre, lower, upper = log_ratios
    below, above = (np.hypot(end - centre, Z_95 * sd) for end in (lower, upper))
    return np.exp([centre, centre - below, centre + above])


def _described(window: Flags) -> list[str]:
    distinct, place = np.unique(window, axis=0, return_inverse=True)
    words = []
    for bands in distinct:
        first, last = FIRST_DAY[bands].min(), LAST_DAY[bands].max()
        late = FIRST_DAY_OFF[bands & (LAST_DAY.max() == LAST_DAY)]
        if late.size:
            is_off = FIRST_DAY_OFF[bands].min() > 0
            ending = " while taken" if late.max() == 0 else " once stopped" if is_off else ""
            words.append(f"from day {first}{ending}")
        else:
            words.append(f"day {first}" if first == last else f"days {first} to {last}")
    return [words[each] for each in place.ravel()]
