"""Finds the features that vary more than others of their size."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analytics.data import numeric_matrix, record_step, working_copy
from analytics.data.checks import listed
from analytics.data.columnwise import read_columns
from analytics.data.matrices import keep_only
from analytics.data.row_order import canonical_order
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_LEAST_NEIGHBOURS = 8
_MOST_KNOTS = 200


def highly_variable_features(
    adata: AnnData,
    *,
    layer: str | None = None,
    top_features_percentage: float = 0.2,
    span: float = 0.3,
    subset: bool = False,
    inplace: bool = True,
) -> pd.DataFrame | None:
    """Rank features by their variance over that expected at their mean (Stuart et al. 2019, Seurat v3).

    It needs values that are not negative, so run it before scaling. Writes to `var`, or returns if not
    `inplace`: `highly_variable`, `highly_variable_rank`, `means`, `variances` and `variances_norm`.
    """
    if not 0 < top_features_percentage <= 1:
        raise InputError(f"top_features_percentage is a share, like 0.2, not {top_features_percentage}.")
    values, positions = numeric_matrix(adata, None, layer), np.arange(adata.n_vars)
    moments, order = np.zeros((5, adata.n_vars)), canonical_order(adata)
    for at, cells in enumerate(map(order.arranged, read_columns(values, positions))):
        if len(known := cells.compress(np.isfinite(cells))) > 1:
            moments[:, at] = len(known), known.mean(), known.var(ddof=1), known.min(), known.max()
    counts, means, variances, least, most = moments
    if (least < 0).any():
        raise InputError(
            f"There are negative values in {listed(adata.var_names[least < 0])}. "
            "Run this before scaling, or after sq.pp.offset_negative_values."
        )

    varies, expected = least < most, np.full(adata.n_vars, np.inf)
    expected[varies] = np.exp(_loess(np.log(means[varies]), np.log(variances[varies]), span))
    normalised = variances / expected
    # A value counts as at most sqrt(n) deviations high, so that one outlier does not make a feature variable.
    caps = np.sqrt(expected * np.maximum(counts, 1))
    spiked = np.flatnonzero(most - means > caps)
    for position, cells in zip(spiked, map(order.arranged, read_columns(values, spiked)), strict=True):
        capped = np.minimum(cells[np.isfinite(cells)] - means[position], caps[position])
        normalised[position] = capped @ capped / (len(capped) - 1) / expected[position]

    ranks = np.argsort(np.argsort(-normalised, kind="stable"))
    is_chosen = (ranks < max(int(top_features_percentage * adata.n_vars), 1)) & (normalised > 0)
    found = {"highly_variable": is_chosen, "highly_variable_rank": np.where(is_chosen, ranks, np.nan)}
    table = pd.DataFrame(
        found | {"means": means, "variances": variances, "variances_norm": normalised}, adata.var_names
    )
    if not inplace:
        return table[is_chosen] if subset else table
    adata = working_copy(adata, copy=False)
    adata.var[list(table)] = table
    if subset:
        keep_only(adata, is_chosen, 1)
    settings = {"top_features_percentage": top_features_percentage, "span": span, "subset": subset}
    record_step(adata, "highly_variable_features", layer=layer, **settings)
    return None


def _loess(x: np.ndarray, y: np.ndarray, span: float) -> np.ndarray:
    """Local quadratic regression with tricube weights. Too few points for that get one straight line."""
    if len(x) < _LEAST_NEIGHBOURS:
        design = np.vander(x, 2 if len(x) > 2 else 1)
        return design @ np.linalg.lstsq(design, y)[0]
    neighbours = min(max(int(span * len(x)), _LEAST_NEIGHBOURS), len(x))
    knots, shares = np.unique(x), np.linspace(0, 1, _MOST_KNOTS)
    if len(x) > _MOST_KNOTS:
        knots = np.union1d(np.quantile(x, shares), x.min() + shares * np.ptp(x))
    fitted = []
    for knot in knots:
        distances = np.abs(x - knot)
        reach = max(np.partition(distances, neighbours - 1)[neighbours - 1], 1e-9)
        roots = (1 - np.minimum(distances / reach, 1) ** 3) ** 1.5
        fitted.append(np.linalg.lstsq(np.vander((x - knot) / reach, 3) * roots[:, None], y * roots)[0][-1])
    return np.interp(x, knots, fitted)
