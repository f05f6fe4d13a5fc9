"""Normalisations.

`vars` defaults to every numeric feature. Missing values stay missing. With `group_key`, each group of rows
is normalised on its own. A matrix on disk is read and rewritten in blocks.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import require_among
from analytics.data.checks import listed, refuse_infinite
from analytics.data.column_statistics import column_maxima, column_minima, column_moments
from analytics.data.columns import Names, coded_matrix, numeric_positions
from analytics.data.columnwise import Change, Formula
from analytics.data.storing import storable
from analytics.distribution import sorted_quantiles
from analytics.pp import scales
from analytics.pp.fitting import Transform, fitted_step
from analytics.pp.scale_fitting import fit_scales, normalize
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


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
        mean, deviation = moments
        return scales.rescaling(mean if with_mean else 0, scales.divisor(deviation, mean) if with_std else 1)

    return fit_scales("scale", learn, adata, vars, group_key, layer, column_moments, adds_up=True)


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
        spread = scales.divisor(ends[1] - ends[0], ends[0]) / (high - low)
        centre = ends[0] - low * spread
        if clip:
            return Formula(scales.rescaled_within, (centre, spread, low, high))
        return scales.rescaling(centre, spread)

    return fit_scales("minmax", learn, adata, vars, group_key, layer, _ends)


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
        return scales.rescaling(0, max(-ends[0], ends[1]) or 1)

    return fit_scales("maxabs", learn, adata, vars, group_key, layer, _ends)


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
        spread = scales.divisor(high - low, median) if with_scaling else 1
        return scales.rescaling(median if with_centering else 0, spread)

    return fit_scales("robust_scale", learn, adata, vars, group_key, layer)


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

    return fit_scales("quantile", learn, adata, vars, group_key, layer)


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

    return fit_scales("power", learn, adata, vars, group_key, layer, adds_up=True)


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
    is_whole = isinstance(values, np.ndarray) and len(positions) == adata.n_vars
    least = np.fmin.reduce(values if is_whole else column_minima(values)[positions], axis=None, initial=0)
    if least == -np.inf:
        refuse_infinite(adata.var_names[positions[column_minima(values)[positions] == least]])
    shift = [Formula(scales.lowered, (least,))]
    return partial(normalize, method="offset", layer=layer, changes=dict.fromkeys(positions.tolist(), shift))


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
    normalize(adata, "log", layer, changes)


def _ends(values: Any) -> np.ndarray:
    return np.array([column_minima(values), column_maxima(values)])
