"""Survival curves without covariates."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from analytics.data import require_among
from analytics.data.patients import PatientKey, patient_ids
from analytics.survival.curve_fitters import fit_kaplan_meier, fit_left_censored, fit_nelson_aalen
from analytics.survival.curve_rows import CurveRows

if TYPE_CHECKING:
    from anndata import AnnData


def _curve_function(
    name: str, default_label: str, estimate: str, **by_censoring: Callable[..., Any]
) -> Callable[..., Any]:
    def fit(
        adata: AnnData,
        duration_col: str,
        event_col: str | None = None,
        *,
        groupby: str | None = None,
        uns_key: str = name,
        timeline: Any = None,
        entry: Any = None,
        label: str | None = None,
        alpha: float | None = None,
        ci_labels: list[str] | None = None,
        weights: Any = None,
        fit_options: dict[str, Any] | None = None,
        censoring: str = "right",
        layer: str | None = None,
        missing: str = "raise",
        patient_key: PatientKey = None,
    ) -> Any:
        require_among("censoring", censoring, by_censoring)
        rows = CurveRows(adata, duration_col, event_col, weights, entry, layer, missing, patient_key, groupby)
        ids, fitters = patient_ids(adata, patient_key), {}
        for group, members in (rows.groups() if groupby else {label or default_label: slice(None)}).items():
            fitter = by_censoring[censoring](
                rows.lives[members], group, 0.05 if alpha is None else alpha, timeline, ci_labels
            )
            fitter.grouped_by, fitter.duration_col = groupby, duration_col
            fitter.patient_ids = None if ids is None else ids.to_numpy()[rows.is_kept][members]
            fitters[group] = fitter
        rows.record(name)
        if not groupby:
            adata.uns[uns_key] = fitter.event_table
            return fitter
        tables = {group: each.event_table for group, each in fitters.items()}
        adata.uns[uns_key] = pd.concat(tables, names=["group"]).reset_index()
        return fitters

    fit.__name__ = fit.__qualname__ = name
    fit.__doc__ = f"""The {estimate} at each time, as a lifelines fitter; by `groupby`, a dict of them.

    `entry` and `weights` are columns or arrays. A fitter's `.table` has the counts, curve and interval.
    `fit_options` is accepted and has nothing to set. Writes the event table to `uns[uns_key]`.
    """
    return fit


kaplan_meier = _curve_function(
    "kaplan_meier",
    "KM_estimate",
    "share still without the event",
    right=fit_kaplan_meier,
    left=fit_left_censored,
)
nelson_aalen = _curve_function("nelson_aalen", "NA_estimate", "cumulative hazard", right=fit_nelson_aalen)


def weibull(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    uns_key: str = "weibull",
    timeline: Any = None,
    entry: Any = None,
    label: str | None = None,
    alpha: float | None = None,
    ci_labels: list[str] | None = None,
    weights: Any = None,
    fit_options: dict[str, Any] | None = None,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> Any:
    """A Weibull survival curve, as a lifelines fitter. Writes its scale and shape to `uns[uns_key]`."""
    from analytics.survival.aft_fitters import WeibullFitter
    from analytics.survival.regression_rows import require_events, without_zero_times

    rows = CurveRows(adata, duration_col, event_col, weights, entry, layer, missing, patient_key)
    require_events(rows.lives, event_col)
    lives = without_zero_times(rows.lives, duration_col)
    fitter = WeibullFitter()
    fitter.patients = lives.patients
    fitter.fit(
        lives.time, lives.event, timeline, label, alpha, ci_labels, entry=lives.entry, weights=lives.weight
    )
    adata.uns[uns_key] = fitter.summary
    rows.record("weibull")
    return fitter
