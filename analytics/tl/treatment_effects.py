"""The effect of a treatment that is 0 or 1, assuming that the covariates hold every confounder.

`covariates` is a list of columns, or a formula like "age + I(age**2) + C(ward)". A working model is "auto",
"linear", "logistic", "gradient_boosting", "random_forest" or a scikit-learn estimator. Bootstraps resample
patients and refit every model. Each function returns its estimate, and records only the step in `adata`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from analytics.causal.estimate import CausalEstimate, estimate
from analytics.causal.estimators import doubly_robust, standardisation, two_stage, weighting
from analytics.causal.matching import matching
from analytics.causal.sample import pose
from analytics.causal.working_models import Clip, WorkingModel
from analytics.data.columns import Names, as_names
from analytics.data.patients import PatientKey
from analytics.modelling.design import Covariates
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def iptw(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    propensity_model: Any = "logistic",
    stabilized: bool = True,
    clip: Clip = "auto",
    target: str = "ate",
    n_bootstrap: int = 200,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """Weighting by the inverse chance of one's own arm: for everyone ("ate") or the treated ("att")."""
    question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key)
    method = "iptw_att" if target == "att" else "iptw_stabilized" if stabilized else "iptw"
    settings: dict[str, Any] = {"clip": clip, "target": target, "stabilized": stabilized}
    settings["model"] = WorkingModel(propensity_model, random_state)
    return estimate(adata, question, weighting, method, n_bootstrap, random_state, **settings)


def g_computation(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    outcome_model: Any = "auto",
    n_bootstrap: int = 200,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """The mean outcome that one model predicts with everyone treated, less that with nobody treated."""
    question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key)
    settings: dict[str, Any] = {"model": WorkingModel(outcome_model, random_state), "by_arm": False}
    return estimate(adata, question, standardisation, "g_computation", n_bootstrap, random_state, **settings)


def aipw(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    propensity_model: Any = "logistic",
    outcome_model: Any = "auto",
    clip: Clip = "auto",
    n_bootstrap: int = 0,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """The doubly robust estimate, which is right if either working model is."""
    question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key)
    settings: dict[str, Any] = {
        "of_treatment": WorkingModel(propensity_model, random_state),
        "of_outcome": WorkingModel(outcome_model, random_state),
        "clip": clip,
    }
    return estimate(adata, question, doubly_robust, "aipw", n_bootstrap, random_state, **settings)


def propensity_score_matching(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    propensity_model: Any = "logistic",
    k: int = 1,
    caliper: float | None = 0.2,
    replacement: bool = True,
    target: str = "att",
    n_bootstrap: int = 0,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """Each row against its `k` nearest of the other arm, within `caliper` deviations of the log odds."""
    question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key)
    settings: dict[str, Any] = {"k": k, "caliper": caliper, "replacement": replacement, "target": target}
    settings["model"] = WorkingModel(propensity_model, random_state)
    method = f"propensity_score_matching_{target}"
    return estimate(adata, question, matching, method, n_bootstrap, random_state, **settings)


def instrumental_variable(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    instruments: Names,
    covariates: Covariates = (),
    n_bootstrap: int = 0,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """Two-stage least squares: the effect per unit of treatment, in those whom the instruments sway.

    Confounders may be unmeasured, but the instruments must reach the outcome only through the treatment.
    """
    if not (names := as_names(instruments)):
        raise InputError("Name at least one column in instruments=.")
    question = pose(
        adata, treatment, outcome, covariates, layer, missing, patient_key, instruments=names, is_binary=False
    )
    notes = {"instruments": names}
    return estimate(adata, question, two_stage, "instrumental_variable", n_bootstrap, random_state, notes)
