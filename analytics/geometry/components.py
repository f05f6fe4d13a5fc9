"""Principal axes of a matrix that is read in blocks of rows, be it dense, sparse or on disk."""

from __future__ import annotations

import ctypes
import math
import platform
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from analytics.data import require_complete
from analytics.data.columnwise import CACHED_CELLS, row_blocks, tiles
from analytics.data.row_order import RowOrder
from omop_adapter.errors import InputError

# Each call reads the matrix again, as blocks of float64 that the caller may change.
Blocks = Callable[[], Iterable[Any]]

_MOST_COVARIANCE_COLUMNS = 4_000
_MOST_DIRECT_COLUMNS = 600
_BLOCK_CELLS, _LEAST_BLOCK_ROWS, _SPARSE_BLOCK_ROWS = 250_000, 200, 20_000
_BAND = 128
_MOST_SLAB_CELLS = 2**24
# A tall chunk is unpacked again for each slab, which trades time for memory up to a point.
_SLAB_BYTES, _MOST_SLABS_PER_CHUNK = 2**21, 8


@dataclass(frozen=True)
class Components:
    mean: np.ndarray
    axes: np.ndarray
    variance: np.ndarray
    total_variance: float


def blocks_of(values: Any, positions: np.ndarray | None = None, order: RowOrder | None = None) -> Blocks:
    """The matrix, or the columns at `positions`, in blocks. Sparse blocks stay sparse.

    Only a matrix in memory can be read in another `order` than that in which it is stored.
    """
    values = values.tocsr() if issparse(values) else values
    is_sparse = hasattr(values, "format")
    height = (
        _SPARSE_BLOCK_ROWS if issparse(values) else max(_BLOCK_CELLS // values.shape[1], _LEAST_BLOCK_ROWS)
    )

    def read() -> Iterator[Any]:
        for slab in _slabs(values):
            for top in range(0, slab.shape[0], height):
                rows = slice(top, min(top + height, slab.shape[0]))
                block = order.arranged(slab, rows) if order else slab[rows]
                block = block if positions is None else block[:, positions]
                yield (
                    block.astype(float) if is_sparse else np.asarray(block).astype(float, copy=slab is values)
                )

    return read


def _slabs(values: Any) -> Iterator[Any]:
    """Runs of whole rows from a file's compressed chunks, unpacked one at a time into a reused buffer."""
    height, width = getattr(values, "chunks", None) or (0, 0)
    if not isinstance(height, int) or not height:
        yield values
        return
    parts = math.ceil(height * values.shape[1] * values.dtype.itemsize / _SLAB_BYTES)
    height = min(
        math.ceil(height / min(parts, _MOST_SLABS_PER_CHUNK)), _MOST_SLAB_CELLS // values.shape[1] + 1
    )
    _return_freed_memory()
    buffer = np.empty((height, values.shape[1]), values.dtype)
    for top in range(0, values.shape[0], height):
        slab = buffer[: values.shape[0] - top]
        for left in range(0, values.shape[1], width):
            slab[:, left : left + width] = values[top : top + height, left : left + width]
        yield slab


def _return_freed_memory() -> None:
    """glibc keeps the room that a file's chunks took, and a larger array would come on top of it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def fit_components(blocks: Blocks, names: Any, count: int, centre: bool = True, seed: int = 0) -> Components:
    """The `count` directions of most variance, each signed so that its largest loading is positive."""
    summarise = _scatter if len(names) <= _MOST_COVARIANCE_COLUMNS else _implicit_scatter
    rows, mean, scatter, total = summarise(blocks, names, centre)
    if total <= 1e-20 * rows * (mean @ mean):
        raise InputError("Every feature is constant, so there are no components. Choose features that vary.")
    strengths, axes = _leading_eigenvectors(scatter, count, seed)
    axes *= np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(count)])
    return Components(mean, axes, strengths.clip(0) / (rows - 1), total / (rows - 1))


def project(
    blocks: Blocks, rows: int, mean: np.ndarray, axes: np.ndarray, dtype: Any = "float32"
) -> np.ndarray:
    scores, top = np.empty((rows, axes.shape[1]), dtype), 0
    for block in blocks():
        scores[top : top + block.shape[0]] = block @ axes - mean @ axes
        top += block.shape[0]
    return scores


def project_file(values: Any, used: np.ndarray, mean: np.ndarray, axes: np.ndarray, dtype: Any) -> np.ndarray:
    """As `project` for the `used` columns of a dense file, each chunk of which is unpacked only once."""
    _return_freed_memory()
    scores = np.zeros((values.shape[0], axes.shape[1]), dtype)
    for rows, columns in tiles(values):
        inside = np.flatnonzero(used[columns])
        tile, at = values[rows, columns], columns.start + inside
        for part in row_blocks(tile, CACHED_CELLS):
            scores[rows][part] += (tile[part, inside] - mean[at]) @ axes[at]
        del tile  # Before the next is read.
    return scores


def _scatter(blocks: Blocks, names: Any, centre: bool) -> tuple[int, np.ndarray, Any, float]:
    """The rows, their mean, the sums of products of deviations from it, and the trace of those."""
    rows, scatter, (sums, origin) = 0, np.zeros((len(names), len(names))), np.zeros((2, len(names)))
    for block in blocks():
        require_complete(block, names)
        if issparse(block):
            products = (block.T @ block).tocoo()
            scatter[products.row, products.col] += products.data
        else:
            # The first block's mean is near enough to keep the products precise, and spares a pass.
            origin = block.mean(axis=0) if centre and not rows else origin
            block -= origin
            # In bands, and only below the diagonal, so that no second matrix of this size is held.
            for top in range(0, len(names), _BAND):
                scatter[top : top + _BAND, : top + _BAND] += (
                    block[:, top : top + _BAND].T @ block[:, : top + _BAND]
                )
        rows, sums = rows + block.shape[0], sums + np.ravel(block.sum(axis=0))
    shift = sums / rows * centre
    for top in range(0, len(names), _BAND):
        scatter[:top, top : top + _BAND] = scatter[top : top + _BAND, :top].T
    for row, amount in zip(scatter, rows * shift, strict=True):
        row -= amount * shift
    return rows, origin + shift, scatter, float(np.trace(scatter))


def _implicit_scatter(blocks: Blocks, names: Any, centre: bool) -> tuple[int, np.ndarray, Any, float]:
    """As `_scatter`, with the matrix as an operator that makes one pass over the data for each product."""
    from scipy.sparse.linalg import LinearOperator

    rows, sums = 0, np.zeros(len(names))
    for block in blocks():
        require_complete(block, names)
        rows, sums = rows + block.shape[0], sums + np.ravel(block.sum(axis=0))
    mean = sums / rows * centre

    def times(vector: np.ndarray) -> np.ndarray:
        product = np.zeros(len(mean))
        for block in blocks():
            scores = block @ vector - mean @ vector
            product += block.T @ scores - mean * scores.sum()
        return product

    trace = sum(
        block.power(2).sum() - block.shape[0] * (mean @ mean)
        if issparse(block)
        else np.square(block - mean).sum()
        for block in blocks()
    )
    return rows, mean, LinearOperator((len(mean), len(mean)), times, dtype=float), float(trace)


def _leading_eigenvectors(scatter: Any, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    size = scatter.shape[0]
    if isinstance(scatter, np.ndarray) and size <= max(_MOST_DIRECT_COLUMNS, 4 * count):
        strengths, axes = np.linalg.eigh(scatter)
    else:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(seed).normal(size=size)
        strengths, axes = eigsh(scatter, count, which="LA", v0=start, tol=1e-9)
    order = np.argsort(-strengths, kind="stable")[:count]
    return strengths[order], axes[:, order]
