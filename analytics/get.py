"""Frames of an AnnData's values and results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import frame, unknown_name
from analytics.data.columns import Names, as_names
from analytics.tl.ranking_tables import rank_features_groups_df

if TYPE_CHECKING:
    from anndata import AnnData

__all__ = ["obs_df", "rank_features_groups_df", "var_df"]


def obs_df(
    adata: AnnData, keys: Names = (), obsm_keys: Iterable[tuple[str, int]] = (), *, layer: str | None = None
) -> pd.DataFrame:
    """Features and `obs` columns by name, then columns of `obsm` such as `("X_pca", 0)`."""
    return frame(adata, as_names(keys), layer).assign(**_columns(adata.obsm, obsm_keys))


def var_df(
    adata: AnnData, keys: Names = (), varm_keys: Iterable[tuple[str, int]] = (), *, layer: str | None = None
) -> pd.DataFrame:
    """A row for each feature: `var` columns and the values of named rows, then columns of `varm`."""
    columns = {}
    for key in as_names(keys):
        if key in adata.var:
            columns[key] = adata.var[key]
        elif key in adata.obs_names:
            columns[key] = frame(adata[key], None, layer).iloc[0]
        else:
            raise unknown_name("var column or row", key, adata.var)
    return pd.DataFrame(columns | _columns(adata.varm, varm_keys), adata.var_names)


def _columns(arrays: Any, keys: Iterable[tuple[str, int]]) -> dict[str, Any]:
    columns = {}
    for key, at in keys:
        if key not in arrays:
            raise unknown_name("array", key, arrays)
        columns[f"{key}-{at}"] = np.asarray(arrays[key])[:, at]
    return columns
