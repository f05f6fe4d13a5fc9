"""The record of which values were missing, and the warnings that every imputer gives."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_matrix, issparse, vstack

from analytics.data import record_step, recorded_steps, working_copy
from analytics.data.alterations import MASK_KEY, mask_key
from analytics.data.checks import listed
from analytics.data.columns import coded_matrix
from analytics.data.columnwise import is_on_disk, row_blocks

if TYPE_CHECKING:
    from anndata import AnnData


def missing_data_mask(
    adata: AnnData,
    *,
    layer: str | None = None,
    mask_values: Iterable[float] | None = None,
    key_added: str = MASK_KEY,
    copy: bool = False,
) -> AnnData | None:
    """Write `layers[key_added]`: true where a value is NaN, or one of `mask_values`.

    An imputer's record under that key is added to, and never erased.
    """
    adata, sentinels = working_copy(adata, copy), list(mask_values or ())
    mask = missing_cells(coded_matrix(adata, layer)[0], sentinels)
    imputed = (
        each["settings"]["layer"] for each in recorded_steps(adata) if each["step"].endswith("_impute")
    )
    adata.layers[key_added] = _joined(adata, key_added, mask) if key_added in map(mask_key, imputed) else mask
    record_step(adata, "missing_data_mask", layer=layer, mask_values=sentinels, key_added=key_added)
    return adata if copy else None


def missing_cells(values: Any, sentinels: list[float] | None = None) -> Any:
    """A matrix of booleans in memory, sparse if the values are."""
    if is_on_disk(values):
        blocks = [missing_cells(values[rows], sentinels) for rows in row_blocks(values)]
        return vstack(blocks, "csr") if issparse(blocks[0]) else np.concatenate(blocks)
    if not issparse(values):
        return np.isnan(values) | np.isin(values, sentinels) if sentinels else np.isnan(values)
    if sentinels and 0 in sentinels:
        return missing_cells(values.toarray(), sentinels)
    mask = csr_matrix(values, copy=True)
    mask.data = missing_cells(mask.data, sentinels)
    mask.eliminate_zeros()
    return mask


def missing_counts(mask: Any, axis: int) -> np.ndarray:
    """The number of missing cells in each feature (axis 0) or row (axis 1), over all times."""
    return np.asarray(mask.sum(axis=(axis, 2) if mask.ndim == 3 else axis, dtype=np.int32), int).ravel()


def keep_mask(
    adata: AnnData, layer: str | None, positions: np.ndarray, warning_threshold: float, mask: Any = None
) -> None:
    """Before imputing these features: add what is missing to the mask, and warn of those mostly made up."""
    mask = missing_cells(coded_matrix(adata, layer)[0]) if mask is None else mask
    percent = 100 * missing_counts(mask, 0)[positions] / max(np.prod(mask.shape) / adata.n_vars, 1)
    if len(thin := adata.var_names[positions[percent > warning_threshold]]):
        warnings.warn(f"Over {warning_threshold}% of the values of {listed(thin)} are missing.", stacklevel=5)
    adata.layers[mask_key(layer)] = _joined(adata, mask_key(layer), mask)


def _joined(adata: AnnData, key: str, mask: Any) -> Any:
    """The mask, with whatever an earlier one under this key marks."""
    if key not in adata.layers:
        return mask
    earlier = adata.layers[key].astype(bool)
    return mask + earlier if issparse(mask) == issparse(earlier) else np.asarray(mask + earlier)


def warn_of_unfilled(names: Iterable[str]) -> None:
    if names := list(names):
        warnings.warn(
            f"{listed(names)} could not be filled, having no value to learn from. "
            "Drop such features with sq.pp.filter_features(adata, min_obs=1).",
            stacklevel=5,
        )
