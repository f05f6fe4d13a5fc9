"""Steps that are fitted on one table and applied to others."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import (
    dense,
    matrix,
    record_step,
    storing,
    text_labels,
    unknown_name,
    var_positions,
    working_copy,
)
from analytics.data.checks import refuse_text
from analytics.data.columnwise import observed, read_columns
from analytics.data.features import store_labels
from analytics.pp.fitting import MODEL_IMPUTERS, Transform, all_settings, apply_changes, writable_matrix
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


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
        current, transforms = _with_codes(working_copy(adata, copy=True)), []
        labels = text_labels(current)
        for fit, settings in self._steps:
            transforms.append(fit(current, **settings))
            # A transform may hold on to what it learnt from, so that is never changed.
            current = self._apply(transforms[-1], current.copy(), fit, settings)
        self._transforms, self._features, self._labels = transforms, list(adata.var_names), labels
        return current

    def transform(self, adata: AnnData) -> AnnData:
        """A copy of this table that has been through the steps as they were learnt."""
        transforms, current = self._fitted(), self._aligned(adata)
        for transform, (fit, settings) in zip(transforms, self._steps, strict=True):
            current = self._apply(transform, current, fit, settings)
        return current

    def save(self, path: str | Path, *, with_patient_data: bool = False) -> None:
        """Write the fitted steps as arrays and JSON. Steps that keep rows need `with_patient_data`."""
        steps = [(fit.__name__, settings) for fit, settings in self._steps]
        if (keeping := [name for name, _ in steps if name in MODEL_IMPUTERS]) and not with_patient_data:
            raise InputError(
                f"{keeping[0]} keeps the training rows, so the file would hold patient data. "
                "Give with_patient_data=True, or use simple_impute."
            )
        storing.save([steps, self._fitted(), self._features, self._labels], path)

    @classmethod
    def load(cls, path: str | Path) -> Preprocessor:
        """The steps that `save` wrote, ready to `transform`."""
        steps, *learnt = storing.load(path)
        loaded = cls(steps)
        loaded._transforms, loaded._features, loaded._labels = learnt
        return loaded

    def _fitted(self) -> list[Transform]:
        if self._transforms is None:
            raise InputError("These steps have not been fitted. Call fit or fit_transform first.")
        return self._transforms

    @staticmethod
    def _apply(transform: Transform, adata: AnnData, fit: Any, settings: Mapping[str, Any]) -> AnnData:
        result = transform(adata)
        result = adata if result is None else result
        record_step(result, fit.__name__, **all_settings(fit, **settings))
        return result

    def _aligned(self, adata: AnnData) -> AnnData:
        """A copy with the training table's features in their order, and its codes for text."""
        aligned = _with_codes(adata[:, var_positions(adata, self._features)].to_memory(copy=True))
        labels, changes = text_labels(aligned), {}
        layers = [name for name in dict.fromkeys([None, *aligned.layers]) if _holds_codes(aligned, name)]
        refuse_text([self._features[at] for at in labels if at not in self._labels])
        for at, known in self._labels.items():
            if at not in labels and not np.isnan(dense(matrix(aligned, layers[0])[:, at])).all():
                raise InputError(
                    f"{self._features[at]!r} was text in the training data. "
                    "Read it with feature_types= as categorical."
                )
            own = labels.get(at, [])
            labels[at] = list(dict.fromkeys([*known, *own]))
            changes[at] = [partial(_recoded, codes=pd.Index(labels[at]).get_indexer(own))]
        if changes:
            for layer in layers:
                apply_changes(aligned, layer, changes)
            store_labels(aligned.var, labels)
        return aligned


def _with_codes(adata: AnnData) -> AnnData:
    """The table, with any text that it keeps as objects turned into codes."""
    for layer, values in {None: adata.X, **adata.layers}.items():
        if values is not None and values.dtype == object:
            writable_matrix(adata, layer)
    return adata


def _holds_codes(adata: AnnData, layer: str | None) -> bool:
    """Whether this matrix has the codes of the text features, as `X` and its copies do but no mask."""
    if layer is None:
        return adata.X is not None
    values, labels = adata.layers[layer], text_labels(adata)
    return values.dtype.kind in "fiu" and all(
        np.isin(observed(cells), range(len(names))).all()
        for names, cells in zip(labels.values(), read_columns(values, list(labels)), strict=True)
    )


def _recoded(cells: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.append(codes, np.nan)[np.nan_to_num(cells, nan=-1).astype(int)]


def _fit_of(name: str) -> Callable[..., Transform]:
    steps = import_module("analytics.pp")
    if name not in dir(steps):
        raise unknown_name("preprocessing step", name, dir(steps))
    if not inspect.isfunction(fit := getattr(getattr(steps, name), "fit", None)) or name == "Preprocessor":
        raise InputError(f"{name} learns nothing that could be applied to new data. Run it on its own.")
    return fit
