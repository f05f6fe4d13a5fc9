"""The table and formula that lifelines' regression models are given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data.checks import listed
from analytics.data.patients import PatientKey
from analytics.modelling.checks import require_covariates
from analytics.modelling.design import Covariates, as_formula, design_matrix, other_features
from analytics.modelling.formulas import Formula
from analytics.modelling.rows import Rows, model_rows, warn
from analytics.survival.lifetimes import Lifetimes
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True)
class RegressionRows:
    """`formula` is None where every other column of the table is a numeric covariate, which is quicker."""

    rows: Rows
    lives: Lifetimes
    formula: str | None

    @property
    def table(self) -> pd.DataFrame:
        return self.rows.table.reset_index(drop=True)


def regression_rows(
    adata: AnnData,
    outcome: tuple[str, str | None, str | None, str | None],
    covariates: Covariates | None,
    *,
    strata: Sequence[str] = (),
    ancillary: Formula | None = None,
    layer: str | None,
    missing: str,
    patient_key: PatientKey,
) -> RegressionRows:
    """`outcome` names the duration, event, weight and entry. Without `covariates`, all other features are."""
    taken = [*outcome, *strata]
    if covariates is None:
        covariates = other_features(adata, [*taken, patient_key or None])
    formula = as_formula(adata, covariates)
    names = list(dict.fromkeys([*formula.covariates, *(ancillary.covariates if ancillary else [])]))
    if not formula.terms:
        raise InputError("The model has no covariates. Name some with formula=, or use sq.tl.kaplan_meier.")
    if twice := [name for name in names if name in taken]:
        raise InputError(f"{listed(twice)} cannot be a covariate and also a time, event, weight or stratum.")
    rows = model_rows(
        adata, [*taken, *names], layer=layer, missing=missing, patient_key=patient_key, outcomes=outcome[:2]
    )
    lives = Lifetimes.of(rows, *outcome)
    require_events(lives, outcome[1])
    require_covariates(rows.table[names])
    # lifelines would drop the rows for which a term has no value, such as the logarithm of a negative.
    for each in (formula, ancillary):
        if each and not each.is_plain:
            design_matrix(rows.table, each)
    is_numeric = formula.is_plain and ancillary is None and rows.table[names].select_dtypes("category").empty
    return RegressionRows(rows, lives, None if is_numeric else formula.for_formulaic())


def require_events(lives: Lifetimes, event_col: str | None) -> None:
    if not lives.event.any():
        raise InputError(f"No row has an event: {event_col!r} is always 0. It must be 1 for an event.")


def without_zero_times(lives: Lifetimes, duration_col: str) -> Lifetimes:
    """Models of log time need positive times. A tiny stand-in for 0 would bend the fit as an outlier."""
    is_zero = lives.time == 0
    if len(np.unique(lives.time)) < 2:
        raise InputError(
            f"The duration {duration_col!r} is constant, so no distribution can be fitted to it."
        )
    if not is_zero.any():
        return lives
    half = lives.time[~is_zero].min() / 2
    warn(
        f"{is_zero.sum():,} rows have a {duration_col!r} of 0, which is read as {half:g}: half the next time."
    )
    return replace(lives, time=np.where(is_zero, half, lives.time))


def explanatory_columns(fitter: Any) -> list[str]:
    """The covariates and strata among the `.rows` of a fitted model."""
    roles = ("duration_col", "event_col", "weights_col", "entry_col", "cluster_col")
    taken = [getattr(fitter, role, None) for role in roles]
    return [name for name in fitter.rows if name not in taken]
