"""Tests of each group against the other rows, for many features at once, from their contrasts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from analytics.comparison.contrasts import Contrast, discount_if_rare

# The exponent of each statistic in Cressie and Read's family.
DIVERGENCES = {
    "g-test": 0.0,
    "chi-square": 1.0,
    "freeman-tukey": -0.5,
    "mod-log-likelihood": -1.0,
    "neyman": -2.0,
    "cressie-read": 2 / 3,
}


@dataclass(frozen=True)
class Test:
    statistic: np.ndarray
    p: np.ndarray
    # A signed normal deviate, which orders features where p is too small for a float.
    z: np.ndarray
    # The size of the effect, if it is not the standardised difference of the values.
    effect: np.ndarray | None = None


def welch(found: Contrast, overestimate: bool = False) -> Test:
    """Welch's t. To `overestimate` the variance is to take the rest to be as few as the group.

    A side with only a few values other than zero cannot show its own variance: 20 rows without a rare
    diagnosis would differ beyond doubt from the rest. Student's pooled variance is then used if it is larger.
    """
    group, rest = found.group, found.rest
    rest_count = group.count if overestimate else rest.count
    own, other = group.variance / group.count, rest.variance / rest_count
    pooled = (
        (group.deviance + rest.deviance) / (group.count + rest.count - 2) * (1 / group.count + 1 / rest_count)
    )
    variance = np.where(group.is_thin | rest.is_thin, np.maximum(own + other, pooled), own + other)
    t = found.difference / np.sqrt(variance * found.design_effect)
    freedom = (own + other) ** 2 / (
        own**2 / (group.patients - 1) + other**2 / (np.minimum(rest.patients, rest_count) - 1)
    )
    freedom = np.where(own + other > 0, freedom, 1)
    p = 2 * special.stdtr(freedom, -np.abs(t))
    # Wallace's approximation, for where p underflows.
    z = np.where(p > 0, -special.ndtri(p / 2), np.sqrt(freedom * np.log1p(t**2 / freedom)))
    return Test(t, p, np.sign(t) * z)


def rank_sum(ranks: Contrast, tie_correct: bool) -> Test:
    """Wilcoxon's rank-sum test by the normal approximation, from the contrast of `ranked` values."""
    group, rest = ranks.group, ranks.rest
    total = group.count + rest.count
    balance = group.count * rest.count / total
    deviance = group.deviance + rest.deviance + balance * ranks.difference**2
    variance = total * (total + 1) / 12
    if tie_correct:
        events, counts = np.array([group.events, rest.events]), np.array([group.count, rest.count])
        variance = deviance / (total - 1) / discount_if_rare(events, counts)
    z = ranks.difference * np.sqrt(balance / (variance * ranks.design_effect))
    return Test(z, 2 * special.ndtr(-np.abs(z)), z, ranks.standardized_difference)


def independence(table: np.ndarray, design_effect: np.ndarray, exponent: float) -> Test:
    """Test tables of sides by levels by anything further, with Yates's correction where they are 2 by 2.

    The statistic is divided by the design effect, which is Rao and Scott's first-order correction.
    """
    by_level = table.sum(axis=0)
    expected = table.sum(axis=1, keepdims=True) * by_level / by_level.sum(axis=0)
    freedom = (by_level > 0).sum(axis=0) - 1
    table = table + (expected - table).clip(-0.5, 0.5) * (freedom == 1)
    if exponent == 0:
        terms = 2 * special.xlogy(table, table / expected)
    elif exponent == -1:
        terms = 2 * special.xlogy(expected, expected / table)
    else:
        terms = 2 * (table ** (exponent + 1) / expected**exponent - table) / (exponent * (exponent + 1))
    statistic = np.where(expected > 0, terms, 0).sum(axis=(0, 1)).clip(0) / design_effect
    # An empty cell makes Neyman's and the modified statistic infinite, which is no evidence.
    statistic = np.where((freedom > 0) & np.isfinite(statistic), statistic, np.nan)
    p = special.chdtrc(freedom, statistic)
    return Test(statistic, p, np.where(p > 0, -special.ndtri(p / 2), np.sqrt(statistic - freedom + 1)))


def adjusted(p: np.ndarray, method: str) -> np.ndarray:
    """Bonferroni's or Benjamini and Hochberg's correction. NaN is no test, and does not count."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    scaled = p[order] * len(order)
    if method == "benjamini-hochberg":
        scaled = np.minimum.accumulate((scaled / np.arange(1, len(order) + 1))[::-1])[::-1]
    corrected = np.full(len(p), np.nan)
    corrected[order] = scaled.clip(max=1)
    return corrected


def kruskal_wallis(ranks: Contrast) -> np.ndarray:
    """Each feature's p. With ties, H is the share of the ranks' variance between groups, times N - 1."""
    count, mean = ranks.group.count, np.nan_to_num(ranks.group.mean)
    total, freedom = count.sum(axis=0), (count > 0).sum(axis=0) - 1
    between = (count * np.square(mean - (count * mean).sum(axis=0) / total)).sum(axis=0)
    statistic = (total - 1) * between / (between + ranks.group.deviance.sum(axis=0))
    statistic *= discount_if_rare(ranks.group.events, count)
    return np.where(freedom > 0, special.chdtrc(freedom, statistic / ranks.overall_design_effect), np.nan)
