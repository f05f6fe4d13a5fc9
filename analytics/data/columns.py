"""Columns by name, from the features or from `obs`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from analytics.data.checks import refuse_text, require_complete, unknown_name
from analytics.data.features import text_labels
from analytics.data.matrices import dense, matrix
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
    if issparse(values) and len(positions) > 1:
        values = values.tocsc()
    for at in positions:
        cells = dense(values[:, at : at + 1]).ravel()
        yield pd.Series(_decoded(cells, labels.get(at)), adata.obs_names, name=adata.var_names[at])


def _decoded(cells: np.ndarray, labels: list[str] | None) -> Any:
    if labels is not None:
        return pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), labels)
    if cells.dtype.kind not in "OUS":
        return cells.astype(float)
    # ehrapy keeps text in an X of objects.
    cells = np.where(pd.isna(cells), np.nan, cells.astype(object))
    try:
        return cells.astype(float)
    except (TypeError, ValueError):
        return pd.Categorical(pd.Series(cells).map(str, na_action="ignore"))


def require_flat(values: Any) -> None:
    if len(values.shape) != 2:
        raise InputError("This layer has a time axis. Reduce it first, with sq.pp.summarize_measurements.")


def column(adata: AnnData, name: str, layer: str | None = None) -> pd.Series:
    """A copy of one column: that of `obs` if it has the name, and otherwise the feature."""
    return frame(adata, [name], layer)[name]


def frame(adata: AnnData, names: Names = None, layer: str | None = None) -> pd.DataFrame:
    """A copy of these columns of `obs` and features, with text as labels. None stands for every feature."""
    names = list(adata.var_names) if names is None else as_names(names)
    features = [name for name in names if name not in adata.obs]
    for name in features:
        if name not in adata.var_names:
            raise unknown_name("feature or obs column", name, [*adata.var_names, *adata.obs])
    found = dict(zip(features, feature_columns(adata, var_positions(adata, features), layer), strict=True))
    columns = {name: (found[name] if name in found else adata.obs[name]).array for name in names}
    return pd.DataFrame(columns, adata.obs_names, copy=True)


def numeric_matrix(
    adata: AnnData, names: Names = None, layer: str | None = None, *, complete: bool = False
) -> Any:
    """These features as floats in memory, sparse if they are stored so. It may be `X` itself: do not write.

    Text is refused, and so are missing values if `complete`.
    """
    positions, values = var_positions(adata, names), matrix(adata, layer)
    require_flat(values)
    refuse_text(adata.var_names[positions[np.isin(positions, list(text_labels(adata)))]])
    values = values.to_memory() if hasattr(values, "to_memory") else values
    values = values if issparse(values) else np.asarray(values)
    if values.dtype.kind in "OUS":
        columns = list(feature_columns(adata, positions, layer))
        refuse_text([each.name for each in columns if each.dtype == "category"])
        values = np.column_stack(columns)
    elif names is not None:
        values = values[:, positions]
    values = values if values.dtype in (np.float32, np.float64) else values.astype(float)
    if complete:
        require_complete(values, adata.var_names[positions])
    return values


def patient_groups(adata: AnnData, patient_key: str | None = None) -> np.ndarray | None:
    """A code 0, 1, ... for each row's patient, or None if no patient is known to have two rows.

    The column is `patient_key`, or else `obs["person_id"]` if there is one. A row without an id stands alone.
    """
    if patient_key is None and PATIENT_KEY not in adata.obs:
        return None
    codes, patients = pd.factorize(column(adata, patient_key or PATIENT_KEY), sort=True)
    is_unknown = codes < 0
    codes[is_unknown] = len(patients) + np.arange(is_unknown.sum())
    return codes if len(patients) + is_unknown.sum() < adata.n_obs else None
