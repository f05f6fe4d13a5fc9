"""Makes a step of a function that learns from a table, and writes the changes that it learnt."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import numpy as np
from scipy.sparse import issparse

from analytics.data import (
    matrix,
    record_step,
    set_matrix,
    working_copy,
)
from analytics.data.columns import coded_matrix
from analytics.data.columnwise import Change, change_columns, is_on_disk
from analytics.data.features import store_labels
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

# Changes a table in place with what was learnt, or returns a new one. To be saved, it is a `partial` of a
# storable function.
Transform = Callable[["AnnData"], "AnnData | None"]
Settings = ParamSpec("Settings")

# These predict from the training rows themselves.
MODEL_IMPUTERS = ("knn_impute", "miss_forest_impute", "mice_forest_impute")

_signature = cache(inspect.signature)


def fitted_step(
    fit: Callable[Concatenate[AnnData, Settings], Transform],
) -> Callable[Concatenate[AnnData, Settings], Any]:
    """Make a public step of a function that only learns, and returns the transform.

    The step applies the transform to the table, or to a copy with `copy=True`, and records its settings.
    """

    changes_in_place = not {"copy", "inplace"}.isdisjoint(_signature(fit).parameters)

    @wraps(fit)
    def step(adata: AnnData, *arguments: Settings.args, **options: Settings.kwargs) -> Any:
        if not adata.n_obs:
            raise InputError(f"The table has no rows, so {fit.__name__} has nothing to learn from.")
        settings = all_settings(fit, *arguments, **options)
        gives_matrix = not settings.pop("inplace", True)
        copy = settings.pop("copy", None) or gives_matrix
        target = working_copy(adata, copy) if copy or changes_in_place else adata
        result = fit(target, *arguments, **options)(target)
        record_step(target if result is None else result, fit.__name__, **settings)
        if gives_matrix:
            return matrix(target, settings["layer"])
        return target if copy else result

    vars(step)["fit"] = fit
    vars(step)["__signature__"] = _signature(fit).replace(return_annotation="AnnData | None")
    return step


def all_settings(fit: Callable[..., Any], /, *arguments: Any, **options: Any) -> dict[str, Any]:
    """A step's settings by name, defaults included."""
    bound = _signature(fit).bind(None, *arguments, **options)
    bound.apply_defaults()
    return dict(list(bound.arguments.items())[1:])


def writable_matrix(adata: AnnData, layer: str | None) -> Any:
    """The matrix as floats that nothing else in the table shares, stored back if it was converted."""
    values, labels = coded_matrix(adata, layer)
    if is_on_disk(values):
        return values
    if values is not matrix(adata, layer):
        store_labels(adata.var, labels)
    elif values.dtype not in (np.float32, np.float64):
        values = values.astype(float)
    elif not issparse(values):
        arrays = [adata.X, *(adata.layers[name] for name in adata.layers if name is not None)]
        arrays += [*adata.obsm.values(), None if adata.raw is None else adata.raw.X]
        sharing = sum(isinstance(each, np.ndarray) and np.may_share_memory(each, values) for each in arrays)
        values = values.copy() if sharing > 1 or not values.flags.writeable else values
    set_matrix(adata, values, layer)
    return values


def apply_changes(
    adata: AnnData,
    layer: str | None,
    changes: Mapping[int, Sequence[Change]],
    groups: np.ndarray | None = None,
) -> None:
    values = change_columns(writable_matrix(adata, layer), changes, groups)
    if issparse(values):
        values.eliminate_zeros()
        set_matrix(adata, values, layer)
