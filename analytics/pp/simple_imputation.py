"""Imputers that need no model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import NUMERIC, feature_types, patient_groups, require_among, var_positions
from analytics.data.checks import refuse_text
from analytics.data.columns import PATIENT_KEY, Names, coded_matrix
from analytics.data.columnwise import Change, Formula, is_on_disk, read_columns
from analytics.data.features import one_hot_groups, store_labels
from analytics.data.patients import time_order
from analytics.data.row_order import canonical_order
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, apply_changes, fitted_step, writable_matrix
from analytics.pp.missingness import keep_mask, missing_cells, missing_counts, warn_of_unfilled
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_STRATEGIES = ("mean", "median", "most_frequent")


@fitted_step
def explicit_impute(
    adata: AnnData,
    replacement: float | str | Mapping[str, float | str] | Sequence[float],
    *,
    layer: str | None = None,
    impute_empty_strings: bool = True,
    warning_threshold: float = 70,
    copy: bool = False,
) -> Transform:
    """Fill with one value, or with one for each feature named; the name "default" stands for the rest.

    A text feature takes any value as a label, and with `impute_empty_strings` its label "" counts as missing.
    A list has one number for each time of a layer with times.
    Changes `X` or `layer`, and marks the gaps in `layers["missing_data_mask"]`.
    """
    wanted: dict[int, Any]
    if isinstance(replacement, Mapping):
        named = [name for name in replacement if name != "default"]
        wanted = (
            dict.fromkeys(range(adata.n_vars), replacement["default"]) if "default" in replacement else {}
        )
        wanted |= {at: replacement[name] for name, at in zip(named, var_positions(adata, named), strict=True)}
    else:
        wanted = dict.fromkeys(range(adata.n_vars), replacement)
        if np.ndim(replacement) and np.shape(replacement) != coded_matrix(adata, layer)[0].shape[2:]:
            raise InputError("A list needs a layer with as many times. Give one value, or a dictionary.")
    return partial(
        _fill_as_told,
        wanted=wanted,
        layer=layer,
        fills_empty_text=impute_empty_strings,
        warning_threshold=warning_threshold,
    )


@storable
def _fill_as_told(
    adata: AnnData,
    wanted: dict[int, Any],
    layer: str | None,
    fills_empty_text: bool,
    warning_threshold: float,
) -> None:
    values, labels = coded_matrix(adata, layer)
    mask = missing_cells(values)
    for at in np.flatnonzero(missing_counts(mask, 0)).tolist():
        if isinstance(wanted.get(at), str) and at not in labels:
            raise InputError(f"{adata.var_names[at]!r} holds numbers, so it cannot be filled with text.")
    blank = {at: each.index("") for at, each in labels.items() if at in wanted and "" in each}
    if blank and fills_empty_text:
        apply_changes(adata, layer, {at: [Formula(_blanked, (code,))] for at, code in blank.items()})
        mask = missing_cells(coded_matrix(adata, layer)[0])
    fills = {}
    for at in sorted(wanted.keys() & set(np.flatnonzero(missing_counts(mask, 0)).tolist())):
        fills[at] = wanted[at]
        if at in labels:
            labels[at] = list(dict.fromkeys([*labels[at], str(wanted[at])]))
            fills[at] = labels[at].index(str(wanted[at]))
    _fill(adata, fills, layer, warning_threshold, mask)
    store_labels(adata.var, labels)


def _blanked(cells: np.ndarray, code: float) -> np.ndarray:
    return np.where(cells == code, np.nan, cells)


@fitted_step
def simple_impute(
    adata: AnnData,
    var_names: Names = None,
    *,
    strategy: str = "mean",
    warning_threshold: float = 70,
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """Fill with each feature's "mean", "median" or "most_frequent" value.

    A category has no mean: it gets its most frequent value, unless it is a number named in `var_names`.
    Changes `X` or `layer`, and marks the gaps in `layers["missing_data_mask"]`.
    """
    fills = _typical_values(adata, var_names, strategy, layer)
    return partial(_fill, fills=fills, layer=layer, warning_threshold=warning_threshold)


@storable
def _fill(
    adata: AnnData, fills: Mapping[int, Any], layer: str | None, warning_threshold: float, mask: Any = None
) -> None:
    keep_mask(adata, layer, np.array(list(fills), int), warning_threshold, mask)
    apply_changes(adata, layer, {at: [_filling(value)] for at, value in fills.items()})


@fitted_step
def locf_impute(
    adata: AnnData,
    var_names: Names = None,
    *,
    layer: str | None = None,
    fallback_method: str | None = "mean",
    patient_key: str | None = None,
    time_key: str | None = None,
    copy: bool = False,
) -> Transform:
    """Carry each patient's last value forward: along a layer's time axis, or else over the patient's rows.

    Rows are in order of `time_key`, by default `obs["index_date"]`, then `obs["hour"]`. What precedes a first
    value gets `fallback_method`: a strategy of `simple_impute`, None, or "bfill", which looks ahead in time.
    Changes `X` or `layer`, and marks the gaps in `layers["missing_data_mask"]`.
    """
    require_among("fallback_method", fallback_method, (*_STRATEGIES, "bfill", None))
    positions = var_positions(adata, var_names)
    fills = (
        _typical_values(adata, var_names, fallback_method, layer) if fallback_method in _STRATEGIES else {}
    )
    return partial(
        _carry_forward,
        fills={at: fills.get(at, np.nan) for at in positions},
        looks_ahead=fallback_method == "bfill",
        layer=layer,
        keys=(patient_key, time_key),
    )


@storable
def _carry_forward(
    adata: AnnData,
    fills: Mapping[int, float],
    looks_ahead: bool,
    layer: str | None,
    keys: tuple[str | None, str | None],
) -> None:
    values = writable_matrix(adata, layer)
    if is_on_disk(values):
        raise InputError("Values cannot be carried forward on disk. Use copy=True.")
    order, owners = _timeline(adata, values.shape, *keys)
    is_first = np.diff(owners, prepend=-1) != 0

    def change(cells: np.ndarray, fill: float) -> np.ndarray:
        carried = _carried(cells.ravel()[order], is_first)
        if looks_ahead:
            carried = _carried(carried[::-1], np.roll(is_first, -1)[::-1])[::-1]
        result = np.empty(cells.size)
        result[order] = _filled(carried, fill)
        return result.reshape(cells.shape)

    keep_mask(adata, layer, np.array(list(fills), int), warning_threshold=100)
    apply_changes(adata, layer, {at: [partial(change, fill=fill)] for at, fill in fills.items()})


def _timeline(
    adata: AnnData, shape: tuple[int, ...], patient_key: str | None, time_key: str | None
) -> tuple[Any, np.ndarray]:
    """The order of a column's cells by patient and time, and each one's patient in that order."""
    if len(shape) == 3:
        return slice(None), np.repeat(np.arange(shape[0]), shape[2])
    if patient_key is None and PATIENT_KEY not in adata.obs:
        raise InputError("Give a layer with a time axis, or name the patient column with patient_key=.")
    patients = patient_groups(adata, patient_key)
    patients = np.arange(adata.n_obs) if patients is None else patients
    order = time_order(adata, time_key)
    order = order[np.argsort(patients[order], kind="stable")]
    return order, patients[order]


def _carried(cells: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    return cells[np.maximum.accumulate(np.arange(len(cells)) * (is_first | ~np.isnan(cells)))]


def _filling(value: Any) -> Change:
    return Formula(_filled, (value,))


def _filled(cells: np.ndarray, value: Any) -> np.ndarray:
    # Of a number and NaN, fmin and fmax give the number. That is quicker than a mask.
    return np.fmax(np.fmin(cells, value), cells)


def _typical_values(adata: AnnData, names: Names, strategy: Any, layer: str | None) -> dict[int, float]:
    require_among("strategy", strategy, _STRATEGIES)
    positions, (values, labels) = var_positions(adata, names), coded_matrix(adata, layer)
    if names is not None and strategy != "most_frequent":
        refuse_text([adata.var_names[at] for at in positions if at in labels])
    is_numeric = (feature_types(adata, layer) == NUMERIC).to_numpy() | (names is not None)
    fills, means, order = {}, {}, canonical_order(adata)
    for at, cells in zip(positions, map(order.arranged, read_columns(values, positions)), strict=True):
        if not len(observed := cells.compress(np.isfinite(cells).ravel())):
            continue
        # Measured from one of its values, a constant feature's mean is that value exactly.
        means[at] = observed[0] + (observed - observed[0]).mean()
        if strategy == "most_frequent" or not is_numeric[at]:
            distinct, counts = np.unique(observed, return_counts=True)
            fills[at] = distinct[counts.argmax()]
        else:
            fills[at] = means[at] if strategy == "mean" else np.median(observed)
    for group in one_hot_groups(adata).values():
        # Exactly one level is chosen, even where none has a majority.
        if len(group) > 1 and all(at in means for at in group):
            commonest = max(group, key=means.__getitem__)
            fills |= {at: float(at == commonest) for at in group}
    warn_of_unfilled(adata.var_names[at] for at in positions if at not in fills)
    return fills
