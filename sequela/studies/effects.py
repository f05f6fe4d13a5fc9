"""The effect estimates among a step's results, each with the fewest patients that it rests on."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import column, patient_groups

if TYPE_CHECKING:
    from anndata import AnnData

DIFFERENCE = "difference"
_MEASURE_BY_LINK = {"Logit": "odds ratio", "Log": "rate ratio", "Identity": DIFFERENCE}
_INTERCEPT = "Intercept"
_LEVEL = re.compile(r"\[.*?\](?=:|$)")


@dataclass(frozen=True)
class _Model:
    """`design` has a column for each term, and `table` one for each covariate as it was given."""

    measure: str
    estimates: pd.Series
    errors: pd.Series
    design: pd.DataFrame
    table: pd.DataFrame
    outcome: np.ndarray
    patients: np.ndarray | None


def effects_in(result: Any, adata: AnnData, protocol: str) -> pd.DataFrame:
    """Rows of `study_effect` for a regression or a causal estimate, and none for any other result."""
    model = _as_model(result, adata)
    if model is None:
        return pd.DataFrame()
    terms = [term for term in model.estimates.index if term != _INTERCEPT]
    variables = {term: _variables(term) for term in terms}
    splits = pd.DataFrame({term: _split(model.design[term].to_numpy(float)) for term in terms})
    written = _words(protocol)
    declared = {name for names in variables.values() for name in names if _words(name) <= written}
    rows = [
        {
            "term": term + _reference_level(model, term),
            "measure": model.measure,
            "estimate": model.estimates[term],
            "standard_error": model.errors[term],
            "fewest_patients": _fewest_patients(
                model, splits[[other for other in terms if variables[other] & variables[term]]]
            ),
            "is_declared": variables[term] <= declared,
        }
        for term in terms
        if np.isfinite(model.estimates[term]) and 0 < model.errors[term] < np.inf
    ]
    return pd.DataFrame(rows)


def _variables(term: str) -> set[str]:
    """Both halves of an interaction, without their levels."""
    return set(re.split(r":(?! )", _LEVEL.sub("", term)))


def _reference_level(model: _Model, term: str) -> str:
    """A site that lacks the first category compares with another, and its term must not be pooled."""
    levels = []
    for factor in sorted(_variables(term)):
        dummies = [
            name for name in model.design if name.startswith(f"{factor}[T.") and len(_variables(name)) == 1
        ]
        sources = [name for name in model.table if _words(name) == _words(factor)]
        if dummies and sources:
            is_reference = ~model.design[dummies].to_numpy().any(axis=1)
            levels.append(str(model.table[sources[0]].to_numpy()[is_reference][0]))
    return f" against {', '.join(levels)}" if levels else ""


def _words(text: str) -> set[str]:
    """Formula libraries spell a term in their own way, so only its words can be looked for."""
    return set(re.findall(r"\w+", text)) - {"C", "Q", "I", "np"}


def _as_model(result: Any, adata: AnnData) -> _Model | None:
    if hasattr(result, "bse"):
        return _regression(result)
    if hasattr(result, "standard_errors_") and hasattr(result, "rows"):
        return _survival(result)
    if hasattr(result, "treatment") and getattr(result, "se", None):
        return _causal(result, adata)
    return None


def _regression(fit: Any) -> _Model:
    model = fit.model
    link = type(model.family.link).__name__ if hasattr(model, "family") else "Identity"
    design = pd.DataFrame(model.exog, columns=model.exog_names)
    measure = _MEASURE_BY_LINK.get(link, "coefficient")
    return _Model(measure, fit.params, fit.bse, design, model.data.frame, model.endog, model.patients)


def _survival(fitter: Any) -> _Model:
    estimates, errors, parameter = fitter.params_, fitter.standard_errors_, "beta_"
    if estimates.index.nlevels > 1:
        parameter = fitter._primary_parameter_name
        estimates, errors = estimates[parameter], errors[parameter]
    design = fitter.regressors.transform_df(fitter.rows)[parameter]
    events = fitter.rows[fitter.event_col] if fitter.event_col else np.ones(len(design))
    measure = "hazard ratio" if parameter == "beta_" else "time ratio"
    clusters = fitter.rows.get(getattr(fitter, "cluster_col", None))
    patients = getattr(fitter, "patients", clusters)
    return _Model(measure, estimates, errors, design, fitter.rows, np.asarray(events), patients)


def _causal(effect: Any, adata: AnnData) -> _Model:
    rows, patients = adata.obs_names.isin(effect.params["index"]), patient_groups(adata)
    treatment, outcome = (
        column(adata, name).to_numpy()[rows].astype(float) for name in (effect.treatment, effect.outcome)
    )
    return _Model(
        DIFFERENCE,
        pd.Series({effect.treatment: effect.value}),
        pd.Series({effect.treatment: effect.se}),
        pd.DataFrame({effect.treatment: treatment}),
        pd.DataFrame(),
        outcome,
        None if patients is None else patients[rows],
    )


def _split(values: np.ndarray) -> np.ndarray:
    """Whether each value is the commonest, if at least half of them are. A true continuum is not split."""
    distinct, counts = np.unique(values, return_counts=True)
    return (values == distinct[counts.argmax()]) & (2 * counts.max() >= len(values))


def _fewest_patients(model: _Model, splits: pd.DataFrame) -> int:
    """In any cell of the table of these terms by the outcome. An estimate and its error reveal that cell."""
    patients = np.arange(len(splits)) if model.patients is None else np.asarray(model.patients)
    cells = [_split(model.outcome.astype(float)), *splits.to_numpy().T]
    return int(pd.Series(patients).groupby(cells).nunique().min())
