"""Survival curves by group, with the other covariates of a Cox model held equal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import record_step, require_among, require_between, unknown_name
from analytics.data.checks import require_alpha
from analytics.modelling.resampling import bootstrap_counts, sandwich
from analytics.modelling.rows import group_labels
from analytics.survival.regression_rows import explanatory_columns
from analytics.tl.cox_models import likelihood_of
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_GROUPS = 20
_GRID_STEP, _MOST_GRID_POINTS = 0.02, 2_000


def cox_ph_adjusted_curves(
    adata: AnnData,
    cph: Any,
    strata: str,
    *,
    duration_col: str | None = None,
    event_col: str | None = None,
    method: str = "average",
    reference_values: Mapping[str, Any] | None = None,
    n_bootstrap: int = 200,
    ci_alpha: float = 0.05,
    times: Any = None,
    layer: str | None = None,
    uns_key: str = "cox_ph_adjusted_curves",
    random_state: int | None = 0,
) -> None:
    """Survival had everyone been in each group of `strata`, a covariate or stratum of a `cox_ph` fit.

    "average" is over the rows of the fit. "conditional" is for one patient, with mean or commonest values
    except `reference_values`. The interval resamples patients, and with them the coefficients (by one Newton
    step) and the baseline hazard. The fit knows its own columns, so `duration_col`, `event_col` and `layer`
    are not needed. Writes `uns[uns_key][group]`: `times`, `survival`, `ci_lower` and `ci_upper`.
    """
    require_among("method", method, ("average", "conditional"))
    require_alpha(ci_alpha, "ci_alpha")
    require_between("n_bootstrap", n_bootstrap, 0)
    likelihood, rows = likelihood_of(cph), cph.rows
    people = rows[explanatory_columns(cph)]
    for name in (strata, *(reference_values or {})):
        if name not in people:
            raise unknown_name("covariate or stratum of the model", name, people.columns)
    codes, names = group_labels(people[strata], _MOST_GROUPS)
    levels = people[strata].to_numpy()[np.unique(codes, return_index=True)[1]]
    if method == "conditional":
        people = _reference_patient(people, reference_values or {})
    times = np.linspace(0, likelihood.lives.time.max(), 100) if times is None else np.asarray(times, float)
    scenarios = [_Scenario(cph, _with_value(people, strata, level), times) for level in levels]

    def curves(point: np.ndarray, counts: np.ndarray) -> np.ndarray:
        hazard = np.append(0, likelihood.baseline_steps(point, counts).cumsum())
        weights = likelihood.lives.weight * counts if method == "average" else np.ones(1)
        return np.array([each.survival(point, hazard, weights) for each in scenarios])

    point, influence, random = cph.standard_coefficients, cph.influence(), np.random.default_rng(random_state)
    draws = bootstrap_counts(likelihood.lives.patients, len(rows), n_bootstrap, random)
    # Resampling cannot show the doubt in a term that few patients have, so that is drawn besides.
    shortfall = cph.shortfall(sandwich(influence, likelihood.lives.patients))
    centres = random.spawn(1)[0].multivariate_normal(point, shortfall, n_bootstrap)
    replicates = [
        curves(centre + (counts - 1) @ influence, counts)
        for centre, counts in zip(centres, draws, strict=True)
    ]
    survival = curves(point, np.ones(len(rows)))
    tails = [ci_alpha / 2, 1 - ci_alpha / 2]
    lower, upper = np.quantile(replicates, tails, axis=0) if replicates else (survival * np.nan,) * 2

    settings = {"strata": strata, "method": method, "n_bootstrap": n_bootstrap, "ci_alpha": ci_alpha}
    # A slash would start a subgroup in a saved file, and saving sorts the keys.
    keys = [name.replace("/", "\N{DIVISION SLASH}") for name in names]
    adata.uns[uns_key] = {
        **{
            key: {"times": times, "survival": survival[at], "ci_lower": lower[at], "ci_upper": upper[at]}
            for at, key in enumerate(keys)
        },
        "_meta": {
            **settings,
            "groups": keys,
            "duration_col": cph.duration_col,
            "event_col": cph.event_col or "",
        },
    }
    record_step(
        adata, "cox_ph_adjusted_curves", **settings, reference_values=reference_values, seed=random_state
    )


class _Scenario:
    """Some people, as the model sees them, and where each time falls among the slots of their strata."""

    def __init__(self, cph: Any, people: pd.DataFrame, times: np.ndarray) -> None:
        terms = cph.regressors.transform_df(people)["beta_"]
        self.design = ((terms - cph._norm_mean) / cph._norm_std)[cph.params_.index].to_numpy()
        strata = np.zeros(len(people), int)
        if cph.strata:
            strata = cph.stratum_labels.get_indexer(people.set_index(cph.strata).index)
        if (strata < 0).any():
            raise InputError("Some combinations of the model's strata never occur, so they have no baseline.")
        self.parts = []
        for stratum, members in pd.Series(strata).groupby(strata).indices.items():
            first, stop = np.searchsorted(cph.likelihood.slot_stratum, [stratum, stratum + 1])
            reached = first + np.searchsorted(cph.likelihood.slot_time[first:stop], times, side="right")
            self.parts.append((members, first, reached))

    def survival(self, point: np.ndarray, hazard: np.ndarray, weights: np.ndarray) -> np.ndarray:
        predictor, total = self.design @ point, 0
        for members, first, reached in self.parts:
            values, shares = _condensed(predictor[members], weights[members])
            total += np.exp(-np.outer(hazard[reached] - hazard[first], np.exp(values))) @ shares
        return np.clip(total / weights.sum(), 0, 1)


def _condensed(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights shared between neighbours on a fine grid, which moves mean survival by under 0.0001."""
    position = (values - values.min()) / _GRID_STEP
    points = int(position.max()) + 2
    if points >= min(len(values), _MOST_GRID_POINTS):
        return values, weights
    below = position.astype(int)
    upward = weights * (position - below)
    shares = np.bincount(below, weights - upward, points) + np.bincount(below + 1, upward, points)
    return values.min() + _GRID_STEP * np.arange(points), shares


def _reference_patient(people: pd.DataFrame, chosen: Mapping[str, Any]) -> pd.DataFrame:
    patient = people.iloc[:1]
    for name, values in people.items():
        is_label = values.dtype == "category" or values.nunique() <= _MOST_GROUPS
        patient = _with_value(
            patient, name, chosen.get(name, values.mode()[0] if is_label else values.mean())
        )
    return patient


def _with_value(people: pd.DataFrame, name: str, value: Any) -> pd.DataFrame:
    values = people[name]
    if values.dtype == "category" and value not in values.cat.categories:
        raise unknown_name(f"label of {name!r}", value, values.cat.categories)
    return people.assign(**{name: pd.Series(value, people.index, values.dtype)})
