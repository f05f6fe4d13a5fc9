"""Effects that differ from patient to patient. The parameters are as in `treatment_effects`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from analytics.causal import estimators
from analytics.causal.estimate import CausalEstimate, estimate
from analytics.causal.sample import Question, pose
from analytics.causal.working_models import Clip, WorkingModel
from analytics.data.patients import PatientKey
from analytics.modelling.design import Covariates

if TYPE_CHECKING:
    from anndata import AnnData


def s_learner(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    outcome_model: Any = "auto",
    key_added: str | None = None,
    n_bootstrap: int = 0,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """Each row's effect, from one model with the treatment as a feature. A linear one gives all the same.

    Returns their mean, with each row's in `params["cate"]`, and writes those to `obs[key_added]` if given.
    """
    question = pose(
        adata, treatment, outcome, covariates, layer=layer, missing=missing, patient_key=patient_key
    )
    estimator = partial(
        estimators.standardisation, model=WorkingModel(outcome_model, random_state), by_arm=False
    )
    return _learn(adata, question, estimator, "s_learner", key_added, n_bootstrap, random_state)


def t_learner(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    outcome_model: Any = "auto",
    key_added: str | None = None,
    n_bootstrap: int = 0,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """Each row's effect, from a model for each arm.

    Returns their mean, with each row's in `params["cate"]`, and writes those to `obs[key_added]` if given.
    """
    question = pose(
        adata, treatment, outcome, covariates, layer=layer, missing=missing, patient_key=patient_key
    )
    estimator = partial(
        estimators.standardisation, model=WorkingModel(outcome_model, random_state), by_arm=True
    )
    return _learn(adata, question, estimator, "t_learner", key_added, n_bootstrap, random_state)


def x_learner(
    adata: AnnData,
    treatment: str,
    outcome: str,
    *,
    covariates: Covariates,
    outcome_model: Any = "auto",
    propensity_model: Any = "logistic",
    cate_model: Any = "auto",
    clip: Clip = "auto",
    key_added: str | None = None,
    n_bootstrap: int = 0,
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """As `t_learner`, and then `cate_model` smooths the effects. It suits arms of very different size.

    Returns their mean, with each row's in `params["cate"]`, and writes those to `obs[key_added]` if given.
    """
    question = pose(
        adata, treatment, outcome, covariates, layer=layer, missing=missing, patient_key=patient_key
    )
    estimator = partial(
        estimators.cross_learning,
        of_treatment=WorkingModel(propensity_model, random_state),
        of_outcome=WorkingModel(outcome_model, random_state),
        of_effect=WorkingModel(cate_model, random_state),
        clip=clip,
    )
    return _learn(adata, question, estimator, "x_learner", key_added, n_bootstrap, random_state)


def _learn(
    adata: AnnData,
    question: Question,
    estimator: partial[estimators.Effect],
    method: str,
    key_added: str | None,
    n_bootstrap: int,
    seed: int | None,
) -> CausalEstimate:
    result = estimate(adata, question, estimator, method, n_bootstrap, seed, **estimator.keywords)
    if key_added:
        adata.obs[key_added] = question.rows.spread(result.params["cate"])
    return result
