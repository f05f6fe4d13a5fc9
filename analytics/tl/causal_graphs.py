"""From a causal graph to a tested estimate: model, identify, estimate and refute."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from analytics.causal import estimators
from analytics.causal.estimate import CausalEstimate, estimate
from analytics.causal.estimators import Estimator
from analytics.causal.graphs import Identified, identify, read_graph, require_path
from analytics.causal.matching import matching
from analytics.causal.refuters import REFUTERS, refute
from analytics.causal.sample import pose
from analytics.causal.working_models import WorkingModel
from analytics.data import frame, require_among
from analytics.data.columns import Names, as_names
from analytics.data.patients import PatientKey
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_LINEAR, _INSTRUMENTAL = "backdoor.linear_regression", "iv.instrumental_variable"
_BOOTSTRAPS = 200
_AUTO = WorkingModel("auto")
# Each method's estimator, and the resamples that its error needs.
_METHODS: dict[str, tuple[Estimator, int]] = {
    _LINEAR: (estimators.linear_regression, 0),
    "backdoor.generalized_linear_model": (
        partial(estimators.standardisation, model=_AUTO, by_arm=False),
        _BOOTSTRAPS,
    ),
    "backdoor.propensity_score_weighting": (
        partial(estimators.weighting, model=_AUTO, clip="auto", target="ate"),
        _BOOTSTRAPS,
    ),
    "backdoor.propensity_score_matching": (
        partial(matching, model=_AUTO, k=1, caliper=0.2, replacement=True, target="ate"),
        0,
    ),
    "backdoor.propensity_score_stratification": (
        partial(estimators.stratification, model=_AUTO),
        _BOOTSTRAPS,
    ),
    "backdoor.doubly_robust": (
        partial(estimators.doubly_robust, of_treatment=_AUTO, of_outcome=_AUTO, clip="auto"),
        0,
    ),
    _INSTRUMENTAL: (estimators.two_stage, 0),
}


def causal_model(
    adata: AnnData,
    graph: Any,
    treatment: str,
    outcome: str,
    *,
    unobserved: Names = None,
    layer: str | None = None,
) -> Any:
    """dowhy's `CausalModel`, on a copy of the graph's columns.

    `graph` is a networkx DiGraph, (cause, effect) pairs, or DOT text such as "age -> drug; drug -> stay".
    Each node is a column or is listed in `unobserved`.
    """
    from dowhy import CausalModel

    read, measured = _checked_graph(adata, graph, treatment, outcome, unobserved)
    return CausalModel(frame(adata, measured, layer), treatment, outcome, graph=read, effect_modifiers=[])


def identify_effect(
    adata: AnnData,
    graph: Any,
    treatment: str,
    outcome: str,
    *,
    unobserved: Names = None,
    layer: str | None = None,
) -> Identified:
    """What the graph says to adjust for, and its instruments. No value is read, and nothing is written."""
    return identify(*_checked_graph(adata, graph, treatment, outcome, unobserved), treatment, outcome)


def _checked_graph(
    adata: AnnData, graph: Any, treatment: str, outcome: str, unobserved: Names
) -> tuple[Any, list[str]]:
    """The graph, and its measured nodes."""
    hidden = as_names(unobserved)
    read = read_graph(graph, [*adata.var_names, *adata.obs], hidden)
    measured = [name for name in read if name not in hidden]
    require_path(read, measured, treatment, outcome)
    return read, measured


def causal_inference(
    adata: AnnData,
    graph: Any,
    treatment: str,
    outcome: str,
    *,
    estimation_method: str = _LINEAR,
    refute_methods: Iterable[str] | None = None,
    unobserved: Names = None,
    num_simulations: int = 100,
    confounder_strength: float = 0.05,
    uns_key: str = "causal_inference",
    random_state: int | None = 0,
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> CausalEstimate:
    """The average effect that a graph identifies, with `.refutations`: by default from all six refuters.

    Methods and refuters have dowhy's names. The unobserved cause explains `confounder_strength` of the
    variance left in treatment and outcome. Writes `uns[uns_key]`: `estimate`, `adjusted_for`, `refutations`.
    """
    require_among("estimation_method", estimation_method, _METHODS)
    found = identify_effect(adata, graph, treatment, outcome, unobserved=unobserved, layer=layer)
    covariates, instruments = _variables(found, estimation_method)
    roles: dict[str, Any] = {
        "instruments": instruments,
        "is_binary": estimation_method not in (_LINEAR, _INSTRUMENTAL),
    }
    question = pose(adata, treatment, outcome, covariates, layer, missing, patient_key, **roles)
    estimator, n_bootstrap = _METHODS[estimation_method]
    names = list(REFUTERS) if refute_methods is None else as_names(refute_methods)
    notes = {
        "refuters": names,
        "num_simulations": num_simulations,
        "confounder_strength": confounder_strength,
    }
    result = estimate(adata, question, estimator, estimation_method, n_bootstrap, random_state, notes)
    result = replace(result, params={**result.params, "instruments": instruments})
    stored = {"estimate": result.to_frame(), "adjusted_for": covariates}
    if names:
        settings = names, num_simulations, confounder_strength, random_state
        table = refute(question.sample, estimator, result.value, *settings)
        result, stored["refutations"] = replace(result, refutations=table), table
    adata.uns[uns_key] = stored
    return result


def _variables(found: Identified, method: str) -> tuple[list[str], list[str]]:
    """The covariates and the instruments that the method needs."""
    if method == _INSTRUMENTAL:
        if not found.instruments:
            raise InputError(
                "The graph has no measured instrument: a cause of the treatment and of nothing else."
            )
        return [], found.instruments
    if found.adjustment is None:
        remedy = (
            f'Use estimation_method="{_INSTRUMENTAL}".' if found.instruments else "Measure the confounders."
        )
        raise InputError(f"By this graph, no measured variables remove the confounding. {remedy}")
    return found.adjustment, []
