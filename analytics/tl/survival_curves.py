"""Survival curves without covariates, and their comparison."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from lifelines.statistics import StatisticalResult
from lifelines.utils import CensoringType

from analytics.data import record_step, require_among
from analytics.data.patients import PatientKey, patient_ids
from analytics.modelling.rows import Rows, group_labels, model_rows
from analytics.survival.clustered import robust_logrank
from analytics.survival.counts import logrank_from_counts
from analytics.survival.curve_fitters import fit_kaplan_meier, fit_nelson_aalen
from analytics.survival.lifetimes import Lifetimes
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_GROUPS = 200


def kaplan_meier(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    groupby: str | None = None,
    uns_key: str = "kaplan_meier",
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
    """The share still without the event at each time, as a lifelines fitter; by `groupby`, a dict of them.

    `entry` and `weights` are columns or arrays. A fitter's `.table` has the counts, curve and interval.
    `fit_options` is accepted and has nothing to set. Writes the event table to `uns[uns_key]`.
    """
    require_among("censoring", censoring, ("right", "left"))
    rows, lives = _lifetimes(
        adata, duration_col, event_col, weights, entry, groupby, layer, missing, patient_key
    )
    method = fit_kaplan_meier if censoring == "right" else _fit_left_censored

    def fit(part: Lifetimes, name: str | None) -> Any:
        return method(part, name or "KM_estimate", 0.05 if alpha is None else alpha, timeline, ci_labels)

    fitted = _fit_groups(adata, rows, lives, fit, groupby, label, uns_key, patient_key)
    _record(adata, "kaplan_meier", duration_col, event_col, rows, groupby=groupby, patient_key=patient_key)
    return fitted


def nelson_aalen(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    groupby: str | None = None,
    uns_key: str = "nelson_aalen",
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
    """As `kaplan_meier`, for the cumulative hazard. Writes the event table to `uns[uns_key]`."""
    require_among("censoring", censoring, ("right",))
    rows, lives = _lifetimes(
        adata, duration_col, event_col, weights, entry, groupby, layer, missing, patient_key
    )

    def fit(part: Lifetimes, name: str | None) -> Any:
        return fit_nelson_aalen(
            part, name or "NA_estimate", 0.05 if alpha is None else alpha, timeline, ci_labels
        )

    fitted = _fit_groups(adata, rows, lives, fit, groupby, label, uns_key, patient_key)
    _record(adata, "nelson_aalen", duration_col, event_col, rows, groupby=groupby, patient_key=patient_key)
    return fitted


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

    rows, lives = _lifetimes(
        adata, duration_col, event_col, weights, entry, None, layer, missing, patient_key
    )
    require_events(lives, event_col)
    lives = without_zero_times(lives, duration_col)
    fitter = WeibullFitter()
    fitter.patients = lives.patients
    fitter.fit(
        lives.time, lives.event, timeline, label, alpha, ci_labels, entry=lives.entry, weights=lives.weight
    )
    adata.uns[uns_key] = fitter.summary
    _record(adata, "weibull", duration_col, event_col, rows, patient_key=patient_key)
    return fitter


def logrank_test(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    groupby: str,
    weightings: str | None = None,
    t_0: float = -1,
    entry: Any = None,
    weights: Any = None,
    uns_key: str = "logrank_test",
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> StatisticalResult:
    """The test that all groups have the same survival, up to the time `t_0` if that is not negative.

    `weightings` stresses early times: "wilcoxon", "tarone-ware" or "peto". Writes `uns[uns_key]`.
    """
    rows, lives = _lifetimes(
        adata, duration_col, event_col, weights, entry, groupby, layer, missing, patient_key
    )
    groups = {name: lives[members] for name, members in _members(rows, groupby).items()}
    result = _logrank(groups, weightings, t_0)
    adata.uns[uns_key] = {
        key: getattr(result, key) for key in ("test_statistic", "degrees_of_freedom", "p_value")
    }
    _record(
        adata, "logrank_test", duration_col, event_col, rows, groupby=groupby, weightings=weightings, t_0=t_0
    )
    return result


def test_kmf_logrank(
    kmf_A: Any, kmf_B: Any, t_0: float = -1, weightings: str | None = None
) -> StatisticalResult:
    """As `logrank_test`, for two fitted curves. A patient may be in both."""
    fitters = (kmf_A, kmf_B)
    if not all(map(CensoringType.is_right_censoring, fitters)):
        raise InputError("The log-rank test is for right-censored times.")
    patients: list[Any] = [None, None]
    if all(getattr(each, "patient_ids", None) is not None for each in fitters):
        codes, known = pd.factorize(np.concatenate([each.patient_ids for each in fitters]))
        codes = np.where(codes < 0, len(known) + np.arange(len(codes)), codes)
        if len(np.unique(codes)) < len(codes):
            patients = np.split(codes, [len(kmf_A.durations)])
    groups = {
        at: Lifetimes(
            each.durations, each.event_observed.astype(bool), each.weights, each.entry, patients[at]
        )
        for at, each in enumerate(fitters)
    }
    return _logrank(groups, weightings, t_0)


# Its name is ehrapy's, and pytest would collect it from any test module that imports it.
test_kmf_logrank.__test__ = False  # type: ignore[attr-defined]


def _logrank(groups: dict[Any, Lifetimes], weightings: str | None, t_0: float) -> StatisticalResult:
    until = np.inf if t_0 < 0 else t_0
    if is_robust := any(lives.needs_robust_errors for lives in groups.values()):
        test = robust_logrank(groups, weightings, until)
    else:
        counts = {name: lives.counts() for name, lives in groups.items()}
        test = logrank_from_counts(counts, weightings=weightings, until=until)
    return StatisticalResult(
        test.p_value,
        test.statistic,
        test_name=f"{weightings or 'logrank'}_test",
        degrees_of_freedom=test.degrees_of_freedom,
        robust=is_robust,
    )


def _lifetimes(
    adata: AnnData,
    duration_col: str,
    event_col: str | None,
    weights: Any,
    entry: Any,
    groupby: str | None,
    layer: str | None,
    missing: str,
    patient_key: PatientKey,
) -> tuple[Rows, Lifetimes]:
    given = {"weights": weights, "entry": entry}
    arrays = {role: each for role, each in given.items() if not isinstance(each, str | None)}
    weights_col, entry_col = (role if role in arrays else each for role, each in given.items())
    names = [duration_col, event_col, groupby, weights_col, entry_col]
    rows = model_rows(
        adata,
        names,
        layer=layer,
        missing=missing,
        patient_key=patient_key,
        arrays=arrays,
        outcomes=[duration_col, event_col],
    )
    return rows, Lifetimes.of(rows, duration_col, event_col, weights_col, entry_col)


def _members(rows: Rows, groupby: str) -> dict[str, np.ndarray]:
    codes, names = group_labels(rows.table[groupby], _MOST_GROUPS)
    return {name: np.flatnonzero(codes == at) for at, name in enumerate(names)}


def _fit_groups(
    adata: AnnData,
    rows: Rows,
    lives: Lifetimes,
    fit: Callable[[Lifetimes, str | None], Any],
    groupby: str | None,
    label: str | None,
    uns_key: str,
    patient_key: PatientKey,
) -> Any:
    ids = patient_ids(adata, patient_key)
    groups: dict[Any, Any] = _members(rows, groupby) if groupby else {label: slice(None)}
    fitters = {}
    for name, members in groups.items():
        fitters[name] = fit(lives[members], name)
        fitters[name].grouped_by, fitters[name].duration_col = groupby, rows.table.columns[0]
        fitters[name].patient_ids = None if ids is None else ids.to_numpy()[rows.is_kept][members]
    if not groupby:
        adata.uns[uns_key] = fitters[label].event_table
        return fitters[label]
    tables = {name: fitter.event_table for name, fitter in fitters.items()}
    adata.uns[uns_key] = pd.concat(tables, names=["group"]).reset_index()
    return fitters


def _fit_left_censored(lives: Lifetimes, label: str, alpha: float, timeline: Any, ci_labels: Any) -> Any:
    if lives.needs_robust_errors:
        raise InputError("Left censoring needs one row per patient and whole weights, or patient_key=False.")
    return KaplanMeierFitter(alpha=alpha).fit_left_censoring(
        lives.time, lives.event, timeline, lives.entry, label, ci_labels=ci_labels, weights=lives.weight
    )


def _record(
    adata: AnnData, step: str, duration_col: str, event_col: str | None, rows: Rows, **more: Any
) -> None:
    record_step(adata, step, duration_col=duration_col, event_col=event_col, dropped=rows.dropped, **more)
