"""lifelines' Kaplan-Meier and Nelson-Aalen objects, filled from counts."""

from __future__ import annotations

from typing import Any

import lifelines
import numpy as np
import pandas as pd
from lifelines.utils import CensoringType

from analytics.survival.clustered import copies_at_risk, curve_variance
from analytics.survival.counts import (
    hazard_from_counts,
    is_whole,
    median_survival,
    ratio,
    risk_table,
    survival_from_counts,
)
from analytics.survival.lifetimes import Lifetimes
from omop_adapter.errors import InputError


def fit_kaplan_meier(lives: Lifetimes, label: str, alpha: float, timeline: Any, ci_labels: Any) -> Any:
    counts, variance = lives.counts(), None
    if lives.needs_robust_errors:
        risk = risk_table(counts)
        variance = curve_variance(lives, risk, ratio(1, (risk["at_risk"] - risk["events"]).to_numpy()))
    table = survival_from_counts(counts, alpha=alpha, log_variance=variance, copies=copies_at_risk(lives))
    fitter = lifelines.KaplanMeierFitter(alpha=alpha, label=label)
    _fill(fitter, "survival_function_", lives, table, timeline, ci_labels)
    fitter.cumulative_density_ = 1 - fitter.survival_function_
    bounds = fitter.confidence_interval_
    fitter.confidence_interval_cumulative_density_ = (1 - bounds.iloc[:, ::-1]).set_axis(
        bounds.columns, axis=1
    )
    fitter._median = median_survival(table)
    return fitter


def fit_left_censored(lives: Lifetimes, label: str, alpha: float, timeline: Any, ci_labels: Any) -> Any:
    if lives.needs_robust_errors:
        raise InputError("Left censoring needs one row per patient and whole weights, or patient_key=False.")
    return lifelines.KaplanMeierFitter(alpha=alpha).fit_left_censoring(
        lives.time, lives.event, timeline, lives.entry, label, ci_labels=ci_labels, weights=lives.weight
    )


def fit_nelson_aalen(lives: Lifetimes, label: str, alpha: float, timeline: Any, ci_labels: Any) -> Any:
    counts, variance = lives.counts(), None
    if lives.needs_robust_errors:
        risk = risk_table(counts)
        gone_before = (risk["events"] - 1).clip(lower=0) * is_whole(risk)
        variance = curve_variance(lives, risk, ratio(1, (risk["at_risk"] - gone_before).to_numpy()))
    table = hazard_from_counts(counts, alpha=alpha, variance=variance, copies=copies_at_risk(lives))
    fitter = lifelines.NelsonAalenFitter(alpha=alpha, label=label)
    _fill(fitter, "cumulative_hazard_", lives, table, timeline, ci_labels)
    return fitter


def _fill(
    fitter: Any, estimate: str, lives: Lifetimes, table: pd.DataFrame, timeline: Any, ci_labels: Any
) -> None:
    CensoringType.set_censoring_type(fitter, CensoringType.RIGHT)
    fitter.table, fitter.event_table = table, _event_table(table, lives.entry is not None)
    fitter.durations, fitter.event_observed = lives.time, lives.event.astype(int)
    fitter.weights, fitter.entry = lives.weight, lives.entry
    fitter.timeline = (
        fitter.event_table.index.to_numpy() if timeline is None else np.sort(timeline).astype(float)
    )

    start = float(estimate == "survival_function_")
    steps = np.vstack([np.full(3, start), table.iloc[:, -3:].to_numpy()])
    values = steps[np.searchsorted(table.index, fitter.timeline, side="right")]
    times = pd.Index(fitter.timeline, name="timeline")
    bounds = ci_labels or [f"{fitter.label}_{side}_{1 - fitter.alpha:g}" for side in ("lower", "upper")]
    fitter.confidence_interval_ = pd.DataFrame(values[:, 1:], times, bounds)
    setattr(fitter, estimate, pd.DataFrame(values[:, 0], times, [fitter.label]))
    setattr(fitter, f"confidence_interval_{estimate}", fitter.confidence_interval_)
    fitter._estimation_method = fitter._estimate_name = estimate


def _event_table(table: pd.DataFrame, has_entries: bool) -> pd.DataFrame:
    """lifelines' layout, in which everyone without a time of entry enters at 0."""
    times, counts = table.index.to_numpy(), table[["events", "censored", "entered"]].to_numpy(copy=True)
    if not has_entries:
        if times[0] > 0:
            times, counts = np.append(0.0, times), np.vstack([np.zeros(3), counts])
        counts[0, 2] = counts[:, :2].sum()
    observed, censored, entrance = counts.T
    removed = observed + censored
    columns = {"removed": removed, "observed": observed, "censored": censored, "entrance": entrance}
    at_risk = np.cumsum(entrance - removed) + removed
    return pd.DataFrame({**columns, "at_risk": at_risk}, pd.Index(times, name="event_at"))
