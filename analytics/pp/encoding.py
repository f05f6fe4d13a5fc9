"""Turns categories into numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix, hstack, issparse

from analytics.data import CATEGORICAL, feature_types, matrix, require_among, set_matrix, var_positions
from analytics.data.checks import listed
from analytics.data.columns import as_names, coded_matrix, feature_columns, require_flat
from analytics.data.columnwise import read_columns, row_blocks
from analytics.data.features import LABELS_KEY, MODE_KEY, SOURCE_KEY, TYPE_KEY
from analytics.data.groups import group_name
from analytics.data.matrices import dense, in_memory
from analytics.data.steps import storable_key
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, fitted_step
from omop_adapter.errors import InputError

_MODES = ("one-hot", "label")
_MOST_DENSE_BYTES = 2**28
_MOST_LEVELS = 10_000


@storable
@dataclass(frozen=True)
class _Encoding:
    position: int
    mode: str
    levels: pd.Index

    @property
    def width(self) -> int:
        return len(self.levels) if self.mode == "one-hot" else 1

    def names(self, stem: str) -> list[str]:
        if self.mode == "label":
            return [stem]
        return [f"{stem}_{group_name(level)}" for level in self.levels]

    def block(self, cells: pd.Series) -> csr_matrix:
        """A missing value is NaN in every column. A new level has no indicator, and no label."""
        is_missing, codes = cells.isna().to_numpy(), self.levels.get_indexer(cells)
        if self.mode == "label":
            return csr_matrix(np.where(codes < 0, np.nan, codes)[:, None], dtype=np.float32)
        counts = np.where(is_missing, self.width, codes >= 0)
        starts = np.concatenate([[0], np.cumsum(counts)])
        indices, data = np.repeat(codes, counts), np.ones(starts[-1], np.float32)
        is_unknown = indices < 0
        indices[is_unknown], data[is_unknown] = np.tile(np.arange(self.width), is_missing.sum()), np.nan
        return csr_matrix((data, indices, starts), (len(cells), self.width))


@fitted_step
def encode(
    adata: AnnData,
    autodetect: bool = False,
    encodings: str | Mapping[str, Iterable[str]] = "one-hot",
    *,
    layer: str | None = None,
    prefix: str = "ehrapycat_",
    sparse: bool | None = None,
) -> Transform:
    """A new AnnData in which categories are numbers: "one-hot" indicators, or "label" codes.

    `autodetect` takes every text feature, and every categorical one with more than two values. Otherwise
    `encodings` names the features for each mode: `{"one-hot": ["ward"], "label": ["stage"]}`.
    A missing value stays missing and never becomes a category.

    The new features come first, named `<prefix><feature>_<level>`, with `var["encoding_mode"]` and
    `var["unencoded_var_names"]`. The old values go to `obs`. The result is float32 if that loses nothing.
    Unless `sparse` says which, it is sparse if the input is, or if it is mostly zeros and over 256 MB.
    """
    modes = _chosen(adata, autodetect, encodings, layer)
    plans = []
    for (at, mode), cells in zip(modes.items(), feature_columns(adata, modes, layer), strict=True):
        levels = pd.Index(np.asarray(cells.dropna().drop_duplicates().sort_values()))
        if mode == "one-hot" and len(levels) > _MOST_LEVELS:
            raise InputError(
                f"{cells.name!r} has {len(levels):,} different values, like an id, and the limit is "
                f"{_MOST_LEVELS:,}. Read it with columns_obs_only=, or encode it as 'label'."
            )
        plans.append(_Encoding(at, mode, levels))
    return partial(_encoded, plans=plans, layer=layer, prefix=prefix, sparse=sparse)


def _chosen(adata: AnnData, autodetect: bool, encodings: Any, layer: str | None) -> dict[int, str]:
    if bool(autodetect) != isinstance(encodings, str):
        raise InputError(
            "Give autodetect=True with one mode, or encodings={'one-hot': [names], 'label': [names]}."
        )
    if autodetect:
        require_among("encodings", encodings, _MODES)
        values, labels = coded_matrix(adata, layer)
        is_done = adata.var.get(MODE_KEY, pd.Series(index=adata.var_names)).isin(_MODES).to_numpy()
        is_category = (feature_types(adata, layer) == CATEGORICAL).to_numpy() & ~is_done
        coded = [at for at in np.flatnonzero(is_category).tolist() if at not in labels]
        counts = (pd.Series(cells.ravel()).nunique() for cells in read_columns(values, coded))
        many = [at for at, count in zip(coded, counts, strict=True) if count > 2]
        return dict.fromkeys(sorted([*labels, *many]), encodings)
    modes: dict[int, str] = {}
    for mode, names in encodings.items():
        require_among("An encoding", mode, _MODES)
        for at in var_positions(adata, as_names(names)):
            if modes.setdefault(at, mode) != mode:
                raise InputError(f"{adata.var_names[at]!r} is listed under two encodings. Choose one.")
    return modes


@storable
def _encoded(
    adata: AnnData, plans: list[_Encoding], layer: str | None, prefix: str, sparse: bool | None
) -> AnnData:
    positions = [plan.position for plan in plans]
    kept = np.setdiff1d(np.arange(adata.n_vars), positions)
    values = in_memory(coded_matrix(adata, layer)[0])
    require_flat(values)
    originals = list(feature_columns(adata, positions, layer))
    blocks = [plan.block(cells) for plan, cells in zip(plans, originals, strict=True)]

    sources = np.concatenate([np.repeat(positions, [plan.width for plan in plans]), kept]).astype(int)
    obs = adata.obs.copy()
    for cells in originals:
        if (key := storable_key(cells.name)) not in obs:
            obs[key] = cells.astype("category").array
    result = AnnData(
        obs=obs,
        var=_encoded_var(adata, plans, sources, layer, prefix),
        uns=deepcopy(dict(adata.uns)),
        obsm={name: each.copy() for name, each in adata.obsm.items()},
        obsp={name: each.copy() for name, each in adata.obsp.items()},
    )
    for name, other in dict([(None, adata.X), *adata.layers.items()]).items():
        if name != layer and other is not None:
            others = _blocks_of_copy(adata, plans, name)
            # In a mask, say, each new feature gets the values of the one that it came from.
            stored = in_memory(coded_matrix(adata, name)[0] if others else other)
            set_matrix(result, _joined(others, stored, kept, sparse) if others else stored[:, sources], name)
    set_matrix(result, _joined(blocks, values, kept, sparse), layer)
    return result


def _blocks_of_copy(adata: AnnData, plans: list[_Encoding], layer: str | None) -> list[csr_matrix]:
    """The encoded features of another matrix, if it holds the same categories, as a copy of `X` does."""
    values = matrix(adata, layer)
    if len(values.shape) != 2 or values.dtype == bool:
        return []
    try:
        columns = list(feature_columns(adata, [plan.position for plan in plans], layer))
    except ValueError:  # Its numbers are no codes of the labels.
        return []
    pairs = list(zip(plans, columns, strict=True))
    is_copy = all(cells.dropna().isin(plan.levels).all() for plan, cells in pairs)
    return [plan.block(cells) for plan, cells in pairs] if is_copy else []


def _joined(blocks: list[csr_matrix], values: Any, kept: np.ndarray, sparse: bool | None) -> Any:
    with np.errstate(over="ignore"):
        is_short = all(
            np.array_equal(cells, cells.astype(np.float32), equal_nan=True) for cells in _stored(values)
        )
    dtype = np.dtype(np.float32 if is_short else np.float64)
    row_count, width = values.shape[0], sum(block.shape[1] for block in blocks) + len(kept)
    if sparse is None:
        stored = sum(block.nnz for block in blocks) + row_count * len(kept)
        is_large = row_count * width * dtype.itemsize > _MOST_DENSE_BYTES
        sparse = issparse(values) or (is_large and stored < row_count * width / 4)
    if sparse:
        return hstack([*blocks, csr_matrix(values[:, kept], dtype=dtype)], "csr", dtype)
    joined, left = np.empty((row_count, width), dtype), 0
    for block in blocks:
        joined[:, left : left + block.shape[1]] = block.toarray()
        left += block.shape[1]
    for rows in row_blocks(values):
        joined[rows, left:] = dense(values[rows])[:, kept]
    return joined


def _stored(values: Any) -> Iterator[np.ndarray]:
    return iter([values.data]) if issparse(values) else (values[rows] for rows in row_blocks(values))


def _encoded_var(
    adata: AnnData, plans: list[_Encoding], sources: np.ndarray, layer: str | None, prefix: str
) -> pd.DataFrame:
    old = adata.var.assign(**{TYPE_KEY: feature_types(adata, layer).to_numpy()})
    new_names = [name for plan in plans for name in plan.names(prefix + adata.var_names[plan.position])]
    var = old.iloc[sources].set_axis(pd.Index([*new_names, *old.index[sources[len(new_names) :]]], object))
    if var.index.has_duplicates and not old.index.has_duplicates:
        clashing = listed(var.index[var.index.duplicated()])
        raise InputError(f"Encoding would give two features the name {clashing}. Rename one first.")
    is_new = np.arange(len(var)) < len(new_names)
    modes = [plan.mode for plan in plans for _ in range(plan.width)]
    for key, new, default in [
        (TYPE_KEY, CATEGORICAL, ""),
        (LABELS_KEY, "", ""),
        (MODE_KEY, modes, None),
        (SOURCE_KEY, old.index[sources[is_new]], var.index),
    ]:
        cells = np.empty(len(var), object)
        cells[:] = var.get(key, default)
        cells[is_new] = new
        var[key] = pd.Categorical(cells, pd.Index(_MODES, object) if key == MODE_KEY else None)
    return var
