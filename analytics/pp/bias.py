"""Looks for features that go with a sensitive variable, and so could stand in for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix, hstack, issparse

from analytics import pp
from analytics.bias.differences import mean_differences, share_differences
from analytics.bias.proxies import forest_importances
from analytics.bias.sensitive import Sensitive, find_sensitive
from analytics.data import numeric_matrix, record_step, require_among, working_copy
from analytics.data.features import origins
from analytics.data.row_order import canonical_order
from analytics.data.steps import storable_key
from omop_adapter.errors import InputError

_MOST_FORESTS = 100
_MOST_CORRELATED_CELLS = 10_000_000
_GROUP_COLUMNS = ["Sensitive Feature", "Sensitive Group", "Compared Feature"]


def detect_bias(
    adata: AnnData,
    sensitive_features: Iterable[str] | str,
    *,
    run_feature_importances: bool | None = None,
    corr_threshold: float = 0.5,
    smd_threshold: float = 0.5,
    categorical_factor_threshold: float = 2,
    feature_importance_threshold: float = 0.1,
    prediction_confidence_threshold: float = 0.5,
    corr_method: str = "spearman",
    layer: str | None = None,
    copy: bool = False,
    random_state: int = 0,
) -> dict[str, pd.DataFrame] | tuple[dict[str, pd.DataFrame], AnnData]:
    """Tables of the associations that pass their threshold, strongest first; with `copy`, the copy too.

    `sensitive_features` names features, encoded features or columns of `obs`, or is "all" for every feature.

    - `feature_correlations`: between a sensitive variable and a feature; past ten million cells, in a sample.
    - `standardized_mean_differences`: of a numeric feature, between a group and all other rows. One that
      chance explains, given the number of patients, is left out.
    - `categorical_value_counts`: the percentage with a category, in a group and in all other rows.
    - `feature_importances`: the variable's share in a forest that predicts a feature, with that forest's R²
      on other patients. Unless asked for, it is left out for "all".

    Writes `varp["feature_correlations"]`, `uns["smd"]` (all differences) and `uns["bias"]` (the tables).
    """
    require_among("corr_method", corr_method, ("pearson", "spearman"))
    if categorical_factor_threshold < 1:
        raise InputError("categorical_factor_threshold is a ratio of shares, and must be at least 1.")
    values = numeric_matrix(adata, layer=layer)
    variables = find_sensitive(adata, sensitive_features, layer)
    grouping = [variable for variable in variables if variable.has_groups]
    if run_feature_importances is None:
        run_feature_importances = not (isinstance(sensitive_features, str) and sensitive_features == "all")

    correlations, origin, sensitive = _correlations(adata, values, variables, corr_method, random_state)
    differences, is_sure = mean_differences(adata, values, grouping, layer)
    results = {
        "feature_correlations": _ranked(
            _strong_pairs(correlations, origin, sensitive, corr_threshold),
            ["Feature 1", "Feature 2", f"{corr_method.capitalize()} CC"],
        ),
        "standardized_mean_differences": _ranked(
            _large_differences(differences, is_sure, smd_threshold),
            [*_GROUP_COLUMNS, "Standardized Mean Difference"],
        ),
        "categorical_value_counts": _ranked(
            share_differences(adata, values, grouping, layer, categorical_factor_threshold),
            [*_GROUP_COLUMNS, "Category", "Group Percentage", "Others Percentage", "Factor"],
            strength=lambda table: table["Group Percentage"] - table["Others Percentage"],
        ),
    }
    if run_feature_importances:
        closeness = correlations.iloc[sensitive, : adata.n_vars].abs().max().fillna(0).to_numpy()
        targets = np.argsort(-closeness, kind="stable")[:_MOST_FORESTS]
        results["feature_importances"] = _ranked(
            (
                row
                for row in forest_importances(adata, values, variables, targets, random_state)
                if row[2] > feature_importance_threshold and row[3] > prediction_confidence_threshold
            ),
            ["Sensitive Feature", "Predicted Feature", "Feature Importance", "Prediction Score"],
            strength=lambda table: table["Feature Importance"],
        )

    adata = working_copy(adata, copy)
    adata.varp["feature_correlations"] = correlations.to_numpy()[: adata.n_vars, : adata.n_vars]
    adata.uns["smd"] = {
        storable_key(name): table.rename(columns=storable_key) for name, table in differences.items()
    }
    adata.uns["bias"] = {name: table.copy() for name, table in results.items()}
    record_step(
        adata,
        "detect_bias",
        sensitive_features=[variable.name for variable in variables],
        corr_method=corr_method,
        corr_threshold=corr_threshold,
        smd_threshold=smd_threshold,
        categorical_factor_threshold=categorical_factor_threshold,
        feature_importance_threshold=feature_importance_threshold,
        prediction_confidence_threshold=prediction_confidence_threshold,
        layer=layer,
        random_state=random_state,
    )
    return (results, adata) if copy else results


def _correlations(
    adata: AnnData, values: Any, variables: Sequence[Sensitive], method: str, random_state: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Among features and variables of `obs`; the variable behind each column; the sensitive columns."""
    outside = {each.name: each.as_columns() for each in variables if not len(each.positions)}
    names = [*adata.var_names, *(name for table in outside.values() for name in table)]
    origin = np.array([*origins(adata), *(name for name, table in outside.items() for _ in table)], object)
    if blocks := [table.to_numpy(values.dtype) for table in outside.values()]:
        is_sparse = issparse(values)
        values = (
            hstack([values, *map(csr_matrix, blocks)], "csr") if is_sparse else np.hstack([values, *blocks])
        )
    order = canonical_order(adata)
    if adata.n_obs > (most_rows := _MOST_CORRELATED_CELLS // len(names)):
        values = values[order.sample(most_rows, random_state)]
    else:
        values = order.arranged(values)
    correlations = pp.variable_correlations(AnnData(values), method=method)[0]
    sensitive = np.concatenate([*(each.positions for each in variables), np.arange(adata.n_vars, len(names))])
    return pd.DataFrame(correlations.to_numpy(), names, names), origin, np.unique(sensitive)


def _strong_pairs(
    correlations: pd.DataFrame, origin: np.ndarray, sensitive: np.ndarray, threshold: float
) -> Iterator[tuple[str, str, float]]:
    is_done, names, values = np.zeros(len(origin), bool), list(correlations), correlations.to_numpy()
    for at in sensitive:
        for other in np.flatnonzero((np.abs(values[at]) > threshold) & (origin != origin[at]) & ~is_done):
            yield names[at], names[other], values[at, other]
        is_done[at] = True


def _large_differences(
    differences: dict[str, pd.DataFrame], is_sure: dict[str, np.ndarray], threshold: float
) -> Iterator[tuple[Any, ...]]:
    for name, table in differences.items():
        values = table.to_numpy()
        features, groups = np.nonzero((np.abs(values) > threshold) & is_sure[name])
        yield from zip(repeat(name), table.columns[groups], table.index[features], values[features, groups])


def _ranked(rows: Iterable[tuple[Any, ...]], columns: list[str], strength: Any = None) -> pd.DataFrame:
    """The rows by the size of `strength(table)`, or else of their last column."""
    table = pd.DataFrame(list(rows), columns=columns)
    if table.empty:
        return table.astype(float)
    sizes = (strength(table) if strength else table[columns[-1]]).abs().round(10)
    return table.iloc[np.argsort(-sizes.to_numpy(), kind="stable")].reset_index(drop=True)
