"""Matching on the log odds of treatment."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np
from scipy.special import logit

from analytics.causal.estimators import TARGETS, Effect
from analytics.causal.sample import Sample
from analytics.causal.working_models import WorkingModel, propensities, residuals
from analytics.data import require_among
from omop_adapter.errors import InputError


def matching(
    sample: Sample, model: WorkingModel, k: int, caliper: float | None, replacement: bool, target: str
) -> Effect:
    """Each treated row, and for "ate" each untreated one too, against its nearest of the other arm."""
    require_among("target", target, TARGETS)
    if k < 1 or (caliper is not None and caliper <= 0):
        raise InputError("k must be at least 1, and caliper positive or None.")
    scores = propensities(sample, model)
    # Rounded, so that rows with equal covariates tie whatever their place in memory.
    position = logit(scores).round(9)
    reach = np.inf if caliper is None else caliper * position.std()
    is_matched, used = np.zeros(len(sample), bool), np.zeros(len(sample))
    arms = [np.flatnonzero(sample.treatment == arm) for arm in (1, 0)]
    directions = [arms, arms[::-1]] if target == "ate" else [arms]
    for seekers, pool in directions:
        random = np.random.default_rng(model.seed)
        seekers, pool = random.permutation(seekers), random.permutation(pool)
        pool = pool[np.argsort(position[pool], kind="stable")]
        match = _with_replacement if replacement else _without_replacement
        is_matched[seekers], used[pool] = match(position[seekers], position[pool], k, reach)

    matched = int(is_matched.sum())
    if not matched:
        return Effect(np.nan, {})
    weights, sign = is_matched + used, 2 * sample.treatment - 1
    value = (sign * weights) @ sample.outcome / matched
    sought = sum(len(seekers) for seekers, _ in directions)
    details = {
        "propensity_scores": scores,
        "weights": weights,
        "matches": {"n_matched_pairs": matched, "n_dropped": sought - matched, "caliper_distance": reach},
    }
    return Effect(value, details, sign * weights * _noise(sample, position, weights > 0) / matched)


def _with_replacement(
    seekers: np.ndarray, pool: np.ndarray, k: int, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Who found a match, and how much each of the sorted pool is used. Equally near rows share alike."""
    k = min(k, len(pool))
    padded = np.concatenate([np.full(k, -np.inf), pool, np.full(k, np.inf)])
    nearby = padded[np.searchsorted(pool, seekers)[:, None] + np.arange(2 * k)]
    radius = np.minimum(np.sort(np.abs(nearby - seekers[:, None]))[:, k - 1], reach) + 1e-11
    first, stop = (
        np.searchsorted(pool, seekers - radius),
        np.searchsorted(pool, seekers + radius, side="right"),
    )
    found = stop > first
    share = found / np.maximum(stop - first, 1)
    changes = np.bincount(first, share, len(pool) + 1) - np.bincount(stop, share, len(pool) + 1)
    return found, changes.cumsum()[:-1].round(12)


def _without_replacement(
    seekers: np.ndarray, pool: np.ndarray, k: int, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """As above, greedily. Everyone seeks a first match before anyone seeks a second."""
    free, places = pool.tolist(), list(range(len(pool)))
    owners = np.full(len(pool), -1)
    for seeker, wanted in list(enumerate(seekers.tolist())) * k:
        if not free:
            break
        at = bisect_left(free, wanted)
        if at == len(free) or (at and wanted - free[at - 1] <= free[at] - wanted):
            at -= 1
        if abs(free[at] - wanted) <= reach:
            del free[at]
            owners[places.pop(at)] = seeker
    counts = np.bincount(owners[owners >= 0], minlength=len(seekers))
    return counts > 0, (owners >= 0) / np.maximum(counts[owners], 1)


def _noise(sample: Sample, position: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Outcomes less what the score and treatment explain. Weighted, they give the variance of a match.

    Resampling rows does not (Abadie and Imbens 2008). The trend is a cubic in the score's rank.
    """
    rank = np.searchsorted(np.sort(position[is_used]), position[is_used]) / is_used.sum() - 0.5
    noise = np.zeros(len(sample))
    features = np.column_stack([sample.treatment[is_used], rank, rank**2, rank**3])
    inflation = np.sqrt(len(rank) / (len(rank) - 5)) if len(rank) > 5 else np.nan
    noise[is_used] = residuals(features, sample.outcome[is_used]) * inflation
    return noise
