"""Statistics of each column from one pass over a matrix: dense, sparse, on disk or with a time axis."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse

from analytics.data.columnwise import CACHED_CELLS, is_dense_file, long_form, row_blocks, tiles
from analytics.data.matrices import dense
from analytics.data.row_order import RowOrder


def column_minima(values: Any) -> np.ndarray:
    """The least value of each column, or NaN if it has none."""
    return _extremes(values, np.fmin)


def column_maxima(values: Any) -> np.ndarray:
    return _extremes(values, np.fmax)


def _extremes(values: Any, choose: np.ufunc) -> np.ndarray:
    if issparse(values):
        return (values.nanmin if choose is np.fmin else values.nanmax)(axis=0).toarray().ravel().astype(float)
    found = np.full(values.shape[1], np.nan)
    for columns, block in _pieces(values):
        found[columns] = choose(found[columns], choose.reduce(block, initial=np.nan))
    return found


def column_moments(values: Any, order: RowOrder | None = None) -> np.ndarray:
    """Each column's mean and standard deviation: NaN if it has no value, and infinite if one is.

    The rows are added up in `order`, which decides the last digit.
    """
    # Measuring from a value of the column keeps the squares precise, and a constant column exactly zero.
    origin, sums = np.full(values.shape[1], np.nan), np.zeros((3, values.shape[1]))
    with np.errstate(all="ignore"):
        for columns, block in _pieces(values, order):
            if np.isnan(origin[columns]).any():
                least = np.fmin.reduce(block, initial=np.nan)
                origin[columns] = np.where(np.isnan(origin[columns]), least, origin[columns])
            gaps = block - np.nan_to_num(origin[columns])
            # Of a number and NaN, fmax and fmin give the number. That is quicker than a mask.
            gaps = np.fmax(gaps, 0) + np.fmin(gaps, 0)
            counts = len(block) - np.isnan(block).sum(axis=0)
            sums[:, columns] += counts, gaps.sum(axis=0), np.einsum("ij,ij->j", gaps, gaps)
        shift = sums[1] / sums[0]
        moments = np.array([origin + shift, np.sqrt((sums[2] / sums[0] - shift**2).clip(0))])
    return np.where(np.isfinite(sums[2]), moments, np.inf)


def _pieces(values: Any, order: RowOrder | None = None) -> Iterator[tuple[slice, np.ndarray]]:
    """Small dense blocks of floats without a time axis, and the columns that each is of."""
    values = values.tocsr() if issparse(values) else values
    if is_dense_file(values):
        parts = ((columns, values[rows, columns]) for rows, columns in tiles(values))
    else:
        blocks = (order.arranged(values, rows) if order else values[rows] for rows in row_blocks(values))
        parts = ((slice(None), dense(block)) for block in blocks)
    for columns, part in parts:
        for rows in row_blocks(part, CACHED_CELLS):
            yield columns, long_form(part[rows]).astype(np.result_type(part, np.float32), copy=False)
