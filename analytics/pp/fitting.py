"""Steps that learn from one table and can be applied to another."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from analytics.data import (
    matrix,
    record_step,
    set_matrix,
    storing,
    text_labels,
    unknown_name,
    var_positions,
    working_copy,
)
from analytics.data.checks import refuse_text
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
        settings = _settings(fit, *arguments, **options)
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


def _settings(fit: Callable[..., Any], /, *arguments: Any, **options: Any) -> dict[str, Any]:
    bound = _signature(fit).bind(None, *arguments, **options)
    bound.apply_defaults()
    return dict(list(bound.arguments.items())[1:])


class Preprocessor:
    """Steps fitted on training data, and applied to new data without learning from it.

    Each step is the name of a function of `sq.pp`, or a pair of that name and its settings:

        steps = sq.pp.Preprocessor([("encode", {"autodetect": True}), "knn_impute", "scale_norm"])
        train = steps.fit_transform(train)
        test = steps.transform(test)

    Both return copies. The neighbour and forest imputers keep the training values, which are patient data.
    """

    def __init__(self, steps: Iterable[str | tuple[str, Mapping[str, Any]]]) -> None:
        self._steps = [
            (_fit_of(each), {}) if isinstance(each, str) else (_fit_of(each[0]), each[1]) for each in steps
        ]
        self._transforms: list[Transform] | None = None
        self._features: list[str] = []
        self._labels: dict[int, list[str]] = {}

    def fit(self, adata: AnnData) -> Preprocessor:
        """Learn each step from this table, which is left as it is."""
        self.fit_transform(adata)
        return self

    def fit_transform(self, adata: AnnData) -> AnnData:
        """Learn each step from this table, and return a copy that has been through them."""
        current, transforms = working_copy(adata, copy=True), []
        for fit, settings in self._steps:
            transforms.append(fit(current, **settings))
            # A transform may hold on to what it learnt from, so that is never changed.
            current = self._apply(transforms[-1], current.copy(), fit, settings)
        self._transforms, self._features, self._labels = transforms, list(adata.var_names), text_labels(adata)
        return current

    def transform(self, adata: AnnData) -> AnnData:
        """A copy of this table that has been through the steps as they were learnt."""
        if self._transforms is None:
            raise InputError("These steps have not been fitted. Call fit or fit_transform first.")
        current = self._aligned(adata)
        for transform, (fit, settings) in zip(self._transforms, self._steps, strict=True):
            current = self._apply(transform, current, fit, settings)
        return current

    def save(self, path: str | Path, *, with_patient_data: bool = False) -> None:
        """Write the fitted steps as arrays and JSON. Steps that keep rows need `with_patient_data`."""
        if self._transforms is None:
            raise InputError("These steps have not been fitted. Call fit or fit_transform first.")
        steps = [(fit.__name__, settings) for fit, settings in self._steps]
        if (keeping := [name for name, _ in steps if name in MODEL_IMPUTERS]) and not with_patient_data:
            raise InputError(
                f"{keeping[0]} keeps the training rows, so the file would hold patient data. "
                "Give with_patient_data=True, or use simple_impute."
            )
        storing.save([steps, self._transforms, self._features, self._labels], path)

    @classmethod
    def load(cls, path: str | Path) -> Preprocessor:
        """The steps that `save` wrote, ready to `transform`."""
        steps, *learnt = storing.load(path)
        loaded = cls(steps)
        loaded._transforms, loaded._features, loaded._labels = learnt
        return loaded

    @staticmethod
    def _apply(transform: Transform, adata: AnnData, fit: Any, settings: Mapping[str, Any]) -> AnnData:
        result = transform(adata)
        result = adata if result is None else result
        record_step(result, fit.__name__, **_settings(fit, **settings))
        return result

    def _aligned(self, adata: AnnData) -> AnnData:
        """A copy with the training table's features in their order, and its codes for text."""
        aligned = adata[:, var_positions(adata, self._features)].to_memory(copy=True)
        labels, changes = text_labels(aligned), {}
        refuse_text([self._features[at] for at in labels if at not in self._labels])
        for at, known in self._labels.items():
            own = labels.get(at, [])
            labels[at] = list(dict.fromkeys([*known, *own]))
            changes[at] = [_recoding(self._features[at], pd.Index(labels[at]).get_indexer(own))]
        if changes:
            apply_changes(aligned, None, changes)
            store_labels(aligned.var, labels)
        return aligned


def _recoding(name: str, new_codes: np.ndarray) -> Change:
    def recode(cells: np.ndarray) -> np.ndarray:
        is_known = ~np.isnan(cells)
        if is_known.any() and not len(new_codes):
            raise InputError(
                f"{name!r} was text in the training data. Read it with feature_types= as categorical."
            )
        cells[is_known] = new_codes[cells[is_known].astype(int)]
        return cells

    return recode


def _fit_of(name: str) -> Callable[..., Transform]:
    steps = import_module("analytics.pp")
    if name not in dir(steps):
        raise unknown_name("preprocessing step", name, dir(steps))
    if not inspect.isfunction(fit := getattr(getattr(steps, name), "fit", None)) or name == "Preprocessor":
        raise InputError(f"{name} learns nothing that could be applied to new data. Run it on its own.")
    return fit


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
