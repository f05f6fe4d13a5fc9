"""Covariates as a matrix of numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd
from formulaic import model_matrix

from analytics.data import require_complete
from analytics.data.features import one_hot_groups
from analytics.modelling.checks import evaluating_formula
from analytics.modelling.formulas import Formula, parse_formula

if TYPE_CHECKING:
    from anndata import AnnData

# Names of columns, or the right side of a formula.
Covariates = str | Iterable[str]


def as_formula(adata: AnnData, covariates: Covariates) -> Formula:
    if not isinstance(covariates, str):
        return Formula.of(dict.fromkeys(covariates))
    is_name = covariates in adata.obs or covariates in adata.var_names
    return Formula.of([covariates]) if is_name else parse_formula(covariates)


def other_features(adata: AnnData, taken: Iterable[str | None]) -> list[str]:
    """The features that are not `taken`. Each encoded one loses its first indicator, as the reference."""
    left_out = {
        *taken,
        *(adata.var_names[group[0]] for group in one_hot_groups(adata).values() if len(group) > 1),
    }
    return [name for name in adata.var_names if name not in left_out]


def design_matrix(table: pd.DataFrame, formula: Formula, *, every_level: bool = False) -> pd.DataFrame:
    """The formula's terms without an intercept. Text loses its first label unless `every_level`."""
    table = pd.DataFrame({name: table[name].values for name in formula.covariates}, table.index, copy=False)
    if formula.is_plain:
        text = [name for name, kind in table.dtypes.items() if kind == "category"]
        if not text:
            return table
        return pd.get_dummies(table, prefix_sep=": ", columns=text, drop_first=not every_level, dtype=float)
    with evaluating_formula():
        terms = model_matrix(
            formula.for_formulaic(),
            table.reset_index(drop=True),
            context={},
            na_action="ignore",
            ensure_full_rank=not every_level,
        )
    design = pd.DataFrame(terms.to_numpy(float), table.index, terms.columns)
    require_complete(design.to_numpy(), design.columns)
    return design.drop(columns="Intercept", errors="ignore")
