"""`read_table`: any table as AnnData."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.data import CATEGORICAL, DATE, NUMERIC, frame, record_step, require_among, unknown_name
from analytics.data.columns import PATIENT_KEY, Names, as_floats, as_names
from analytics.data.features import TYPE_KEY, inferred_type, store_labels, text_labels
from analytics.data.fingerprints import FINGERPRINT_KEY, frame_hashes, matrix_hashes
from analytics.data.steps import storable_key
from analytics.reading.containers import read_anndata
from analytics.reading.inference import typed_columns
from analytics.reading.sources import RawTable, from_database, from_file, from_frame
from omop_adapter.errors import InputError

MISSING_VALUES = ("?", "N/A", "n/a", "NaN", "nan")
_EXACT_IN_FLOAT = 2**53


def read_table(
    source: Any,
    *,
    index_column: str | int | None = None,
    columns_obs_only: Names = None,
    patient_column: str | None = None,
    feature_types: Mapping[str, str] | None = None,
    missing_values: str | Collection[str | float] = MISSING_VALUES,
    sheet: str | int | None = None,
    query: str | None = None,
    backed: bool | str = False,
) -> AnnData:
    """A CSV, Excel, Parquet, h5ad or zarr file, a frame, or the rows of `query` in a database, as AnnData.

    Columns become features, with their types in `var["feature_type"]`; `feature_types` overrides these by
    name. Text is held as codes, with its labels in `var["categories"]`. `obs` gets `columns_obs_only`, dates
    (as ISO text), whole numbers too large for a float, and `person_id`, which may be `patient_column`.

    Rows with no name or patient of their own get `obsm["row_fingerprint"]`, which puts them in one order
    however the source was sorted.

    Empty cells and `missing_values` are NaN. In a column of text, `None` is a category like any other.
    `backed` leaves the X of an h5ad or zarr file on disk: "r" to read it, "r+" to let steps change it.
    """
    is_path = isinstance(source, str | os.PathLike)
    if is_path and Path(source).suffix.lower() in (".h5ad", ".zarr"):
        if index_column is not None or columns_obs_only or patient_column or feature_types:
            raise InputError(f"{source}: already has its obs and var; change them after reading.")
        return read_anndata(Path(source).expanduser(), "r" if backed is True else backed or None)
    if backed:
        raise InputError("Only h5ad and zarr files can stay on disk. Read this table without backed=.")
    if query is not None:
        raw = from_database(source, query)
    else:
        raw = from_file(Path(source).expanduser(), sheet) if is_path else from_frame(source)
    return assemble(raw, index_column, columns_obs_only, patient_column, feature_types, missing_values)


def to_frame(adata: AnnData, obs_cols: Names = None, *, layer: str | None = None) -> pd.DataFrame:
    """The features, and these columns of `obs`, as a frame in which text has its labels again."""
    return frame(adata, [*adata.var_names, *as_names(obs_cols)], layer)


def assemble(
    raw: RawTable,
    index_column: str | int | None = None,
    columns_obs_only: Names = None,
    patient_column: str | None = None,
    feature_types: Mapping[str, str] | None = None,
    missing_values: str | Collection[str | float] = MISSING_VALUES,
) -> AnnData:
    types, kept_out = dict(feature_types or {}), as_names(columns_obs_only)
    if isinstance(index_column, int):
        index_column = dict(enumerate(raw.columns)).get(index_column, str(index_column))
    for name in [*types, *kept_out, *filter(None, [index_column, patient_column])]:
        if name not in raw.columns:
            raise unknown_name(f"column in {raw.name}", name, raw.columns)
    for name, kind in types.items():
        require_among(f"The type of {name!r}", kind, (NUMERIC, CATEGORICAL, DATE))
    markers = [missing_values] if isinstance(missing_values, str) else list(missing_values)
    columns = typed_columns(raw, types, markers)

    if patient_column is None and PATIENT_KEY not in columns:
        patient_column = next((name for name in columns if re.fullmatch("person.?id", name, re.I)), None)
    if patient_column is not None and patient_column != PATIENT_KEY:
        if PATIENT_KEY in columns:
            raise InputError(
                f"{raw.name}: already has {PATIENT_KEY!r}; rename it or leave out patient_column."
            )
        columns[PATIENT_KEY] = columns[patient_column]
        kept_out.append(patient_column)
    index = raw.index if raw.index is not None else pd.RangeIndex(raw.row_count)
    if index_column is not None:
        index = pd.Index(_as_obs(columns[index_column]), name=index_column)
        if index_column not in (PATIENT_KEY, *kept_out):
            del columns[index_column]
    obs = {
        storable_key(name): _as_obs(columns.pop(name))
        for name in list(columns)
        if name in (*kept_out, PATIENT_KEY) or not _fits_in_matrix(columns[name])
    }
    names = pd.Index(
        index.astype(str).to_numpy(object), object, name=None if index.name in obs else index.name
    )
    values, var = _features(columns, types, raw.row_count)
    adata = AnnData(values, obs=pd.DataFrame(obs, names), var=var)
    if not _has_row_ids(adata, index):
        # Taken now, so that no later change to the values moves a row in the canonical order.
        hashes = pd.util.hash_array(frame_hashes(adata.obs)) + matrix_hashes(values, text_labels(adata))
        adata.obsm[FINGERPRINT_KEY] = hashes.view(np.int64)[:, None]
    record_step(adata, "read_table", feature_types=types, missing_values=markers)
    return adata


def _has_row_ids(adata: AnnData, index: pd.Index) -> bool:
    """Whether each row has a patient or a name of its own. Unnamed whole numbers are only positions."""
    ids = adata.obs.get(PATIENT_KEY)
    if ids is not None and not ids.hasnans and ids.is_unique:
        return True
    return (index.name is not None or not pd.api.types.is_integer_dtype(index)) and index.is_unique


def _fits_in_matrix(values: pd.Series) -> bool:
    if pd.api.types.is_integer_dtype(values):
        return not ((values > _EXACT_IN_FLOAT) | (values < -_EXACT_IN_FLOAT)).any()
    return not pd.api.types.is_datetime64_any_dtype(values)


def _as_obs(values: pd.Series) -> Any:
    if pd.api.types.is_datetime64_any_dtype(values):
        # h5ad has no type for dates, and ISO text sorts as they do.
        codes, moments = pd.factorize(values, sort=True)
        return pd.Categorical.from_codes(codes, moments.astype(str).astype(object), ordered=True)
    is_plain = values.dtype != "category" and not values.hasnans
    return (
        values.to_numpy(getattr(values.dtype, "numpy_dtype", None), copy=True)
        if is_plain
        else values.array.copy()
    )


def _features(
    columns: dict[str, pd.Series], types: Mapping[str, str], row_count: int
) -> tuple[np.ndarray, pd.DataFrame]:
    values, labels = np.empty((row_count, len(columns))), {}
    for at, cells in enumerate(columns.values()):
        values[:, at] = as_floats(cells)
        if cells.dtype == "category":
            labels[at] = list(cells.cat.categories)
    kinds = [types.get(name) or inferred_type(cells) for name, cells in columns.items()]
    var = pd.DataFrame(index=pd.Index(list(columns), object))
    var[TYPE_KEY] = pd.Categorical(kinds, pd.Index([NUMERIC, CATEGORICAL], object))
    store_labels(var, labels)
    return values, var
