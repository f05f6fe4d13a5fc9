"""Limits extreme values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from analytics.data import require_numeric, unknown_name
from analytics.data.alterations import note_altered
from analytics.data.columns import Names, as_floats, as_names, coded_matrix, numeric_positions
from analytics.data.columnwise import Change, Formula, observed, read_columns
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, apply_changes, fitted_step
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Bounds = tuple[float, float]
_UNBOUNDED = -np.inf, np.inf


@fitted_step
def winsorize(
    adata: AnnData,
    vars: Names = None,
    obs_cols: Names = None,
    *,
    limits: float | Sequence[float | None] = (0.01, 0.01),
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """Set the lowest and highest shares of each column to the nearest value that is left, as SciPy does.

    An upper limit above a half is read as a quantile, so (0.01, 0.99) also trims 1% from each end.
    A column that would become constant, such as a rare count, is left as it is.
    Changes `vars` in `X` or `layer`, and `obs_cols` in `obs`; without either, every numeric feature.
    """
    low, high = (share or 0.0 for share in ([limits] * 2 if isinstance(limits, int | float) else limits))
    high = round(1 - high, 12) if high > 0.5 else high
    if not (low >= 0 and high >= 0 and low + high < 1):
        raise InputError(f"limits must be the shares to trim from each end, like (0.01, 0.01), not {limits}.")

    def bounds(ordered: np.ndarray, name: str) -> Bounds:
        least, most = ordered[int(low * len(ordered))], ordered[-1 - int(high * len(ordered))]
        return (least if low else -np.inf, most if high else np.inf) if least < most else _UNBOUNDED

    return _clipping(bounds, adata, vars, obs_cols, layer)


@fitted_step
def clip_quantile(
    adata: AnnData,
    limits: Bounds,
    vars: Names = None,
    obs_cols: Names = None,
    *,
    quantiles: bool = False,
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """Clip to the interval `limits`: values, as in ehrapy, or with `quantiles` a column's quantiles.

    Changes `vars` in `X` or `layer`, and `obs_cols` in `obs`; without either, every numeric feature.
    """
    low, high = limits
    if not low < high or (quantiles and not 0 <= low < high <= 1):
        raise InputError(f"limits must be (low, high), and as quantiles between 0 and 1, not {limits}.")

    def bounds(ordered: np.ndarray, name: str) -> Bounds:
        if quantiles:
            least, most = np.quantile(ordered, limits)
            return (least, most) if least < most else _UNBOUNDED
        if ordered[0] < ordered[-1] and (ordered[0] >= high or ordered[-1] <= low):
            raise InputError(
                f"Every value of {name!r} is outside {limits}, so it would become constant. "
                "Give limits in its own units, or say quantiles=True."
            )
        return low, high

    return _clipping(bounds, adata, vars, obs_cols, layer)


def _clipping(
    bounds: Callable[[np.ndarray, str], Bounds],
    adata: AnnData,
    names: Names,
    obs_cols: Names,
    layer: str | None,
) -> Transform:
    clipped = []

    def learn(cells: np.ndarray, name: str) -> Change:
        ordered = np.sort(observed(cells))
        low, high = bounds(ordered, name) if len(ordered) else _UNBOUNDED
        if len(ordered) and (ordered[0] < low or ordered[-1] > high):
            clipped.append(name)
        return Formula(_clipped, (low, high))

    obs_names = as_names(obs_cols)
    for name in obs_names:
        if name not in adata.obs:
            raise unknown_name("obs column", name, adata.obs)
    require_numeric(adata.obs[obs_names])
    obs_changes = {name: learn(as_floats(adata.obs[name]), name) for name in obs_names}
    positions = numeric_positions(adata, [] if names is None and obs_names else names, layer)
    columns = read_columns(coded_matrix(adata, layer)[0], positions)
    changes = {at: [learn(cells, adata.var_names[at])] for at, cells in zip(positions, columns, strict=True)}
    return partial(_clip, layer=layer, changes=changes, obs_changes=obs_changes, clipped=clipped)


@storable
def _clip(
    adata: AnnData,
    layer: str | None,
    changes: Mapping[int, Sequence[Change]],
    obs_changes: Mapping[str, Change],
    clipped: list[str],
) -> None:
    apply_changes(adata, layer, changes)
    note_altered(adata, "clipped", clipped, layer)
    for name, change in obs_changes.items():
        adata.obs[name] = change(as_floats(adata.obs[name]))


@storable
def _clipped(cells: np.ndarray, low: float, high: float) -> np.ndarray:
    return cells.clip(low, high)
