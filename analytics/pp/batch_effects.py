"""Removes variation that comes from a site, a batch or another covariate.

Missing values are ignored, and stay missing.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from analytics.data import column, dense, frame, numeric_matrix, require_complete, set_matrix, var_positions
from analytics.data.alterations import note_altered
from analytics.data.checks import listed, refuse_infinite
from analytics.data.columns import Names, as_floats, as_names, numeric_positions
from analytics.data.columnwise import is_on_disk
from analytics.data.groups import fitted_codes, levels_of
from analytics.data.row_order import canonical_order
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, fitted_step, writable_matrix
from analytics.pp.scales import divisor
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_TOLERANCE = 1e-6
_MOST_ROUNDS = 1000
_ROUNDING = 1e-12


@fitted_step
def regress_out(
    adata: AnnData, *, keys: Names, layer: str | None = None, n_jobs: int | None = None, copy: bool = False
) -> Transform:
    """Replace each feature by its residual from a linear model of `keys`: numbers, dates or categories.

    `n_jobs` is accepted for ehrapy's sake: one solution serves all features.
    Changes the numeric features of `X` or `layer`.
    """
    covariates, names = _Design(adata, as_names(keys), layer), _features(adata, as_names(keys), layer)
    order = canonical_order(adata)
    design = np.column_stack([np.ones(adata.n_obs), order.arranged(covariates(adata))])
    if design.shape[1] >= adata.n_obs:
        raise InputError(f"{listed(as_names(keys))} would explain every row. Use fewer levels or covariates.")
    effects = _least_squares(design, order.arranged(_values(adata, names, layer)))
    return partial(_remove_effects, covariates=covariates, effects=effects, names=names, layer=layer)


@storable
def _remove_effects(
    adata: AnnData, covariates: _Design, effects: np.ndarray, names: pd.Index, layer: str | None
) -> None:
    expected = covariates.predict(adata, effects)
    residuals = _values(adata, names, layer) - expected
    # Rounding error follows the covariates, and scaling it up would bring them back.
    residuals[np.abs(residuals) <= _ROUNDING * np.abs(expected).max(axis=0, initial=0)] = 0
    _replace(adata, names, layer, residuals)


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
    Changes the numeric features of `X` or `layer`.
    """
    kept_names = as_names(covariates)
    kept, names = _Design(adata, kept_names, layer), _features(adata, [key, *kept_names], layer)
    levels = levels_of(column(adata, key, layer))
    given = fitted_codes(adata, key, levels, layer), _values(adata, names, layer), kept(adata)
    batches, values, others = map(canonical_order(adata).arranged, given)
    members = np.eye(len(levels))[batches]
    counts = members.T @ ~np.isnan(values)
    if (counts < 2).any():
        raise InputError(
            f"A batch of {key!r} has fewer than two values of {listed(names[(counts < 2).any(axis=0)])}. "
            "Merge small batches, or leave those features out."
        )
    design = np.column_stack([members, others])
    if np.linalg.matrix_rank(design) < len(levels) + np.linalg.matrix_rank(others - others.mean(axis=0)):
        raise InputError(f"{listed(kept_names)} cannot be told apart from {key!r}. Leave out a covariate.")
    effects = _least_squares(design, values)
    centre = (counts * effects[: len(levels)]).sum(axis=0) / counts.sum(axis=0)
    squares = members.T @ np.square(np.where(np.isnan(values), 0, values - design @ effects))
    spread = np.sqrt(squares.sum(axis=0) / counts.sum(axis=0))
    # A constant feature is left as it is.
    varies = spread > _ROUNDING * np.abs(centre)
    means = (effects[: len(levels)] - centre)[:, varies] / spread[varies]
    variances = (squares / (counts - 1))[:, varies] / spread[varies] ** 2
    shifts, scales = np.stack(list(map(_batch_effect, counts[:, varies], means, variances)), axis=1)
    return partial(
        _remove_batches,
        batch=(key, levels),
        kept=kept,
        effects=np.vstack([centre, effects[len(levels) :]])[:, varies],
        shifts=shifts * spread[varies],
        scales=scales,
        names=names[varies],
        layer=layer,
    )


@storable
def _remove_batches(
    adata: AnnData,
    batch: tuple[str, pd.Index],
    kept: _Design,
    effects: np.ndarray,
    shifts: np.ndarray,
    scales: np.ndarray,
    names: pd.Index,
    layer: str | None,
) -> None:
    batches, expected = fitted_codes(adata, *batch, layer), kept.predict(adata, effects)
    residuals = _values(adata, names, layer) - expected - shifts[batches]
    _replace(adata, names, layer, expected + residuals / scales[batches])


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


@storable
class _Design:
    """Makes a model's columns of these covariates: standardised numbers, and indicators of categories."""

    def __init__(self, adata: AnnData, names: list[str], layer: str | None) -> None:
        self._names, self._layer = names, layer
        given = canonical_order(adata).arranged(self._covariates(adata))
        numbers = given.select_dtypes(["number", "bool"]).astype(float)
        # Least squares would lose a flag beside a column of far larger values.
        self._scales = {
            name: (each.mean(), divisor(each.std(), each.mean())) for name, each in numbers.items()
        }
        self._levels = {name: levels_of(given[name]) for name in names if name not in numbers}

    def __call__(self, adata: AnnData) -> np.ndarray:
        given = self._covariates(adata)
        numbers = [(as_floats(given[name]) - mean) / spread for name, (mean, spread) in self._scales.items()]
        indicators = [
            fitted_codes(adata, name, each, self._layer)[:, None] == np.arange(1, len(each))
            for name, each in self._levels.items()
        ]
        return np.column_stack([np.empty((adata.n_obs, 0)), *numbers, *indicators])

    def predict(self, adata: AnnData, effects: np.ndarray) -> np.ndarray:
        """The first of the `effects` is the intercept. A matrix product may round a row by its place."""
        order = canonical_order(adata)
        return order.restored(effects[0] + order.arranged(self(adata)) @ effects[1:])

    def _covariates(self, adata: AnnData) -> pd.DataFrame:
        """The columns, with dates and durations in seconds."""
        require_complete(given := frame(adata, self._names, self._layer))
        times = given.select_dtypes(["datetime", "datetimetz", "timedelta"])
        return given.assign(**{name: times[name].dt.as_unit("s").astype("int64") for name in times})


def _least_squares(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    is_missing = np.isnan(values)
    effects = np.linalg.pinv(design) @ np.where(is_missing, 0, values)
    for at in np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0)):
        rows = ~is_missing[:, at]
        effects[:, at] = np.linalg.lstsq(design[rows], values[rows, at])[0]
    return effects
