"""A number for each row that follows from its values alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from analytics.data.columnwise import CACHED_CELLS, read_columns, row_blocks

# In `obsm`: the hash of each row as it was read, for rows that came with nothing to tell them apart.
FINGERPRINT_KEY = "row_fingerprint"


def matrix_hashes(values: Any, labels: Mapping[int, Sequence[str]]) -> np.ndarray:
    """A text feature counts by its `labels`, since its codes may follow the order of the rows."""
    hashes = number_hashes(values, np.isin(np.arange(values.shape[1]), list(labels)))
    factors = _factors(values.shape[1])
    for at, codes in zip(labels, read_columns(values, list(labels)), strict=True):
        of_label = np.append(pd.util.hash_array(np.array(labels[at], object)), np.uint64(0))
        # A layer may hold other numbers than codes in the place of a text feature.
        is_code = (codes >= 0) & (codes < len(labels[at]))
        cells = of_label[np.where(is_code, codes, -1).astype(int)]
        hashes += (cells.sum(axis=1) if cells.ndim == 2 else cells) * factors[at]
    return hashes


def number_hashes(values: Any, is_text: np.ndarray) -> np.ndarray:
    """Of a text feature only the gaps count."""
    if values.ndim == 3:
        is_text, values = np.repeat(is_text, values.shape[2]), values.reshape(len(values), -1)
    factors = _factors(values.shape[1])
    if issparse(values):
        values = csr_array(values)
        cells = _cell_hashes(values.data, is_text[values.indices])
        return csr_array((cells, values.indices, values.indptr), values.shape) @ factors
    hashes = np.zeros(len(values), np.uint64)
    for rows in row_blocks(values, CACHED_CELLS):
        hashes[rows] = _cell_hashes(values[rows], is_text) @ factors
    return hashes


def frame_hashes(table: pd.DataFrame) -> np.ndarray:
    hashes = np.zeros(len(table), np.uint64)
    for factor, (_, cells) in zip(_factors(table.shape[1]), table.items(), strict=True):
        # A column of objects may hold what cannot be hashed, such as lists.
        cells = cells.astype(str) if cells.dtype == object else cells
        hashes += pd.util.hash_pandas_object(cells, index=False).to_numpy() * factor
    return hashes


def _factors(count: int) -> np.ndarray:
    """One for each column, so that a value counts differently in each."""
    return pd.util.hash_array(np.arange(1, count + 1)) | np.uint64(1)


def _cell_hashes(cells: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Zero hashes to zero, so a sparse matrix has the hashes of its dense copy."""
    plain = np.where(np.isnan(cells), np.inf, np.where(is_text, 0, cells)).astype(float) + 0.0
    return pd.util.hash_array(plain.ravel()).reshape(plain.shape)
