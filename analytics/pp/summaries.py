"""Reduces repeated measurements to one row, and relates features to each other."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from itertools import combinations

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import betainc

from analytics.data import NUMERIC, column, dense, record_step, require_among, var_positions
from analytics.data.checks import refuse_text
from analytics.data.columns import Names, as_names, coded_matrix
from analytics.data.columnwise import long_form
from analytics.data.features import TYPE_KEY
from analytics.data.matrices import in_memory
from analytics.distribution import mid_ranks
from analytics.pp.simple_imputation import time_column
from omop_adapter.errors import InputError

_STATISTICS = ("min", "max", "mean", "median", "std", "var", "sum", "count", "first", "last")
_LEAST_PAIRS = 3


def summarize_measurements(
    adata: AnnData,
    *,
    layer: str | None = None,
    var_names: Names = None,
    statistics: Iterable[str] = ("min", "max", "mean"),
    groupby: str | None = None,
    time_key: str | None = None,
) -> AnnData:
    """A new AnnData with the features `<feature>_<statistic>`, and one row for each value of `groupby`.

    Without `groupby`, rows of one name are summarised, over a layer's time axis too. Text is left out.
    "first" and "last" follow `time_key`, or else row order. `obs` keeps what no group varies in.
    """
    statistics = as_names(statistics)
    for statistic in statistics:
        require_among("Each statistic", statistic, _STATISTICS)
    values, names = _numbers(adata, var_names, layer)
    keys = adata.obs_names.to_series() if groupby is None else column(adata, groupby)
    if keys.hasnans:
        raise InputError(f"Some rows have no {groupby!r}. Give them one, or drop them.")
    codes, groups = pd.factorize(keys)
    order = (
        np.argsort(pd.factorize(time_column(adata, time_key), sort=True)[0], kind="stable")
        if time_key
        else slice(None)
    )
    times = values.shape[2] if values.ndim == 3 else 1
    grouped = pd.DataFrame(long_form(values[order])).groupby(np.repeat(codes[order], times))
    # The sum of no values is unmeasured, not zero.
    parts = [grouped.sum(min_count=1) if each == "sum" else grouped.agg(each) for each in statistics]

    first = np.unique(codes, return_index=True)[1]
    steady = [
        name
        for name, cells in adata.obs.items()
        if ((same := pd.factorize(cells)[0]) == same[first][codes]).all()
    ]
    summary = AnnData(
        np.stack(parts, axis=2).reshape(len(groups), -1).astype(float),
        obs=adata.obs[steady].iloc[first].set_axis(pd.Index(groups.astype(str).to_numpy(object), object)),
        var=pd.DataFrame({TYPE_KEY: NUMERIC}, [f"{name}_{each}" for name in names for each in statistics]),
        uns={"sequela": deepcopy(adata.uns.get("sequela", {}))},
    )
    settings = {"var_names": var_names, "statistics": statistics, "groupby": groupby, "time_key": time_key}
    record_step(summary, "summarize_measurements", layer=layer, **settings)
    return summary


def variable_correlations(
    adata: AnnData,
    *,
    layer: str | None = None,
    var_names: Names = None,
    method: str = "pearson",
    agg: str = "mean",
    correction_method: str = "bonferroni",
    alpha: float = 0.05,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Correlations, their p-values, and which are significant after correction for the number of pairs.

    Each pair uses the rows that have both values, and is NaN with fewer than three or if one is constant.
    A time axis is first reduced by `agg`. `correction_method` is "none" or one that statsmodels knows.
    """
    require_among("method", method, ("pearson", "spearman", "kendall"))
    values, names = _numbers(adata, var_names, layer)
    if values.ndim == 3:
        require_among("agg", agg, _STATISTICS)
        owners = np.repeat(np.arange(len(values)), values.shape[2])
        values = pd.DataFrame(long_form(values)).groupby(owners).agg(agg).to_numpy()
    if len(names) < 2:
        raise InputError("Correlations need at least two features that are not text.")
    values = np.where(np.isfinite(values), values, np.nan)
    correlations, p_values = {"pearson": pearson, "spearman": _spearman, "kendall": _kendall}[method](values)

    is_tested = np.triu(~np.isnan(p_values), 1)
    is_significant = np.eye(len(names), dtype=bool)
    is_significant[is_tested] = _rejected(p_values[is_tested], correction_method, alpha)
    frames = [
        pd.DataFrame(each, names, names)
        for each in (correlations, p_values, is_significant | is_significant.T)
    ]
    return frames[0], frames[1], frames[2]


def _numbers(adata: AnnData, names: Names, layer: str | None) -> tuple[np.ndarray, pd.Index]:
    positions, (values, labels) = var_positions(adata, names), coded_matrix(adata, layer)
    is_text = np.isin(positions, list(labels))
    refuse_text([] if names is None else adata.var_names[positions[is_text]])
    return dense(in_memory(values)[:, positions[~is_text]]).astype(float, copy=False), adata.var_names[
        positions[~is_text]
    ]


def _rejected(p_values: np.ndarray, method: str, alpha: float) -> np.ndarray:
    if method in ("none", "bonferroni") or not len(p_values):
        return p_values * (1 if method == "none" else len(p_values)) < alpha
    from statsmodels.stats.multitest import multipletests, multitest_alias

    require_among("correction_method", method, ["none", *multitest_alias])
    return multipletests(p_values, alpha, method)[0]


def pearson(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation of each pair of columns over the rows that have both, and its p-value."""
    is_known = (~np.isnan(values)).astype(float)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(is_known.sum(axis=0), 1))
    counts, sums, squares = (each.T @ is_known for each in (is_known, centred, np.square(centred)))
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = squares - sums**2 / counts
        spreads[(spreads <= 1e-12 * squares) | (counts < _LEAST_PAIRS)] = np.nan
        correlations = ((centred.T @ centred - sums * sums.T / counts) / np.sqrt(spreads * spreads.T)).clip(
            -1, 1
        )
    return correlations, betainc(counts / 2 - 1, 0.5, 1 - correlations**2)


def _spearman(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks depend on which rows a pair shares, so pairs with different gaps are ranked again."""
    ranks = np.array([mid_ranks(cells) for cells in np.ascontiguousarray(values.T)]).T
    correlations, p_values = pearson(ranks)
    is_known, places = ~np.isnan(values.T), np.nan_to_num(ranks.T).astype(int)

    def shared_ranks(places: np.ndarray) -> np.ndarray:
        tied = np.bincount(places)
        return (np.cumsum(tied) - tied / 2)[places]

    patterns = pd.factorize(np.array([np.packbits(each).tobytes() for each in is_known], object))[0].tolist()
    for one, other in combinations(range(values.shape[1]), 2):
        if patterns[one] != patterns[other]:
            rows = is_known[one] & is_known[other]
            found = pearson(np.array([shared_ranks(places[at][rows]) for at in (one, other)]).T)
            for table, pair in zip((correlations, p_values), found, strict=True):
                table[one, other] = table[other, one] = pair[0, 1]
    return correlations, p_values


def _kendall(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.stats import kendalltau

    correlations, p_values = pearson(values)
    for one, other in np.argwhere(np.triu(~np.isnan(correlations), 1)):
        pair = values[:, [one, other]]
        found = kendalltau(*pair[~np.isnan(pair).any(axis=1)].T)
        correlations[[one, other], [other, one]], p_values[[one, other], [other, one]] = found
    return correlations, p_values
