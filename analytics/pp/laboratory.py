"""Flags the laboratory values that stand out from the rest of the cohort."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import (
    column,
    record_step,
    require_among,
    working_copy,
)
from analytics.data.columns import Names, add_to_obs, coded_matrix, numeric_positions, require_flat
from analytics.data.columnwise import read_columns
from analytics.distribution import sorted_quantiles

if TYPE_CHECKING:
    from anndata import AnnData

# The median absolute deviation of a normal distribution.
_MAD_PER_SD = 0.6745


def qc_lab_measurements(
    adata: AnnData,
    *,
    layer: str | None = None,
    var_names: Names = None,
    method: str = "iqr",
    score_type: str = "zscore",
    add_flag: bool = True,
    add_score: bool = True,
    groupby: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Write `obs["<feature>_outlier"]` and `obs["<feature>_score"]`, within each group if there are groups.

    An outlier is beyond 1.5 "iqr", the central 95% ("quantile"), 3 standard deviations ("zscore") or a
    "modified_zscore" of 3.5. The score is a "zscore", an "iqr_distance" from the median or a "percentile".
    """
    require_among("method", method, ("iqr", "quantile", "zscore", "modified_zscore"))
    require_among("score_type", score_type, ("zscore", "iqr_distance", "percentile"))
    adata = working_copy(adata, copy)
    positions, values = numeric_positions(adata, var_names, layer), coded_matrix(adata, layer)[0]
    require_flat(values)
    members: list[Any] = [slice(None)]
    if groupby is not None:
        groups, levels = pd.factorize(column(adata, groupby))
        members = [np.flatnonzero(groups == at) for at in range(len(levels))]
    added: dict[str, np.ndarray] = {}
    for name, cells in zip(adata.var_names[positions], read_columns(values, positions), strict=True):
        flags, scores = np.isinf(cells), np.full(adata.n_obs, np.nan)
        cells[flags] = np.nan
        for rows in members:
            ordered = np.sort(own := cells[rows])
            if len(ordered := ordered[: np.searchsorted(ordered, np.nan)]) > 1:
                low, high = _fences(ordered, method)
                flags[rows] |= (own < low) | (own > high)
                scores[rows] = _scores(own, ordered, score_type)
        added |= {f"{name}_outlier": flags} if add_flag else {}
        added |= {f"{name}_score": scores} if add_score else {}
    add_to_obs(adata, added)
    settings = {"var_names": var_names, "method": method, "score_type": score_type, "groupby": groupby}
    record_step(adata, "qc_lab_measurements", layer=layer, **settings)
    return adata if copy else None


def _fences(ordered: np.ndarray, method: str) -> tuple[float, float]:
    if method in ("iqr", "quantile"):
        low, high = sorted_quantiles(ordered, [0.25, 0.75] if method == "iqr" else [0.025, 0.975])
        reach = 1.5 * (high - low) * (method == "iqr")
        return low - reach, high + reach
    centre = ordered.mean() if method == "zscore" else np.median(ordered)
    reach = (
        3 * ordered.std() if method == "zscore" else 3.5 * np.median(np.abs(ordered - centre)) / _MAD_PER_SD
    )
    return centre - (reach or np.inf), centre + (reach or np.inf)


def _scores(values: np.ndarray, ordered: np.ndarray, score_type: str) -> np.ndarray:
    if score_type == "percentile":
        return 100 * pd.Series(values).rank(pct=True).to_numpy()
    if score_type == "zscore":
        return (values - ordered.mean()) / (ordered.std() if ordered[0] < ordered[-1] else np.nan)
    lower, median, upper = sorted_quantiles(ordered, [0.25, 0.5, 0.75])
    return (values - median) / ((upper - lower) or np.nan)
