"""Columns by name, from the features or from `obs`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data.checks import refuse_text, require_complete, unknown_name
from analytics.data.columnwise import read_columns
from analytics.data.features import CATEGORICAL, NUMERIC, TYPE_KEY, inferred_type, text_labels
from analytics.data.matrices import dense, in_memory, matrix
from analytics.data.steps import storable_key
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Names = str | Iterable[str] | None
PATIENT_KEY = "person_id"


def as_names(names: Names) -> list[str]:
    """One name, several or none as a list without repeats."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(() if names is None else names))


def var_positions(adata: AnnData, names: Names = None) -> np.ndarray:
    """Where these features are in `X`; all of them for None."""
    if names is None:
        return np.arange(adata.n_vars)
    positions = []
    for name in as_names(names):
        if name not in adata.var_names:
            raise unknown_name("feature", name, adata.var_names)
        position = adata.var_names.get_loc(name)
        if not isinstance(position, int):
            raise InputError(f"Several features are named {name!r}. Run adata.var_names_make_unique().")
        positions.append(position)
    return np.array(positions, int)


def feature_columns(
    adata: AnnData, positions: Iterable[int], layer: str | None = None
) -> Iterator[pd.Series]:
    """A copy of each of these features in turn: floats, or a categorical of labels for text."""
    if not (positions := list(positions)):
        return
    values, labels = matrix(adata, layer), text_labels(adata)
    require_flat(values)
    is_text = values.dtype.kind in "OUS"
    columns = (values[:, at] for at in positions) if is_text else read_columns(values, positions)
    for at, cells in zip(positions, columns, strict=True):
        yield pd.Series(_decoded(cells, labels.get(at)), adata.obs_names, name=adata.var_names[at])


def _decoded(cells: np.ndarray, labels: list[str] | None) -> Any:
    if cells.dtype.kind in "OUS":
        # ehrapy keeps text in a matrix of objects. Labels that another matrix has codes for keep them.
        cells = np.where(pd.isna(cells), np.nan, cells.astype(object))
        try:
            cells = cells.astype(float)
        except (TypeError, ValueError):
            text = pd.Categorical(pd.Series(cells).map(str, na_action="ignore"))
            return text.set_categories(list(dict.fromkeys([*(labels or ()), *text.categories])))
    if labels is None:
        return cells
    return pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), labels)


def coded_matrix(adata: AnnData, layer: str | None = None) -> tuple[Any, dict[int, list[str]]]:
    """The matrix as numbers, and the labels of its text features. Only a matrix of objects is copied."""
    values, labels = matrix(adata, layer), text_labels(adata)
    if values.dtype.kind not in "OUS":
        return values, labels
    if len(values.shape) > 2:
        return values.astype(float), labels
    coded = np.empty(values.shape)
    for at, cells in enumerate(feature_columns(adata, range(adata.n_vars), layer)):
        coded[:, at] = as_floats(cells)
        if cells.dtype == "category":
            labels[at] = list(cells.cat.categories)
    return coded, labels


def as_floats(cells: pd.Series) -> np.ndarray:
    """Numbers as they are and categories as their codes, with NaN for no value."""
    if cells.dtype == "category":
        return np.where(cells.cat.codes < 0, np.nan, cells.cat.codes)
    return cells.to_numpy(float, na_value=np.nan)


def require_flat(values: Any) -> None:
    if len(values.shape) != 2:
        raise InputError("This layer has a time axis. Reduce it first, with sq.pp.summarize_measurements.")


def column(adata: AnnData, name: str, layer: str | None = None) -> pd.Series:
    """A copy of one column: that of `obs` if it has the name, and otherwise the feature."""
    return frame(adata, [name], layer)[name]


