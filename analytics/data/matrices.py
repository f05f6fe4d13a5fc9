"""Reading and replacing `X` or a layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse

from analytics.data.checks import unknown_name
from analytics.data.columnwise import is_on_disk
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def matrix(adata: AnnData, layer: str | None = None) -> Any:
    """`X` or a layer as it is stored: dense, sparse or on disk, and not a copy."""
    if layer is not None and layer not in adata.layers:
        raise unknown_name("layer", layer, adata.layers)
    values = adata.X if layer is None else adata.layers[layer]
    if values is None:
        raise InputError("X is empty. Name the layer that holds the values with layer=.")
    return values


def set_matrix(adata: AnnData, values: Any, layer: str | None = None) -> None:
    if values is (adata.X if layer is None else adata.layers.get(layer)):
        return
    if layer is None:
        adata.X = values
    else:
        adata.layers[layer] = values


def dense(values: Any) -> np.ndarray:
    """Any matrix as an array in memory. An array is not copied."""
    values = in_memory(values)
    return values.toarray() if issparse(values) else values


def in_memory(values: Any) -> Any:
    """An array or a sparse matrix, loaded if it was on disk."""
    values = values.to_memory() if hasattr(values, "to_memory") else values
    return values if issparse(values) else np.asarray(values)


def working_copy(adata: AnnData, copy: bool) -> AnnData:
    """The object that a step may change: a copy if asked for, and never a view of another's data."""
    if copy:
        # Loading always gives a plain AnnData, where copying keeps a subclass.
        is_in_file = adata.isbacked or (adata.X is not None and is_on_disk(adata.X))
        return adata.to_memory(copy=True) if is_in_file else adata.copy()
    if adata.is_view:
        if adata.isbacked:
            raise InputError("Part of a file cannot be changed in place. Load it first, with .to_memory().")
        adata._init_as_actual(adata.copy())
    return adata


def keep_only(adata: AnnData, chosen: np.ndarray, axis: int) -> None:
    """Cut the table down to these rows (axis 0) or features, in place. AnnData has no public way to."""
    (adata._inplace_subset_var if axis else adata._inplace_subset_obs)(chosen)
