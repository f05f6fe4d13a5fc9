"""Factor analysis of mixed data (Pagès 2004): PCA in which a number and a category weigh alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, diags, hstack

from analytics.data import (
    CATEGORICAL,
    feature_types,
    record_step,
    require_between,
    require_complete,
    var_positions,
    working_copy,
)
from analytics.data.columns import Names, as_floats, feature_columns
from analytics.data.features import one_hot_groups
from analytics.data.groups import group_name, indicator
from analytics.data.row_order import RowOrder, canonical_order
from analytics.geometry.components import blocks_of, fit_components, project

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_DENSE_CELLS = 2**23


def famd(
    adata: AnnData,
    *,
    n_components: int = 2,
    var_names: Names = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Components of numbers and categories together. Text needs no encoding, and numbers no scaling.

    Writes `obsm["X_famd"]`; `variance`, `variance_ratio` and the `loadings` of each number and level in
    `uns["famd"]`; and `varm["famd_loadings"]`, where a category has the root sum of squares of its levels.
    """
    adata, key = working_copy(adata, copy), key_added or "famd"
    positions = var_positions(adata, var_names)
    require_between("n_components", n_components, 1, adata.n_obs - 1)
    require_between("The number of features", len(positions), 1)
    order = canonical_order(adata)
    parts, labels = zip(*_weighted_columns(adata, positions, layer, order), strict=True)
    names, widths = np.concatenate(labels), np.array([len(each) for each in labels])
    require_between("n_components", n_components, 1, len(names))
    table = hstack(parts, format="csr")
    blocks = blocks_of(table.toarray() if adata.n_obs * len(names) <= _MOST_DENSE_CELLS else table)
    found = fit_components(blocks, names, n_components)

    firsts, loadings = np.cumsum(widths) - widths, np.zeros((adata.n_vars, n_components))
    overall = np.sqrt(np.add.reduceat(found.axes**2, firsts))
    loadings[positions] = np.where(widths[:, None] == 1, found.axes[firsts], overall)
    adata.obsm[f"X_{key}"] = order.restored(project(blocks, adata.n_obs, found.mean, found.axes))
    adata.varm[f"{key}_loadings"] = loadings
    adata.uns[key] = {
        "params": {"n_components": n_components},
        "variance": found.variance * (adata.n_obs - 1) / adata.n_obs,
        "variance_ratio": found.variance / found.total_variance,
        "loadings": pd.DataFrame(found.axes, names, [f"Factor {at + 1}" for at in range(n_components)]),
    }
    record_step(adata, "famd", n_components=n_components, var_names=var_names, layer=layer, key_added=key)
    return adata if copy else None


def _weighted_columns(
    adata: AnnData, positions: np.ndarray, layer: str | None, order: RowOrder
) -> Iterator[tuple[Any, list[str]]]:
    """Each feature's columns and names: a number over its SD, and a level over the root of its share."""
    types = feature_types(adata, layer).to_numpy()
    encoded = {at for members in one_hot_groups(adata).values() for at in members}
    columns = map(order.arranged, feature_columns(adata, positions, layer))
    for at, cells in zip(positions, columns, strict=True):
        numbers = as_floats(cells)[:, None]
        require_complete(numbers, [str(cells.name)])
        if at in encoded:
            yield csr_matrix(numbers / (np.sqrt(np.abs(numbers).mean()) or 1)), [str(cells.name)]
        elif cells.dtype == "category" or types[at] == CATEGORICAL:
            codes, levels = pd.factorize(cells, sort=True)
            weights = diags((np.bincount(codes) / len(codes)) ** -0.5)
            yield (
                indicator(codes, len(levels)).T @ weights,
                [f"{cells.name}_{group_name(each)}" for each in levels],
            )
        else:
            # Taking off the median leaves the zeros of a rare count as they are.
            shifted = numbers - np.quantile(numbers, 0.5, method="lower")
            yield csr_matrix(shifted / (shifted.std() or 1)), [str(cells.name)]
