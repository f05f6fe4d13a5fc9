"""Correlations between features, over the rows that have both."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import betainc

from analytics.data import patient_groups, require_among
from analytics.data.checks import require_alpha
from analytics.data.columns import Names, dense_numbers
from analytics.data.patients import PatientKey
from analytics.distribution import known_and_centred, mid_ranks
from analytics.modelling.resampling import sums_by_patient
from analytics.pp.summaries import STATISTICS, summarised
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_LEAST_PAIRS = 3


def variable_correlations(
    adata: AnnData,
    *,
    layer: str | None = None,
    var_names: Names = None,
    method: str = "pearson",
    agg: str = "mean",
    correction_method: str = "bonferroni",
    alpha: float = 0.05,
    patient_key: PatientKey = None,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Correlations, their p-values, and which are significant after correction for the number of pairs.

    Each pair uses the rows that have both values, and is NaN with fewer than three or if one is constant.
    A time axis is first reduced by `agg`. `correction_method` is "none" or one that statsmodels knows.
    Repeated visits count for less in p, which for Kendall is then Spearman's. Nothing is written.
    """
    require_among("method", method, ("pearson", "spearman", "kendall"))
    require_alpha(alpha)
    values, names = dense_numbers(adata, var_names, layer)
    if values.ndim == 3:
        require_among("agg", agg, STATISTICS)
        [values] = summarised(values, np.arange(len(values)), [agg])
    if len(names) < 2:
        raise InputError("Correlations need at least two features that are not text.")
    values = np.where(np.isfinite(values), values, np.nan)
    correlations, p_values = {"pearson": _pearson, "spearman": _spearman, "kendall": _kendall}[method](values)

    if (patients := patient_groups(adata, patient_key)) is not None:
        tested = _spearman(values)[0] if method == "kendall" else correlations
        p_values = _p_values(
            tested, _effective_rows(values if method == "pearson" else _ranks(values), patients)
        )
    is_tested = np.triu(~np.isnan(p_values), 1)
    is_significant = np.eye(len(names), dtype=bool)
    is_significant[is_tested] = _rejected(p_values[is_tested], correction_method, alpha)
    frames = [
        pd.DataFrame(each, names, names)
        for each in (correlations, p_values, is_significant | is_significant.T)
    ]
    return frames[0], frames[1], frames[2]


def _rejected(p_values: np.ndarray, method: str, alpha: float) -> np.ndarray:
    if method in ("none", "bonferroni") or not len(p_values):
        return p_values * (1 if method == "none" else len(p_values)) < alpha
    from statsmodels.stats.multitest import multipletests, multitest_alias

    require_among("correction_method", method, ["none", *multitest_alias])
    return multipletests(p_values, alpha, method)[0]


def _pearson(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation of each pair of columns over the rows that have both, and its p-value."""
    is_known, centred = known_and_centred(values)
    counts, sums, squares = (each.T @ is_known for each in (is_known, centred, np.square(centred)))
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = squares - sums**2 / counts
        spreads[(spreads <= 1e-12 * squares) | (counts < _LEAST_PAIRS)] = np.nan
        products = centred.T @ centred - sums * sums.T / counts
        correlations = (products / np.sqrt(spreads * spreads.T)).clip(-1, 1)
    return correlations, _p_values(correlations, counts)


def _p_values(correlations: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return betainc(rows / 2 - 1, 0.5, 1 - correlations**2)


def _effective_rows(values: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """How many independent rows each pair is worth, given how alike a patient's rows are (Moulton 1986)."""
    is_known, centred = known_and_centred(values)
    rows, squares = is_known.sum(axis=0), np.square(centred).sum(axis=0)
    pairs_of_rows = np.square(sums_by_patient(is_known, patients)).sum(axis=0) - rows
    products = np.square(sums_by_patient(centred, patients)).sum(axis=0) - squares
    with np.errstate(divide="ignore", invalid="ignore"):
        likeness = np.nan_to_num(products / pairs_of_rows / (squares / rows)).clip(0, 1)
        companions = np.nan_to_num(pairs_of_rows / rows)
    design_effects = 1 + np.minimum.outer(companions, companions) * np.outer(likeness, likeness)
    return is_known.T @ is_known / design_effects


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.array([mid_ranks(cells) for cells in np.ascontiguousarray(values.T)]).T


def _spearman(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks depend on which rows a pair shares, so pairs with different gaps are ranked again."""
    ranks = _ranks(values)
    correlations, p_values = _pearson(ranks)
    is_known, places = ~np.isnan(values.T), np.nan_to_num(ranks.T).astype(int)

    def shared_ranks(places: np.ndarray) -> np.ndarray:
        tied = np.bincount(places)
        return (np.cumsum(tied) - tied / 2)[places]

    patterns = pd.factorize(np.array([np.packbits(each).tobytes() for each in is_known], object))[0].tolist()
    for one, other in combinations(range(values.shape[1]), 2):
        if patterns[one] != patterns[other]:
            rows = is_known[one] & is_known[other]
            found = _pearson(np.array([shared_ranks(places[at][rows]) for at in (one, other)]).T)
            for table, pair in zip((correlations, p_values), found, strict=True):
                table[one, other] = table[other, one] = pair[0, 1]
    return correlations, p_values


def _kendall(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.stats import kendalltau

    correlations, p_values = _pearson(values)
    for one, other in np.argwhere(np.triu(~np.isnan(correlations), 1)):
        pair = values[:, [one, other]]
        found = kendalltau(*pair[~np.isnan(pair).any(axis=1)].T)
        correlations[[one, other], [other, one]], p_values[[one, other], [other, one]] = found
    return correlations, p_values