def frame(adata: AnnData, names: Names = None, layer: str | None = None) -> pd.DataFrame:
    """A copy of these columns of `obs` and features, with text as labels. None stands for every feature."""
    keys: dict[str, str | None] = {name: obs_key(adata, name) for name in as_names(names)}
    keys = dict.fromkeys(adata.var_names) if names is None else keys
    features = [name for name, key in keys.items() if key is None]
    for name in features:
        if name not in adata.var_names:
            raise unknown_name("feature or obs column", name, [*adata.var_names, *adata.obs])
    found = dict(zip(features, feature_columns(adata, var_positions(adata, features), layer), strict=True))
    columns = {name: found[name] if key is None else adata.obs[key].copy() for name, key in keys.items()}
    return pd.DataFrame(columns, adata.obs_names, copy=False)


def numeric_matrix(
    adata: AnnData, names: Names = None, layer: str | None = None, *, complete: bool = False
) -> Any:
    """These features as floats in memory, sparse if they are stored so. It may be `X` itself: do not write.

    Text is refused, and so are missing values if `complete`.
    """
    positions, (values, labels) = var_positions(adata, names), coded_matrix(adata, layer)
    require_flat(values)
    refuse_text(adata.var_names[positions[np.isin(positions, list(labels))]])
    values = in_memory(values)
    if names is not None:
        values = values[:, positions]
    values = values if values.dtype in (np.float32, np.float64) else values.astype(float)
    if complete:
        require_complete(values, adata.var_names[positions])
    return values


def feature_types(adata: AnnData, layer: str | None = None) -> pd.Series:
    """Each feature's type: that in `var["feature_type"]`, or else the one its values suggest."""
    types = (
        adata.var[TYPE_KEY].to_numpy(object, copy=True)
        if TYPE_KEY in adata.var
        else np.full(adata.n_vars, None)
    )
    if len(unknown := np.flatnonzero(pd.isna(types))):
        values, labels = coded_matrix(adata, layer)
        for at, cells in zip(unknown, read_columns(values, unknown), strict=True):
            types[at] = CATEGORICAL if at in labels else inferred_type(pd.Series(cells.ravel()))
    return pd.Series(types, adata.var_names, name=TYPE_KEY)


def numeric_positions(adata: AnnData, names: Names = None, layer: str | None = None) -> np.ndarray:
    """Where these features are, none of which may be text; for None, all those of numeric type."""
    labels = coded_matrix(adata, layer)[1]
    if names is not None:
        positions = var_positions(adata, names)
        refuse_text([adata.var_names[at] for at in positions if at in labels])
        return positions
    is_numeric = feature_types(adata, layer).to_numpy() == NUMERIC
    is_numeric[list(labels)] = False
    return np.flatnonzero(is_numeric)


def in_row_order(adata: AnnData, values: Any) -> Any:
    """A Series that names these same rows, put in their order. Anything else is taken to be in order."""
    is_named = isinstance(values, pd.Series) and values.index.is_unique and len(values) == adata.n_obs
    return values.loc[adata.obs_names] if is_named and adata.obs_names.isin(values.index).all() else values


def obs_key(adata: AnnData, name: str) -> str | None:
    """The column of `obs` with this name, if any. One that came from a feature has lost its slashes."""
    if name in adata.obs:
        return name
    key = storable_key(str(name))
    return key if key != name and key in adata.obs and name not in adata.var_names else None


def dense_numbers(adata: AnnData, names: Names, layer: str | None) -> tuple[np.ndarray, pd.Index]:
    """A copy of these features, or of all but text, with any time axis; and their names."""
    positions, (values, labels) = var_positions(adata, names), coded_matrix(adata, layer)
    is_text = np.isin(positions, list(labels))
    refuse_text([] if names is None else adata.var_names[positions[is_text]])
    positions = positions[~is_text]
    return dense(in_memory(values)[:, positions]).astype(float, copy=False), adata.var_names[positions]


def add_to_obs(adata: AnnData, columns: Mapping[str, Any]) -> None:
    """Write many columns at once, which is far quicker than one at a time."""
    added = pd.DataFrame(
        {storable_key(name): cells for name, cells in columns.items()}, adata.obs_names, copy=False
    )
    adata.obs = pd.concat([adata.obs.drop(columns=added.columns, errors="ignore"), added], axis=1)
