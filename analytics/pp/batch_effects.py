"""Removes variation that comes from a site, a batch or another covariate.

Both steps change the numeric features of `X` or `layer`. Missing values are ignored, and stay missing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from analytics.data import column, dense, frame, numeric_matrix, require_complete, set_matrix, var_positions
from analytics.data.alterations import note_altered
from analytics.data.checks import listed, refuse_infinite
from analytics.data.columns import Names, as_floats, as_names, numeric_positions
from analytics.data.columnwise import is_on_disk
from analytics.pp.fitting import Transform, fitted_step, writable_matrix
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_TOLERANCE = 1e-6
_MOST_ROUNDS = 1000


@fitted_step
def regress_out(
    adata: AnnData, *, keys: Names, layer: str | None = None, n_jobs: int | None = None, copy: bool = False
) -> Transform:
    """Replace each feature by its residual from a linear model of the columns `keys`, numbers or categories.

    `n_jobs` is accepted for ehrapy's sake: one solution serves all features.
    """
    covariates = _design(adata, as_names(keys), layer)
    names = _features(adata, as_names(keys), layer)

    def design(table: AnnData) -> np.ndarray:
        return np.column_stack([np.ones(table.n_obs), covariates(table)])

    effects = _least_squares(design(adata), _values(adata, names, layer))
    return lambda table: _replace(table, names, layer, _values(table, names, layer) - design(table) @ effects)


@fitted_step
def combat(
    adata: AnnData,
    *,
    key: str = "batch",
    covariates: Names = None,
    layer: str | None = None,
    inplace: bool = True,
    copy: bool = False,
) -> Transform:
    """ComBat (Johnson et al. 2007): give every batch the same mean and variance, by empirical Bayes.

    The effects of `covariates` are kept. With `inplace=False` the corrected matrix is returned.
    """
    kept_names = as_names(covariates)
    kept, names = _design(adata, kept_names, layer), _features(adata, [key, *kept_names], layer)
    levels = pd.Index(np.asarray(column(adata, key, layer).dropna().unique()))
    batches, values = _codes(adata, key, levels, layer), _values(adata, names, layer)
    members = np.eye(len(levels))[batches]
    counts = members.T @ ~np.isnan(values)
    if (counts < 2).any():
        raise InputError(
            f"A batch of {key!r} has fewer than two values of {listed(names[(counts < 2).any(axis=0)])}. "
            "Merge small batches, or leave those features out."
        )
    design = np.column_stack([members, kept(adata)])
    if np.linalg.matrix_rank(design) < len(levels) + np.linalg.matrix_rank(
        kept(adata) - kept(adata).mean(axis=0)
    ):
        raise InputError(f"{listed(kept_names)} cannot be told apart from {key!r}. Leave out a covariate.")
    effects = _least_squares(design, values)
    centre = (counts * effects[: len(levels)]).sum(axis=0) / counts.sum(axis=0)
    squares = members.T @ np.square(np.where(np.isnan(values), 0, values - design @ effects))
    spread = np.sqrt(squares.sum(axis=0) / counts.sum(axis=0))
    # A constant feature is left as it is.
    varies = spread > 1e-12 * np.abs(centre)
    means, variances = (
        (effects[: len(levels)] - centre)[:, varies] / spread[varies],
        (squares / (counts - 1))[:, varies] / spread[varies] ** 2,
    )
    shifts, scales = np.stack(list(map(_batch_effect, counts[:, varies], means, variances)), axis=1)
    names, effects, centre, spread = (
        names[varies],
        effects[len(levels) :, varies],
        centre[varies],
        spread[varies],
    )

    def transform(table: AnnData) -> None:
        batches, expected = _codes(table, key, levels, layer), centre + kept(table) @ effects
        residuals = _values(table, names, layer) - expected - (shifts * spread)[batches]
        _replace(table, names, layer, expected + residuals / scales[batches])

    return transform


def _batch_effect(count: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """One batch's standardised mean and deviation in each feature, drawn towards those of the others."""
    if len(mean) < 2 or not variance.var():
        return np.array([mean, np.sqrt(np.where(variance > 0, variance, 1))])
    prior_mean, prior_variance = mean.mean(), mean.var()
    shape = 2 + variance.mean() ** 2 / variance.var(ddof=1)
    rate = variance.mean() * (shape - 1)
    scale = variance
    for _ in range(_MOST_ROUNDS):
        shift = (prior_variance * count * mean + scale * prior_mean) / (prior_variance * count + scale)
        squares = (count - 1) * variance + count * np.square(mean - shift)
        previous, scale = scale, (squares / 2 + rate) / (count / 2 + shape - 1)
        if np.allclose(scale, previous, rtol=_TOLERANCE, atol=0):
            break
    return np.array([shift, np.sqrt(scale)])


def _features(adata: AnnData, covariates: list[str], layer: str | None) -> pd.Index:
    return adata.var_names[numeric_positions(adata, None, layer)].drop(covariates, errors="ignore")


def _values(adata: AnnData, names: pd.Index, layer: str | None) -> np.ndarray:
    values = dense(numeric_matrix(adata, None if names.equals(adata.var_names) else names, layer))
    refuse_infinite(names[np.isinf(values).any(axis=0)])
    return values.astype(float, copy=False)


def _replace(adata: AnnData, names: pd.Index, layer: str | None, values: np.ndarray) -> None:
    stored = writable_matrix(adata, layer)
    if is_on_disk(stored):
        raise InputError("This step needs the matrix in memory. Use copy=True.")
    result = dense(stored)
    result[:, slice(None) if names.equals(adata.var_names) else var_positions(adata, names)] = values
    set_matrix(adata, type(stored)(result) if issparse(stored) else result, layer)
    note_altered(adata, "rescaled", names, layer)


def _codes(adata: AnnData, name: str, levels: pd.Index, layer: str | None) -> np.ndarray:
    codes = levels.get_indexer(column(adata, name, layer))
    if (codes < 0).any():
        raise InputError(f"Some rows have no {name!r}, or one that was not there when fitting. Drop them.")
    return codes


def _design(adata: AnnData, names: list[str], layer: str | None) -> Callable[[AnnData], np.ndarray]:
    """What makes a model's columns of these covariates: centred numbers, and indicators of categories."""
    given = frame(adata, names, layer)
    centres = given.select_dtypes(["number", "bool"]).mean()
    levels = {
        name: pd.Index(np.asarray(given[name].dropna().unique())) for name in names if name not in centres
    }

    def design(table: AnnData) -> np.ndarray:
        require_complete(found := frame(table, names, layer))
        numbers = [as_floats(found[name]) - centre for name, centre in centres.items()]
        indicators = [
            np.eye(len(each))[_codes(table, name, each, layer), 1:] for name, each in levels.items()
        ]
        return np.column_stack([np.empty((table.n_obs, 0)), *numbers, *indicators])

    return design


def _least_squares(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    is_missing = np.isnan(values)
    effects = np.linalg.pinv(design) @ np.where(is_missing, 0, values)
    for at in np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0)):
        rows = ~is_missing[:, at]
        effects[:, at] = np.linalg.lstsq(design[rows], values[rows, at])[0]
    return effects
