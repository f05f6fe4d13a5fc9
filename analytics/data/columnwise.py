"""Reads and rewrites a matrix column by column, be it dense, sparse, on disk or with a time axis."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from omop_adapter.errors import InputError

# Changes the values of one column in one group of rows.
Change = Callable[[np.ndarray], np.ndarray]

_BLOCK_CELLS = 1_000_000
_MOST_FILLED_CELLS = 2**27


def is_on_disk(values: Any) -> bool:
    return not (isinstance(values, np.ndarray) or issparse(values))


def row_blocks(values: Any) -> Iterator[slice]:
    """Runs of rows that are small enough to hold as a dense array."""
    height = max(_BLOCK_CELLS // max(int(np.prod(values.shape[1:])), 1), 1)
    return (slice(top, min(top + height, values.shape[0])) for top in range(0, values.shape[0], height))


def long_form(values: Any) -> Any:
    """A matrix with a time axis as one with a row for each row and time; any other as it is."""
    return np.moveaxis(values, 1, 2).reshape(-1, values.shape[1]) if values.ndim == 3 else values


def read_columns(values: Any, positions: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
    """A copy of each of these columns as floats. With a time axis, each is rows by times."""
    if is_on_disk(values):
        width = max(2 * _BLOCK_CELLS // max(values.shape[0], 1), 1)
        for left in range(0, len(positions), width):
            chosen = np.asarray(positions[left : left + width])
            yield from read_columns(_load(values, chosen), range(len(chosen)))
    elif issparse(values):
        by_column = _canonical(values[:, positions])
        yield from (_sparse_column(by_column, at)[0] for at in range(len(positions)))
    else:
        yield from (values[:, at].astype(float) for at in positions)


def _load(values: Any, chosen: np.ndarray) -> np.ndarray:
    if getattr(values, "format", None) == "csc":
        return values[:, chosen].toarray()
    loaded = np.empty((values.shape[0], len(chosen), *values.shape[2:]), values.dtype)
    left, right = int(chosen.min()), int(chosen.max()) + 1
    if right - left == len(chosen) and not hasattr(values, "format"):
        return values[:, left:right][:, chosen - left]
    for rows in row_blocks(values):
        block = values[rows][:, chosen]
        loaded[rows] = block.toarray() if issparse(block) else block
    return loaded


def _canonical(values: Any) -> Any:
    by_column = values.tocsc(copy=True)
    by_column.sum_duplicates()
    return by_column


def _sparse_column(by_column: Any, at: int) -> tuple[np.ndarray, np.ndarray]:
    """One column in full, and the rows that are stored."""
    stored = slice(*by_column.indptr[at : at + 2])
    cells = np.zeros(by_column.shape[0])
    cells[by_column.indices[stored]] = by_column.data[stored]
    return cells, by_column.indices[stored]


def change_columns(
    values: Any, changes: Mapping[int, Sequence[Change]], groups: np.ndarray | None = None
) -> Any:
    """The matrix with each column's changes made, one for each of the `groups` 0, 1, ... of rows.

    It is changed in place unless it is sparse and in memory.
    """
    if is_on_disk(values):
        _change_on_disk(values, changes, groups)
        return values
    members: list[Any] = [slice(None)]
    if groups is not None:
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])

    def changed(cells: np.ndarray, at: int) -> np.ndarray:
        for rows, change in zip(members, changes[at], strict=False):
            cells[rows] = change(cells[rows])
        return cells

    if issparse(values):
        return _change_sparse(values, changes, changed)
    for at in changes:
        values[:, at] = changed(values[:, at].astype(float), at)
    return values


def _change_sparse(values: Any, changes: Mapping[int, Any], changed: Callable[[np.ndarray, int], Any]) -> Any:
    by_column = _canonical(values)
    data = np.split(by_column.data, by_column.indptr[1:-1])
    indices = np.split(by_column.indices, by_column.indptr[1:-1])
    room = max(_MOST_FILLED_CELLS, 3 * by_column.nnz)
    for at in changes:
        cells, stored = _sparse_column(by_column, at)
        cells = changed(cells, at)
        is_kept = cells != 0
        is_kept[stored] = True
        indices[at] = np.flatnonzero(is_kept).astype(stored.dtype)
        data[at] = cells[indices[at]].astype(by_column.dtype)
        room -= len(indices[at]) - len(stored)
        if room < 0:
            raise _would_fill()
    starts = np.cumsum([0, *map(len, data)])
    result = type(by_column)((np.concatenate(data), np.concatenate(indices), starts), values.shape)
    return result.asformat(values.format)


def _would_fill() -> InputError:
    return InputError(
        "This would fill in the zeros of a sparse matrix that is too large or on disk. Keep them with "
        "sq.pp.maxabs_norm, sq.pp.log_norm or sq.pp.scale_norm(with_mean=False), or choose fewer features."
    )


def _change_on_disk(values: Any, changes: Mapping[int, Sequence[Change]], groups: np.ndarray | None) -> None:
    is_sparse = hasattr(values, "format")
    cells = values.group["data"] if is_sparse else values
    is_read_only = cells.file.mode == "r" if hasattr(cells, "file") else getattr(cells, "read_only", True)
    if is_read_only:
        raise InputError(
            'The file is open for reading. Open it with backed="r+" to change it, or use copy=True.'
        )
    if values.dtype.kind != "f" or getattr(values, "format", "csr") != "csr":
        raise InputError("Only floats, dense or CSR, can be changed on disk. Save them so, or use copy=True.")

    def changed(rows: slice) -> Any:
        return change_columns(values[rows], changes, None if groups is None else groups[rows])

    if not is_sparse:
        for rows in row_blocks(values):
            values[rows] = changed(rows)
        return
    starts = values.group["indptr"][:]
    # Tried in full first, so that a refusal leaves the file as it was.
    if any(changed(rows).nnz != starts[rows.stop] - starts[rows.start] for rows in row_blocks(values)):
        raise _would_fill()
    for rows in row_blocks(values):
        block, stored = changed(rows), slice(starts[rows.start], starts[rows.stop])
        cells[stored], values.group["indices"][stored] = block.data, block.indices
