"""How well a risk score orders the times to an event."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.data import record_step
from analytics.data.checks import require_alpha
from analytics.data.columns import as_names
from analytics.data.patients import PatientKey
from analytics.modelling.design import as_formula, other_features
from analytics.modelling.resampling import bootstrap_counts, folds, patient_codes
from analytics.modelling.rows import model_rows, numbers, warn
from analytics.modelling.thin_evidence import FEWEST_FOR_INTERVAL
from analytics.survival.concordance import Concordance
from analytics.survival.lifetimes import Lifetimes
from analytics.survival.regression_rows import explanatory_columns
from analytics.tl.cox_models import cox_ph
from omop_adapter.errors import InputError


class CIndex(NamedTuple):
    value: float
    ci_lower: float
    ci_upper: float
    n: int


def concordance_index(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    risk: Any,
    n_bootstrap: int = 1000,
    alpha: float = 0.05,
    uns_key: str = "concordance_index",
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CIndex:
    """Harrell's C-index of `risk`: a column, an array, or a fitted Cox or AFT model. Higher risk is sooner.

    The interval resamples patients. A model flatters itself on the rows it was fitted on: see
    `cox_ph_cross_validate`. Writes `uns[uns_key]`.
    """
    options: dict[str, Any] = {"layer": layer, "missing": missing, "patient_key": patient_key}
    if hasattr(risk, "rows"):
        rows = model_rows(adata, explanatory_columns(risk), **options).in_canonical_order(adata)
        risk = rows.spread(_predicted_risk(risk, rows.table))
    name, arrays = (risk, {}) if isinstance(risk, str) else ("risk", {"risk": risk})
    rows = model_rows(adata, [duration_col, event_col, name], arrays=arrays, **options)
    rows = rows.in_canonical_order(adata)
    lives = Lifetimes.of(rows, duration_col, event_col)
    result = _c_index(
        Concordance(lives, numbers(rows.table[name], "risk")), lives, n_bootstrap, alpha, random_state
    )
    adata.uns[uns_key] = result._asdict()
    record_step(
        adata,
        "concordance_index",
        risk=name,
        n_bootstrap=n_bootstrap,
        seed=random_state,
        dropped=rows.dropped,
    )
    return result


def cox_ph_cross_validate(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    formula: Any = None,
    n_folds: int = 5,
    n_bootstrap: int = 1000,
    alpha: float = 0.05,
    key_added: str = "cox_ph_risk",
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
    **model_settings: Any,
) -> CIndex:
    """The C-index of a `cox_ph` model on patients it has not seen. Pairs are compared within a fold.

    Writes each row's held-out log hazard ratio to `obs[key_added]`, and the result to `uns[key_added]`.
    """
    patient_key = model_settings.pop("cluster_col", None) or patient_key
    roles = duration_col, event_col, model_settings.get("weights_col"), model_settings.get("entry_col")
    strata = as_names(model_settings.get("strata"))
    formula = other_features(adata, [*roles, *strata, patient_key or None]) if formula is None else formula
    names = [*roles, *strata, *as_formula(adata, formula).covariates]
    rows = model_rows(adata, names, layer=layer, missing=missing, patient_key=patient_key)
    rows = rows.in_canonical_order(adata)
    lives, table = Lifetimes.of(rows, *roles), rows.table.set_axis(np.arange(len(rows.table)).astype(str))
    fold = folds(lives.patients, len(table), n_folds, np.random.default_rng(random_state))
    risk = np.empty(len(table))
    for held_out in range(n_folds):
        training = AnnData(obs=table[fold != held_out].copy())
        model = cox_ph(
            training, duration_col, event_col, formula=formula, patient_key=False, **model_settings
        )
        risk[fold == held_out] = _predicted_risk(model, table[fold == held_out])
    compared = table.groupby([fold, *strata], observed=True).ngroup().to_numpy()
    result = _c_index(Concordance(lives, risk, compared), lives, n_bootstrap, alpha, random_state)
    adata.obs[key_added], adata.uns[key_added] = rows.spread(risk), result._asdict()
    record_step(
        adata,
        "cox_ph_cross_validate",
        formula=formula,
        n_folds=n_folds,
        seed=random_state,
        dropped=rows.dropped,
    )
    return result


def _predicted_risk(model: Any, table: pd.DataFrame) -> np.ndarray:
    table = table.reset_index(drop=True)
    for name in table.select_dtypes("category").columns.intersection(model.rows.columns):
        known = model.rows[name].dtype
        if not table[name].isin(model.rows[name].unique()).all():
            raise InputError(f"{name!r} has a label that the model has not seen. Merge rare labels.")
        table[name] = table[name].astype(object).astype(known)
    if hasattr(model, "predict_log_partial_hazard"):
        return np.asarray(model.predict_log_partial_hazard(table))
    return -np.asarray(model.predict_median(table))


def _c_index(
    pairs: Concordance, lives: Lifetimes, n_bootstrap: int, alpha: float, seed: int | None
) -> CIndex:
    require_alpha(alpha)
    value = pairs.index(lives.weight)
    if np.isnan(value):
        raise InputError("No two rows can be compared: a C-index needs an event that someone outlives.")
    cases = len(np.unique(patient_codes(lives.patients, len(lives.time))[lives.event]))
    if n_bootstrap and cases < FEWEST_FOR_INTERVAL:
        warn(f"Only {cases} patients have an event, which is too few for an interval.")
        n_bootstrap = 0
    draws = bootstrap_counts(lives.patients, len(lives.time), n_bootstrap, np.random.default_rng(seed))
    replicates = [pairs.index(lives.weight * counts) for counts in draws]
    lower, upper = np.nanquantile(replicates, [alpha / 2, 1 - alpha / 2]) if replicates else (np.nan, np.nan)
    return CIndex(value, float(lower), float(upper), len(lives.time))
