"""Whether treated and untreated rows can be compared."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.causal.balance import balance_table, effective_size
from analytics.causal.estimate import CausalEstimate
from analytics.causal.estimators import balancing_weights, weighting
from analytics.causal.sample import Question, pose
from analytics.causal.working_models import WorkingModel, propensities
from analytics.data import column, record_step, require_between
from analytics.data.columns import in_row_order
from analytics.data.patients import PatientKey
from analytics.modelling.design import Covariates, design_matrix
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def covariate_balance(
    adata: AnnData,
    treatment: str,
    *,
    covariates: Covariates,
    weights: Any = None,
    propensity_model: Any = "logistic",
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> pd.DataFrame:
    """Each covariate's standardised mean difference and variance ratio, before and after weighting.

    `weights` is an estimate from weighting or matching, a column or an array. By default they are `iptw`'s.
    Returns the result, and records only the step in `adata`.
    """
    question = pose(adata, treatment, None, covariates, layer, missing, patient_key)
    if weights is None:
        model = WorkingModel(propensity_model, random_state)
        weights = weighting(question.sample, model, "auto", "ate").details["weights"]
    else:
        weights = _aligned(adata, question, weights)
    design = design_matrix(question.rows.table, question.formula, every_level=True)
    record_step(
        adata, "covariate_balance", treatment=treatment, seed=random_state, dropped=question.rows.dropped
    )
    return balance_table(design.to_numpy(), list(design.columns), question.sample.is_treated, weights)


def _aligned(adata: AnnData, question: Question, weights: Any) -> np.ndarray:
    if isinstance(weights, CausalEstimate):
        if "weights" not in weights.params or not weights.params["index"].equals(question.rows.names):
            raise InputError("The estimate must come from weighting or matching on these same rows.")
        weights = weights.params["weights"]
    values = np.asarray(
        column(adata, weights) if isinstance(weights, str) else in_row_order(adata, weights), float
    )
    values = values[question.rows.is_kept] if values.shape == (adata.n_obs,) else values
    if values.shape != (len(question.sample),) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"weights must be {len(question.sample):,} numbers, none missing or negative.")
    values = question.rows.order.arranged(values)
    if not all(values[question.sample.treatment == arm].any() for arm in (0, 1)):
        raise InputError("One arm has no weight at all, so there is nothing to compare.")
    return values


def positivity_check(
    adata: AnnData,
    treatment: str,
    *,
    covariates: Covariates,
    propensity_model: Any = "logistic",
    eps: float = 0.05,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> dict[str, Any]:
    """The chance of treatment by arm, and the `support_fraction` of rows with one from `eps` to 1 - `eps`.

    `equipoise_fraction` suits rare treatments better: it is the share with a preference score of 0.3 to 0.7,
    averaged over the arms. Under a half, a comparison is doubtful (Walker and others, 2013).
    Returns the result, and records only the step in `adata`.
    """
    require_between("eps", eps, 0, 0.5)
    question = pose(adata, treatment, None, covariates, layer, missing, patient_key)
    sample = question.sample
    scores, share = (
        propensities(sample, WorkingModel(propensity_model, random_state)),
        sample.treatment.mean(),
    )
    is_supported = (scores >= eps) & (scores <= 1 - eps)
    preference = scores * (1 - share) / (scores * (1 - share) + (1 - scores) * share)
    weights = balancing_weights(sample, scores, "ate")
    arms = {"treated": sample.is_treated, "untreated": ~sample.is_treated}
    record_step(
        adata, "positivity_check", treatment=treatment, seed=random_state, dropped=question.rows.dropped
    )
    return {
        "propensity_scores": question.rows.order.restored(scores),
        "treatment": question.rows.order.restored(sample.treatment),
        "index": question.rows.names,
        "eps": eps,
        "support_fraction": float(is_supported.mean()),
        "n_outside_support": int((~is_supported).sum()),
        "equipoise_fraction": float(
            np.mean([(abs(preference[arm] - 0.5) <= 0.2).mean() for arm in arms.values()])
        ),
        **{f"summary_{name}": _summary(scores[arm], weights[arm]) for name, arm in arms.items()},
    }


def _summary(scores: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    figures = {name: float(getattr(np, name)(scores)) for name in ("min", "max", "mean", "median")}
    return {**figures, "effective_size": effective_size(weights)}
