"""Effects that differ from patient to patient. The parameters are as in `treatment_effects`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from analytics.causal.estimate import CausalEstimate, estimate
from analytics.causal.estimators import cross_learning, standardisation
from analytics.causal.sample import Question, pose
from analytics.causal.working_models import Clip, WorkingModel
from analytics.data.patients import PatientKey
from analytics.modelling.design import Covariates

if TYPE_CHECKING:
    from anndata import AnnData


def _learner(name: str, by_arm: bool, summary: str) -> Callable[..., CausalEstimate]:
    def learn(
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
        question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key)
        settings: dict[str, Any] = {"model": WorkingModel(outcome_model, random_state), "by_arm": by_arm}
        result = estimate(adata, question, standardisation, name, n_bootstrap, random_state, **settings)
        return _with_effects_written(adata, question, result, key_added)

    learn.__name__ = learn.__qualname__ = name
    learn.__doc__ = f"""Each row's effect, from {summary}.

    Returns their mean, with each row's in `params["cate"]`, and writes those to `obs[key_added]` if given.
    """
    return learn


s_learner = _learner(
    "s_learner", False, "one model with the treatment as a feature; all alike if it is linear"
)
t_learner = _learner("t_learner", True, "a model for each arm")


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
    """As `t_learner`, and then `cate_model` smooths the effects. It suits arms of very different size."""
    question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key)
    kinds = {"of_treatment": propensity_model, "of_outcome": outcome_model, "of_effect": cate_model}
    models: dict[str, Any] = {role: WorkingModel(kind, random_state) for role, kind in kinds.items()}
    result = estimate(
        adata, question, cross_learning, "x_learner", n_bootstrap, random_state, clip=clip, **models
    )
    return _with_effects_written(adata, question, result, key_added)


def _with_effects_written(
    adata: AnnData, question: Question, result: CausalEstimate, key: str | None
) -> CausalEstimate:
    if key:
        adata.obs[key] = question.rows.spread(question.rows.order.arranged(result.params["cate"]))
    return result
