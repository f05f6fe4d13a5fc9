"""How complete each row and feature is, and how each feature is distributed."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import (
    CATEGORICAL,
    NUMERIC,
    dense,
    feature_types,
    numeric_matrix,
    record_step,
    unknown_name,
    working_copy,
)
from analytics.data.columns import as_names, coded_matrix
from analytics.data.columnwise import read_columns, row_blocks
from analytics.data.features import MODE_KEY
from analytics.distribution import sufficient_statistics
from analytics.pp.missingness import missing_cells, missing_counts

if TYPE_CHECKING:
    from anndata import AnnData

_STATISTICS = ["observed", "total", "squared_deviations", "minimum", "median", "maximum", "outliers"]


def qc_metrics(
    adata: AnnData, qc_vars: Collection[str] = (), *, layer: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write metrics of each row to `obs` and of each feature to `var`, and return both sets.

    Both get `missing_values_abs`, `missing_values_pct`, `entropy_of_missingness`, and among categorical
    features `unique_values_abs` and `unique_values_ratio`. Features that are not text or encoded get `mean`,
    `median`, `standard_deviation` (divided by n), `min`, `max`, `iqr_outliers`, and numeric ones also
    `coefficient_of_variation`, `range_ratio`, `is_constant` and `constant_variable_ratio`.
    For each boolean `var` column in `qc_vars`, rows get the total of those features and its share.
    """
    adata = working_copy(adata, copy=False)
    values, labels = coded_matrix(adata, layer)
    types, mask = feature_types(adata, layer).to_numpy(), missing_cells(values)
    cells = int(np.prod(values.shape))
    obs = _completeness(missing_counts(mask, 1), cells / max(adata.n_obs, 1), adata.obs_names)
    var = _completeness(missing_counts(mask, 0), cells / max(adata.n_vars, 1), adata.var_names)
    del mask

    categories = np.flatnonzero(types == CATEGORICAL)
    by_row, by_feature = np.full((2, adata.n_obs), np.nan), np.full((2, adata.n_vars), np.nan)
    if len(categories):
        by_row = _distinct_by_row(values, categories, labels)
        for at, column in zip(categories, read_columns(values, categories), strict=True):
            observed = column[~np.isnan(column)]
            by_feature[:, at] = len(pd.unique(observed)), len(observed)
    for metrics, (distinct, observed) in (obs, by_row), (var, by_feature):
        metrics["unique_values_abs"] = distinct
        metrics["unique_values_ratio"] = 100 * distinct / np.where(observed > 0, observed, np.nan)

    is_encoded = (
        adata.var[MODE_KEY].notna().to_numpy() if MODE_KEY in adata.var else np.zeros(adata.n_vars, bool)
    )
    measured = np.setdiff1d(np.flatnonzero(~is_encoded), list(labels))
    for name, metric in _distributions(values, measured, types == NUMERIC).items():
        var[name] = metric.to_numpy()
    for name in as_names(qc_vars):
        _add_totals(obs, adata, name, layer)

    adata.obs[list(obs)], adata.var[list(var)] = obs, var
    record_step(adata, "qc_metrics", qc_vars=qc_vars, layer=layer)
    return obs, var


def _completeness(missing: np.ndarray, total: float, index: pd.Index) -> pd.DataFrame:
    share = missing / max(total, 1)
    entropy = sum(-part * np.log2(np.where(part > 0, part, 1)) for part in (share, 1 - share))
    metrics = {
        "missing_values_abs": missing,
        "missing_values_pct": 100 * share,
        "entropy_of_missingness": entropy,
    }
    return pd.DataFrame(metrics, index)


def _distinct_by_row(values: Any, positions: np.ndarray, labels: dict[int, list[str]]) -> np.ndarray:
    """How many different values each row has among these features, and how many values."""
    # The same label has different codes in different features, so each gets a number of its own.
    every_label = pd.Index([label for each in labels.values() for label in each]).unique()
    numbers = {at: np.append(-0.123 - every_label.get_indexer(each), np.nan) for at, each in labels.items()}
    counts = np.empty((2, values.shape[0]))
    for rows in row_blocks(values):
        block = dense(values[rows][:, positions]).astype(float, order="C")
        for place in np.flatnonzero(np.isin(positions, list(labels))):
            block[:, place] = numbers[positions[place]][np.fmax(block[:, place], -1).astype(int)]
        block = np.sort(block.reshape(len(block), -1), axis=1)
        observed = (~np.isnan(block)).sum(axis=1)
        counts[:, rows] = observed - (block[:, 1:] == block[:, :-1]).sum(axis=1), observed
    return counts


def _distributions(values: Any, positions: np.ndarray, is_numeric: np.ndarray) -> pd.DataFrame:
    rows = [sufficient_statistics(column) for column in read_columns(values, positions)]
    found = pd.DataFrame(rows, positions, _STATISTICS, float).reindex(range(values.shape[1]))
    mean = found["total"] / found["observed"]
    deviation = np.sqrt(found["squared_deviations"] / found["observed"])
    extent = (found["maximum"] - found["minimum"]).where(is_numeric)
    is_constant = (extent == 0).astype(float).where(extent.notna())
    return pd.DataFrame(
        {
            "mean": mean,
            "median": found["median"],
            "standard_deviation": deviation,
            "min": found["minimum"],
            "max": found["maximum"],
            "iqr_outliers": found["outliers"] > 0,
            "coefficient_of_variation": (deviation / mean).where(is_numeric & (mean != 0)),
            "range_ratio": (100 * extent / mean).where(mean != 0),
            "is_constant": is_constant,
            "constant_variable_ratio": 100 * is_constant.mean(),
        }
    )


def _add_totals(obs: pd.DataFrame, adata: AnnData, name: str, layer: str | None) -> None:
    def totals(names: pd.Index) -> np.ndarray:
        values = numeric_matrix(adata, names, layer)
        return np.concatenate([np.nansum(dense(values[rows]), axis=1) for rows in row_blocks(values)])

    if name not in adata.var:
        raise unknown_name("var column", name, adata.var)
    obs[f"total_features_{name}"] = part = totals(adata.var_names[adata.var[name].astype(bool)])
    obs["total_features"] = whole = totals(adata.var_names.delete(list(coded_matrix(adata, layer)[1])))
    obs[f"log1p_total_features_{name}"] = np.log1p(np.where(part > -1, part, np.nan))
    obs[f"pct_features_{name}"] = 100 * part / np.where(whole != 0, whole, np.nan)
