"""An order of rows that follows from their values, so that shuffling a table changes no random draw."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from analytics.data.columnwise import row_blocks


def row_keys(values: Any, is_text: np.ndarray) -> np.ndarray:
    """A hash of each row. Of a text feature only the gaps count, since its codes may follow the rows."""
    factors = pd.util.hash_array(np.arange(1, values.shape[1] + 1)) | np.uint64(1)
    if issparse(values):
        values = csr_array(values)
        hashes = _hashes(values.data, is_text[values.indices])
        return csr_array((hashes, values.indices, values.indptr), values.shape) @ factors
    keys = np.zeros(len(values), np.uint64)
    for rows in row_blocks(values):
        keys[rows] = _hashes(values[rows], is_text) @ factors
    return keys


def row_order(keys: np.ndarray, names: pd.Index) -> np.ndarray:
    """Equal rows go by their names. A table over time has several rows to a name."""
    by_name = pd.util.hash_array(names.to_numpy(object), categorize=False)
    return np.lexsort((np.repeat(by_name, len(keys) // max(len(names), 1)), keys))


def _hashes(cells: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Zero hashes to zero, so a sparse matrix has the keys of its dense copy."""
    plain = np.where(np.isnan(cells), np.inf, cells * ~is_text).astype(float) + 0.0
    return pd.util.hash_array(plain.ravel()).reshape(plain.shape)
