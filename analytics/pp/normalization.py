"""Normalisations.

`vars` defaults to every numeric feature. Missing values stay missing. With `group_key`, each group of rows
is normalised on its own. A matrix on disk is read and rewritten in blocks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import column, require_among
from analytics.data.alterations import note_altered
from analytics.data.checks import listed, refuse_infinite
from analytics.data.column_statistics import column_maxima, column_minima, column_moments
from analytics.data.columns import Names, coded_matrix, numeric_positions
from analytics.data.columnwise import Change, Formula, observed, read_columns
from analytics.data.groups import fitted_codes
from analytics.data.steps import storable_key
from analytics.data.storing import storable
from analytics.distribution import sorted_quantiles
from analytics.pp import scales
from analytics.pp.fitting import Transform, apply_changes, fitted_step
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

# Takes a feature's observed values, or a summary of them, and its name.
Learn = Callable[[np.ndarray, str], Change]


@fitted_step
def scale_norm(
    adata: AnnData,
    vars: Names = None,
    group_key: str | None = None,
    layer: str | None = None,
    copy: bool = False,
    *,
    with_mean: bool = True,
    with_std: bool = True,
) -> Transform:
    """Scale to mean 0 and standard deviation 1. A constant feature becomes 0.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """

    def learn(moments: np.ndarray, name: str) -> Change:
        return scales.rescaling(moments[0] if with_mean else 0, moments[1] if with_std else 1)

    return _normalization("scale", learn, adata, vars, group_key, layer, column_moments)


@fitted_step
def minmax_norm(
    adata: AnnData,
    vars: Names = None,
    group_key: str | None = None,
    layer: str | None = None,
    copy: bool = False,
    *,
    feature_range: tuple[float, float] = (0, 1),
    clip: bool = False,
) -> Transform:
    """Scale to `feature_range`. With `clip`, new data cannot fall outside it.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """
    low, high = feature_range
    if low >= high:
        raise InputError(f"feature_range must be (low, high), not {feature_range}.")

    def learn(ends: np.ndarray, name: str) -> Change:
        spread = (ends[1] - ends[0] or 1) / (high - low)
        centre = ends[0] - low * spread
        return (
            Formula(scales.rescaled_within, (centre, spread, low, high))
            if clip
            else scales.rescaling(centre, spread)
        )

    return _normalization("minmax", learn, adata, vars, group_key, layer, _ends)


@fitted_step
def maxabs_norm(
    adata: AnnData,
    vars: Names = None,
    group_key: str | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """Divide by the largest absolute value. Zeros stay zero.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """

    def learn(ends: np.ndarray, name: str) -> Change:
        return scales.rescaling(0, max(-ends[0], ends[1]))

    return _normalization("maxabs", learn, adata, vars, group_key, layer, _ends)


@fitted_step
def robust_scale_norm(
    adata: AnnData,
    vars: Names = None,
    group_key: str | None = None,
    layer: str | None = None,
    copy: bool = False,
    *,
    with_centering: bool = True,
    with_scaling: bool = True,
    quantile_range: tuple[float, float] = (25, 75),
) -> Transform:
    """Subtract the median, and divide by the distance between two percentiles.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """
    if not 0 <= quantile_range[0] < quantile_range[1] <= 100:
        raise InputError(f"quantile_range must be two rising percentiles, not {quantile_range}.")

    def learn(values: np.ndarray, name: str) -> Change:
        median, low, high = sorted_quantiles(np.sort(values), np.array([50, *quantile_range]) / 100)
        return scales.rescaling(median if with_centering else 0, high - low if with_scaling else 1)

    return _normalization("robust_scale", learn, adata, vars, group_key, layer)


@fitted_step
def quantile_norm(
    adata: AnnData,
    vars: Names = None,
    group_key: str | None = None,
    layer: str | None = None,
    copy: bool = False,
    *,
    n_quantiles: int = 1000,
    output_distribution: str = "uniform",
) -> Transform:
    """Replace each value by its quantile, or for "normal" by that quantile of the normal distribution.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """
    require_among("output_distribution", output_distribution, ("uniform", "normal"))

    def learn(values: np.ndarray, name: str) -> Change:
        shares = np.linspace(0, 1, max(min(n_quantiles, len(values)), 2))
        knots = sorted_quantiles(np.sort(values), shares)
        return partial(scales.quantiles_of, knots=knots, is_normal=output_distribution == "normal")

    return _normalization("quantile", learn, adata, vars, group_key, layer)


@fitted_step
def power_norm(
    adata: AnnData,
    vars: Names = None,
    group_key: str | None = None,
    layer: str | None = None,
    copy: bool = False,
    *,
    method: str = "yeo-johnson",
    standardize: bool = True,
) -> Transform:
    """Apply the Yeo-Johnson or Box-Cox power that makes a feature most nearly normal.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """
    from analytics.pp.powers import best_power

    require_among("method", method, ("yeo-johnson", "box-cox"))

    def learn(values: np.ndarray, name: str) -> Change:
        if scales.fit_for_power(values, method, name).min() == values.max():
            return scales.rescaling(values[0] if standardize else 0, 1)
        change = partial(scales.powered, power=best_power(values, method), method=method, name=name)
        fitted = change(values)
        return partial(change, centre=fitted.mean(), spread=fitted.std() or 1) if standardize else change

    return _normalization("power", learn, adata, vars, group_key, layer)


@fitted_step
def log_norm(
    adata: AnnData,
    vars: Names = None,
    base: float | None = None,
    offset: float = 1,
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """Take the logarithm of each value plus `offset`; the natural one unless `base` is given.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """
    if base is not None and (base <= 0 or base == 1):
        raise InputError(f"base must be positive and not 1, but is {base}.")

    positions = numeric_positions(adata, vars, layer)
    changes = {at: [Formula(scales.logarithm, (offset, np.log(base or np.e)))] for at in positions}
    return partial(_take_logarithms, offset=offset, layer=layer, changes=changes)


@fitted_step
def offset_negative_values(adata: AnnData, layer: str | None = None, copy: bool = False) -> Transform:
    """Add one number to every numeric feature, just large enough that no value is negative.

    Changes `X` or `layer`, and notes the method in `uns["normalization"]`.
    """
    positions = numeric_positions(adata, None, layer)
    values = coded_matrix(adata, layer)[0]
    if isinstance(values, np.ndarray) and len(positions) == adata.n_vars:
        least = np.fmin.reduce(values, axis=None, initial=0)
    else:
        least = np.fmin.reduce(column_minima(values)[positions], initial=0)
    if least == -np.inf:
        refuse_infinite(adata.var_names[positions[column_minima(values)[positions] == least]])
    shift = [Formula(scales.lowered, (least,))]
    return partial(_normalize, method="offset", layer=layer, changes=dict.fromkeys(positions.tolist(), shift))


@storable
def _take_logarithms(
    adata: AnnData, offset: float, layer: str | None, changes: Mapping[int, Sequence[Change]]
) -> None:
    positions = np.array(list(changes), int)
    is_too_low = column_minima(coded_matrix(adata, layer)[0])[positions] <= -offset
    if is_too_low.any():
        raise InputError(
            f"{listed(adata.var_names[positions[is_too_low]])} plus the offset of {offset} is not always "
            "positive. Give a larger offset, or run sq.pp.offset_negative_values first."
        )
    _normalize(adata, "log", layer, changes)


def _ends(values: Any) -> np.ndarray:
    return np.array([column_minima(values), column_maxima(values)])


def _normalization(
    method: str,
    learn: Learn,
    adata: AnnData,
    names: Names,
    group_key: str | None,
    layer: str | None,
    summarise: Callable[[Any], np.ndarray] | None = None,
) -> Transform:
    """`summarise` reduces a matrix to the few rows that `learn` needs, which spares reading each column."""
    positions, values = numeric_positions(adata, names, layer), coded_matrix(adata, layer)[0]
    levels = None if group_key is None else pd.Index(column(adata, group_key, layer).dropna().unique())
    groups = _groups(adata, group_key, levels, layer)
    members = [slice(None)] if levels is None else [np.flatnonzero(groups == at) for at in range(len(levels))]
    samples: Iterable[list[np.ndarray]]
    if summarise and levels is None and 2 * len(positions) > adata.n_vars:
        samples = ([each] for each in summarise(values).T[positions])
    else:
        samples = ([cells[rows] for rows in members] for cells in read_columns(values, positions))
        if summarise:
            samples = ([summarise(cells.reshape(-1, 1))[:, 0] for cells in parts] for parts in samples)
    changes = {
        at: [_learnt(learn, cells, name) for cells in parts]
        for at, name, parts in zip(positions, adata.var_names[positions], samples, strict=True)
    }
    return partial(
        _normalize, method=method, layer=layer, changes=changes, group_key=group_key, levels=levels
    )


def _groups(
    adata: AnnData, group_key: str | None, levels: pd.Index | None, layer: str | None
) -> np.ndarray | None:
    return None if group_key is None or levels is None else fitted_codes(adata, group_key, levels, layer)


@storable
def _normalize(
    adata: AnnData,
    method: str,
    layer: str | None,
    changes: Mapping[int, Sequence[Change]],
    group_key: str | None = None,
    levels: pd.Index | None = None,
) -> None:
    apply_changes(adata, layer, changes, _groups(adata, group_key, levels, layer))
    done = dict(adata.uns.get("normalization", {}))
    for name in map(storable_key, adata.var_names[list(changes)]):
        done[name] = [*done.get(name, ()), method]
    adata.uns["normalization"] = done
    note_altered(adata, "rescaled", adata.var_names[list(changes)], layer)


def _learnt(learn: Learn, cells: np.ndarray, name: str) -> Change:
    values = observed(cells)
    refuse_infinite([name] if np.isinf(values).any() else [])
    return learn(values, name) if len(values) else partial(_only_missing, name=name)


@storable
def _only_missing(cells: np.ndarray, name: str) -> np.ndarray:
    if not np.isnan(cells).all():
        raise InputError(f"{name!r} had no values to learn from when fitting. Leave it out.")
    return cells
