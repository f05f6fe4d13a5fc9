"""Survival curves and the log-rank test, from counts per distinct time.

The counts may come from `count_times` or from a database. Their columns are `time`, `events` and `censored`,
and optionally `entered`, for those who come under observation just after that time.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from analytics.data import require_among
from analytics.data.checks import require_alpha
from analytics.modelling.thin_evidence import rare_event_discount
from omop_adapter.errors import InputError

WEIGHTINGS = (None, "wilcoxon", "tarone-ware", "peto")


class ChiSquare(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float

    @classmethod
    def of(cls, statistic: float, freedom: int) -> ChiSquare:
        return cls(statistic, freedom, float(special.chdtrc(freedom, statistic)) if freedom else 1.0)


def chi_square(score: np.ndarray, covariance: np.ndarray) -> ChiSquare:
    """The test that a normal vector has mean zero. With no variance there is no evidence, and p is 1."""
    rank = int(np.linalg.matrix_rank(covariance, rtol=1e-10, hermitian=True))
    statistic = float(score @ np.linalg.pinv(covariance, rtol=1e-10, hermitian=True) @ score)
    return ChiSquare.of(statistic, rank)


def count_times(
    time: np.ndarray, event: np.ndarray, weight: np.ndarray, entry: np.ndarray | None = None
) -> pd.DataFrame:
    """The counts for rows with these times, event flags, weights and times of entry."""
    at, times = pd.factorize(time if entry is None else np.concatenate([time, entry]), sort=True)
    exits, entries = at[: len(time)], at[len(time) :]
    counts = {
        "time": times,
        "events": np.bincount(exits, weight * event, len(times)),
        "censored": np.bincount(exits, weight * ~event, len(times)),
    }
    if entry is not None:
        counts["entered"] = np.bincount(entries, weight, len(times))
    return pd.DataFrame(counts)


def risk_table(counts: pd.DataFrame, times: np.ndarray | None = None) -> pd.DataFrame:
    """The counts by `time`, with the number `at_risk` at each. `times` is sorted and has the counts' own."""
    columns = {
        name: counts[name].to_numpy(float) if name in counts else np.zeros(len(counts))
        for name in ("time", "events", "censored", "entered")
    }
    if counts.empty or not all((np.isfinite(each) & (each >= 0)).all() for each in columns.values()):
        raise InputError("Survival needs at least one row, and no time or count that is missing or negative.")
    own_times = columns.pop("time")
    times = np.unique(own_times) if times is None else times
    at = np.searchsorted(times, own_times)
    table = {name: np.bincount(at, each, len(times)) for name, each in columns.items()}
    net_leaving = table["events"] + table["censored"] - table["entered"]
    at_risk = np.maximum(net_leaving[::-1].cumsum()[::-1], table["events"])
    return pd.DataFrame({**table, "at_risk": at_risk}, pd.Index(times, name="time"))


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """The quotient, or zero where nobody is left to divide by."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(denominator)), where=denominator > 1e-9)


def survival_from_counts(
    counts: pd.DataFrame,
    *,
    alpha: float = 0.05,
    log_variance: np.ndarray | None = None,
    copies: np.ndarray | float = 1,
) -> pd.DataFrame:
    """The Kaplan-Meier curve: `risk_table` with `survival`, `ci_lower` and `ci_upper`.

    The interval is on the log-log scale. It rests on Greenwood's variance of log survival, which takes rows
    to be independent, unless another `log_variance` is given for each time. With no event at all it is exact,
    and so many `copies` of those at risk count as one.
    """
    table = risk_table(counts)
    events, at_risk = table["events"].to_numpy(), table["at_risk"].to_numpy()
    survival = np.cumprod(1 - ratio(events, at_risk))
    if log_variance is None:
        log_variance = greenwood_variance(table)
    hazard = -np.log(np.where(survival > 0, survival, 1))
    spread = _log_spread(hazard, log_variance, alpha)
    lower = survival**spread if events.any() else np.exp(-_unseen_hazard(at_risk / copies, alpha))
    return table.assign(survival=survival, ci_lower=lower, ci_upper=survival ** (1 / spread))


def greenwood_variance(table: pd.DataFrame) -> np.ndarray:
    """The variance of log survival at each time of a `risk_table`, if rows are independent."""
    events, at_risk = table["events"].to_numpy(), table["at_risk"].to_numpy()
    return np.cumsum(ratio(events, at_risk * (at_risk - events)))


def _unseen_hazard(at_risk: np.ndarray, alpha: float) -> np.ndarray:
    """The most cumulative hazard that could have spared everyone at risk (Clopper and Pearson's bound)."""
    return np.maximum.accumulate(ratio(-np.log(alpha / 2), at_risk))


def hazard_from_counts(
    counts: pd.DataFrame,
    *,
    alpha: float = 0.05,
    variance: np.ndarray | None = None,
    copies: np.ndarray | float = 1,
) -> pd.DataFrame:
    """The Nelson-Aalen curve: `risk_table` with `cumulative_hazard`, `ci_lower` and `ci_upper`.

    Whole numbers of tied events count as happening one after another (Fleming and Harrington).
    """
    table = risk_table(counts)
    events, at_risk = table["events"].to_numpy(), table["at_risk"].to_numpy()
    steps, variances = ratio(events, at_risk), ratio(events, at_risk**2)
    if is_whole(table):
        tied = events > 1
        before, after = at_risk[tied] + 1, (at_risk - events)[tied] + 1
        steps[tied] = special.digamma(before) - special.digamma(after)
        variances[tied] = special.polygamma(1, after) - special.polygamma(1, before)
    hazard = steps.cumsum()
    spread = _log_spread(hazard, variances.cumsum() if variance is None else variance, alpha)
    upper = hazard * spread if events.any() else _unseen_hazard(at_risk / copies, alpha)
    return table.assign(cumulative_hazard=hazard, ci_lower=hazard / spread, ci_upper=upper)


def is_whole(table: pd.DataFrame) -> bool:
    """Whether a `risk_table` counts rows, and not fractions of them."""
    return not (table[["events", "at_risk"]].to_numpy() % 1).any()


def _log_spread(hazard: np.ndarray, variance: np.ndarray, alpha: float) -> np.ndarray:
    return np.exp(normal_quantile(alpha) * ratio(np.sqrt(variance), hazard))


def normal_quantile(alpha: float) -> float:
    """How many standard errors an interval reaches either way."""
    require_alpha(alpha)
    return float(special.ndtri(1 - alpha / 2))


def median_survival(curve: pd.DataFrame) -> float:
    """The first time at which `survival_from_counts` is at or under a half; infinite if it never is."""
    reached = curve.index[curve["survival"].round(12) <= 0.5]
    return float(reached[0]) if len(reached) else np.inf


class GroupedRisk:
    """The events and numbers at risk of several groups, as times by groups, and the weight of each time."""

    def __init__(self, counts: Mapping[Any, pd.DataFrame], weightings: str | None, until: float) -> None:
        require_among("weightings", weightings, WEIGHTINGS)
        if len(counts) < 2:
            raise InputError("A log-rank test needs at least two groups.")
        self.times = np.unique(np.concatenate([each["time"].to_numpy(float) for each in counts.values()]))
        tables = [risk_table(each, self.times) for each in counts.values()]
        events, at_risk = (np.column_stack([each[key] for each in tables]) for key in ("events", "at_risk"))
        self.events, self.at_risk = events.sum(axis=1), at_risk.sum(axis=1)
        self.shares = at_risk * ratio(1, self.at_risk)[:, None]
        is_tested, expected = self.times <= until, self.shares * self.events[:, None]
        self.weight = self._weight(weightings) * is_tested
        self.score = self.weight @ (events - expected)
        self._discount = float(rare_event_discount(is_tested @ events, is_tested @ expected))

    def test(self, covariance: np.ndarray) -> ChiSquare:
        """The log-rank test, if the groups' scores have this covariance."""
        return chi_square(self.score[1:] * np.sqrt(self._discount), covariance[1:, 1:])

    def _weight(self, weightings: str | None) -> np.ndarray:
        if weightings == "peto":
            return np.cumprod(1 - self.events / (self.at_risk + 1))
        return self.at_risk ** {None: 0, "tarone-ware": 0.5, "wilcoxon": 1}[weightings]


def logrank_from_counts(
    counts: Mapping[Any, pd.DataFrame], *, weightings: str | None = None, until: float = np.inf
) -> ChiSquare:
    """The test that groups of independent rows, each with its counts, have the same survival."""
    risk = GroupedRisk(counts, weightings, until)
    spread = risk.weight**2 * risk.events * ratio(risk.at_risk - risk.events, risk.at_risk - 1)
    covariance = np.diag(spread @ risk.shares) - (risk.shares.T * spread) @ risk.shares
    return risk.test(covariance)
