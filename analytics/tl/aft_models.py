"""Accelerated failure time models, in which a covariate stretches or shortens the time to the event."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from lifelines.exceptions import ConvergenceError

from analytics.data import record_step
from analytics.data.checks import require_alpha
from analytics.data.patients import PatientKey
from analytics.modelling.checks import evaluating_formula
from analytics.modelling.design import Covariates, as_formula
from analytics.survival.aft_fitters import LogLogisticAFTFitter, LogNormalAFTFitter, WeibullAFTFitter
from analytics.survival.regression_rows import regression_rows, without_zero_times
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def _aft_function(name: str, kind: Any, shape_varies: bool) -> Callable[..., Any]:
    def fit(
        adata: AnnData,
        duration_col: str,
        event_col: str | None = None,
        *,
        formula: Covariates | None = None,
        uns_key: str = name,
        alpha: float = 0.05,
        fit_intercept: bool = True,
        penalizer: float | np.ndarray = 0.0,
        l1_ratio: float = 0.0,
        model_ancillary: bool = shape_varies,
        ancillary: bool | Covariates | None = None,
        weights_col: str | None = None,
        entry_col: str | None = None,
        robust: bool = False,
        layer: str | None = None,
        missing: str = "raise",
        patient_key: PatientKey = None,
        **fit_settings: Any,
    ) -> Any:
        """Time ratios, as a lifelines fitter. `formula` and errors are as for `cox_ph`.

        The shape depends on the same covariates if `model_ancillary`, or on those in `ancillary`. Writes the
        summary to `uns[uns_key]`, with a row named "parameter: covariate" for each coefficient.
        """
        require_alpha(alpha)
        shape = None if isinstance(ancillary, bool | None) else as_formula(adata, ancillary)
        data = regression_rows(
            adata,
            (duration_col, event_col, weights_col, entry_col),
            formula,
            ancillary=shape,
            layer=layer,
            missing=missing,
            patient_key=patient_key,
        )
        table = data.table.assign(**{duration_col: without_zero_times(data.lives, duration_col).time})
        fitter = kind(
            alpha=alpha,
            penalizer=penalizer,
            l1_ratio=l1_ratio,
            fit_intercept=fit_intercept,
            model_ancillary=model_ancillary and ancillary is not False,
        )
        fitter.patients, fitter.rows = data.lives.patients, table
        try:
            with evaluating_formula():
                fitter.fit(
                    table,
                    duration_col,
                    event_col,
                    ancillary=shape.for_formulaic() if shape else ancillary,
                    weights_col=weights_col,
                    robust=robust or data.lives.needs_robust_errors,
                    entry_col=entry_col,
                    formula=data.formula,
                    **fit_settings,
                )
        except ConvergenceError as error:
            raise InputError("The model does not converge. Use fewer terms, or scale them.") from error
        # A file cannot hold an index of two levels.
        adata.uns[uns_key] = fitter.summary.set_axis([": ".join(pair) for pair in fitter.params_.index])
        record_step(
            adata,
            name,
            duration_col=duration_col,
            event_col=event_col,
            formula=formula,
            model_ancillary=fitter.model_ancillary,
            ancillary=ancillary,
            penalizer=penalizer,
            patient_key=patient_key,
            dropped=data.rows.dropped,
        )
        return fitter

    fit.__name__ = fit.__qualname__ = name
    return fit


weibull_aft = _aft_function("weibull_aft", WeibullAFTFitter, shape_varies=True)
log_logistic_aft = _aft_function("log_logistic_aft", LogLogisticAFTFitter, shape_varies=False)
log_normal_aft = _aft_function("log_normal_aft", LogNormalAFTFitter, shape_varies=False)
