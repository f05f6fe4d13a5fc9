"""Drops the features and rows that have too few values, or too many."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from analytics.data import (
    record_step,
    require_among,
    require_between,
    working_copy,
)
from analytics.data.columns import coded_matrix
from analytics.data.matrices import keep_only
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, fitted_step
from analytics.pp.missingness import missing_cells, missing_counts
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


@fitted_step
def filter_features(
    adata: AnnData,
    *,
    layer: str | None = None,
    min_obs: int | None = None,
    max_obs: int | None = None,
    max_missing_pct: float | None = None,
    time_mode: str = "all",
    prop: float | None = None,
    copy: bool = False,
) -> Transform:
    """Keep the features that enough rows have a value for, and write that count to `var["n_nonmissing"]`.

    With a time axis, the bounds must hold at "all" times, at "any", or at the "proportion" `prop` of them.
    """
    if max_missing_pct is not None:
        require_between("max_missing_pct", max_missing_pct, 0, 100)
        min_obs = max(min_obs or 0, int(np.ceil(adata.n_obs * (1 - max_missing_pct / 100) - 1e-9)))
    is_kept = _passing(_present(adata, layer, 0), (min_obs, max_obs), time_mode, prop, "min_obs or max_obs")
    return partial(_keep_features, is_kept=is_kept, layer=layer)


@storable
def _keep_features(adata: AnnData, is_kept: np.ndarray, layer: str | None) -> None:
    _write_counts(adata.var, _present(adata, layer, 0))
    if not is_kept.all():
        keep_only(adata, is_kept, 1)


def filter_observations(
    adata: AnnData,
    *,
    layer: str | None = None,
    min_vars: int | None = None,
    max_vars: int | None = None,
    time_mode: str = "all",
    prop: float | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Keep the rows that have a value for enough features, and write that count to `obs["n_nonmissing"]`."""
    adata = working_copy(adata, copy)
    present = _present(adata, layer, 1)
    is_kept = _passing(present, (min_vars, max_vars), time_mode, prop, "min_vars or max_vars")
    _write_counts(adata.obs, present)
    if not is_kept.all():
        keep_only(adata, is_kept, 0)
    settings = {"min_vars": min_vars, "max_vars": max_vars, "time_mode": time_mode, "prop": prop}
    record_step(adata, "filter_observations", layer=layer, **settings, dropped=(~is_kept).sum())
    return adata if copy else None


def _present(adata: AnnData, layer: str | None, axis: int) -> np.ndarray:
    """The number of values along an axis, with one column for each time."""
    mask = missing_cells(coded_matrix(adata, layer)[0])
    missing = missing_counts(mask, axis) if issparse(mask) else mask.sum(axis=axis)
    return mask.shape[axis] - (missing if mask.ndim == 3 else missing[:, None])


def _passing(
    present: np.ndarray, bounds: tuple[int | None, int | None], time_mode: str, prop: float | None, names: str
) -> np.ndarray:
    least, most = bounds
    if least is None and most is None:
        raise InputError(f"Give {names}.")
    require_among("time_mode", time_mode, ("all", "any", "proportion"))
    share = ((present >= (least or 0)) & (present <= (np.inf if most is None else most))).mean(axis=1)
    if time_mode != "proportion":
        return share == 1 if time_mode == "all" else share > 0
    if prop is None or not 0 < prop <= 1:
        raise InputError("time_mode='proportion' needs prop above 0 and at most 1.")
    return share >= prop


def _write_counts(annotations: pd.DataFrame, present: np.ndarray) -> None:
    annotations["n_nonmissing" if present.shape[1] == 1 else "n_nonmissing_over_time"] = present.sum(axis=1)
