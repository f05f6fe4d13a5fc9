"""Cox's proportional hazards model, and the check of its assumption."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from lifelines.exceptions import ConvergenceError
from scipy.stats import rankdata

from analytics.data import record_step, require_among
from analytics.data.checks import require_alpha
from analytics.data.columns import Names, as_names
from analytics.data.patients import PatientKey
from analytics.data.row_order import canonical_order
from analytics.modelling.checks import evaluating_formula
from analytics.modelling.design import Covariates
from analytics.modelling.resampling import sandwich
from analytics.survival.counts import chi_square, survival_from_counts
from analytics.survival.cox_fitter import CoxPHFitter
from analytics.survival.partial_likelihood import PartialLikelihood
from analytics.survival.regression_rows import regression_rows
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_CLUSTER = "patient (cluster)"


def cox_ph(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    formula: Covariates | None = None,
    uns_key: str = "cox_ph",
    alpha: float = 0.05,
    label: str | None = None,
    baseline_estimation_method: str = "breslow",
    penalizer: float | np.ndarray = 0.0,
    l1_ratio: float = 0.0,
    strata: Names = None,
    n_baseline_knots: int = 4,
    knots: list[float] | None = None,
    breakpoints: list[float] | None = None,
    weights_col: str | None = None,
    cluster_col: str | None = None,
    entry_col: str | None = None,
    robust: bool = False,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
    **fit_settings: Any,
) -> CoxPHFitter:
    """Hazard ratios, as a lifelines fitter.

    `formula` is like "age + C(ward)", a list of columns, or None for all other features. Errors are clustered
    by patient, or by `cluster_col`, and are robust if weights are fractions. `fit_settings` go to lifelines'
    `fit`. The fitter's `.rows` are those it was fitted on. Writes the summary to `uns[uns_key]`.
    """
    require_among(
        "baseline_estimation_method", baseline_estimation_method, ("breslow", "spline", "piecewise")
    )
    require_alpha(alpha)
    data = regression_rows(
        adata,
        (duration_col, event_col, weights_col, entry_col),
        formula,
        strata=as_names(strata),
        layer=layer,
        missing=missing,
        patient_key=cluster_col or patient_key,
    )
    table, patients = data.table, data.lives.patients
    if patients is not None:
        if baseline_estimation_method != "breslow":
            raise InputError(
                "Only the breslow baseline can cluster by patient. Use it, or patient_key=False."
            )
        table[_CLUSTER] = patients
    if baseline_estimation_method == "breslow":
        # lifelines sorts the rows by time. This settles its ties, on which the draws of adjusted curves rest.
        table = canonical_order(adata).among(data.rows.is_kept).arranged(table)
    fitter = CoxPHFitter(
        baseline_estimation_method,
        penalizer,
        as_names(strata) or None,
        l1_ratio,
        n_baseline_knots=None if knots else n_baseline_knots,
        knots=knots,
        breakpoints=breakpoints,
        alpha=alpha,
        label=label,
    )
    try:
        with evaluating_formula():
            fitter.fit(
                table,
                duration_col,
                event_col,
                weights_col=weights_col,
                cluster_col=None if patients is None else _CLUSTER,
                robust=robust or data.lives.needs_robust_errors,
                formula=data.formula,
                entry_col=entry_col,
                **fit_settings,
            )
    except ConvergenceError as error:
        raise InputError("The model does not converge. Use fewer terms, or a larger penalizer.") from error
    fitter.rows = table.loc[fitter.durations.index]
    adata.uns[uns_key] = fitter.summary
    record_step(
        adata,
        "cox_ph",
        duration_col=duration_col,
        event_col=event_col,
        formula=formula,
        strata=strata,
        penalizer=penalizer,
        l1_ratio=l1_ratio,
        weights_col=weights_col,
        entry_col=entry_col,
        patient_key=cluster_col or patient_key,
        dropped=data.rows.dropped,
    )
    return fitter


def cox_ph_assumptions(
    adata: AnnData,
    cph: CoxPHFitter,
    *,
    time_transform: str = "km",
    alpha: float = 0.05,
    uns_key: str = "cox_ph_assumptions",
) -> pd.DataFrame:
    """Whether each hazard ratio of a `cox_ph` fit holds through time, and in the row "GLOBAL" whether all do.

    It is Grambsch and Therneau's score test for a drift along `time_transform`: "km", "rank", "log" or
    "identity". `trend` is positive where a ratio rises. `violated` is p under `alpha`; for single terms that
    is after Bonferroni's correction. Writes the table to `uns[uns_key]`.
    """
    require_alpha(alpha)
    likelihood, point = likelihood_of(cph), cph.standard_coefficients
    clock = _clock(likelihood, time_transform)
    _, score, mixed = likelihood.evaluate(point, clock)
    explained = np.linalg.solve(cph.information, mixed)
    if cph.robust:
        residuals = likelihood.score_residuals(point, clock) - likelihood.score_residuals(point) @ explained
        covariance = sandwich(residuals, likelihood.lives.patients)
    else:
        covariance = likelihood.evaluate(point, clock**2)[2] - mixed @ explained
    tests = [chi_square(score[[at]], covariance[[at]][:, [at]]) for at in range(len(score))]
    table = pd.DataFrame([*tests, chi_square(score, covariance)], [*cph.params_.index, "GLOBAL"])
    table["trend"] = np.append(np.sign(score), np.nan)
    table["violated"] = table["p_value"] < alpha / np.append(np.full(len(score), len(score)), 1)
    adata.uns[uns_key] = table
    record_step(adata, "cox_ph_assumptions", time_transform=time_transform, alpha=alpha)
    return table


def likelihood_of(cph: Any) -> PartialLikelihood:
    if not hasattr(cph, "likelihood"):
        raise InputError("This needs a model from sq.tl.cox_ph with the default, breslow baseline.")
    return cph.likelihood


def _clock(likelihood: PartialLikelihood, transform: str) -> np.ndarray:
    """The transformed time of each slot, centred on the events."""
    require_among("time_transform", transform, ("km", "rank", "log", "identity"))
    times = likelihood.slot_time
    if transform == "km":
        curve = survival_from_counts(likelihood.lives.counts())
        times = 1 - np.append(1, curve["survival"])[np.searchsorted(curve.index, times)]
    elif transform == "rank":
        times = (likelihood.by_slot @ rankdata(times[likelihood.slot])) / likelihood.ties
    elif transform == "log":
        if times.min() == 0:
            raise InputError('There are events at time 0, which has no logarithm. Use time_transform="km".')
        times = np.log(times)
    return times - np.average(times, weights=likelihood.ties)
