"""Reads and rewrites a matrix column by column, be it dense, sparse, on disk or with a time axis."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from analytics.data.storing import storable
from omop_adapter.errors import InputError

# Changes the values of one column in one group of rows. It may overwrite those that it is given.
Change = Callable[[np.ndarray], np.ndarray]

_BLOCK_CELLS = 500_000
# What fits in a core's cache.
CACHED_CELLS = 32_000
_MOST_FILLED_CELLS = 2**27


@storable
@dataclass(frozen=True)
class Formula:
    """A change `function(cells, *numbers)` that broadcasts, so that many columns can be changed at once."""

    function: Callable[..., np.ndarray]
    numbers: tuple[float, ...]

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        return self.function(cells, *self.numbers)


def observed(cells: np.ndarray) -> np.ndarray:
    """The cells that are not NaN."""
    return cells.compress(~np.isnan(cells).ravel())


def is_on_disk(values: Any) -> bool:
    return not (isinstance(values, np.ndarray) or issparse(values))


def is_dense_file(values: Any) -> bool:
    return is_on_disk(values) and not hasattr(values, "format")


def row_blocks(values: Any, cells: int = _BLOCK_CELLS) -> Iterator[slice]:
    """Runs of rows that are small enough to hold as a dense array."""
    height = max(cells // max(int(np.prod(values.shape[1:])), 1), 1)
    return _runs(values.shape[0], height)


def long_form(values: Any) -> Any:
    """A matrix with a time axis as one with a row for each row and time; any other as it is."""
    return np.moveaxis(values, 1, 2).reshape(-1, values.shape[1]) if values.ndim == 3 else values


def tiles(values: Any) -> Iterator[tuple[slice, slice]]:
    """The rows and columns of each piece of a file, in the order that is quickest to read."""
    height, width = _tile_shape(values)
    return (
        (rows, columns)
        for columns in _runs(values.shape[1], width)
        for rows in _runs(values.shape[0], height)
    )


def read_columns(values: Any, positions: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
    """A copy of each of these columns as floats. With a time axis, each is rows by times."""
    if issparse(values):
        by_column = _canonical(values[:, positions])
        yield from (_sparse_column(by_column, at)[0] for at in range(len(positions)))
        return
    width = max((2 if is_on_disk(values) else 1) * _BLOCK_CELLS // max(values.shape[0], 1), 8)
    for left in range(0, len(positions), width):
        yield from _gathered(values, np.asarray(positions[left : left + width]))


def _gathered(values: Any, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """These columns in one pass over the rows, which is much quicker than a pass for each."""
    columns = _as_slice(chosen)
    if getattr(values, "format", None) == "csc":
        return read_columns(values[:, chosen], range(len(chosen)))
    if is_dense_file(values) and isinstance(columns, slice):
        band = np.empty((values.shape[0], len(chosen), *values.shape[2:]), values.dtype)
        for rows in _runs(values.shape[0], _tile_shape(values)[0]):
            band[rows] = values[rows, columns]
        return (cells.astype(float) for cells in band.swapaxes(0, 1))
    gathered = np.empty((len(chosen), values.shape[0], *values.shape[2:]))
    cells = _BLOCK_CELLS if is_on_disk(values) else CACHED_CELLS * values.shape[1] // len(chosen)
    for rows in row_blocks(values, cells):
        block = values[rows][:, columns]
        gathered[:, rows] = (block.toarray() if issparse(block) else block).swapaxes(0, 1)
    return iter(gathered)


def _tile_shape(values: Any) -> tuple[int, int]:
    """The rows and columns to take from a dense file at once: a chunk, which is unpacked as a whole."""
    if isinstance(chunks := getattr(values, "chunks", None), tuple) and isinstance(chunks[0], int):
        return chunks[0] * max(CACHED_CELLS // int(np.prod(chunks)), 1), chunks[1]
    return max(_BLOCK_CELLS // values.shape[1], 1), values.shape[1]


def _runs(total: int, length: int) -> Iterator[slice]:
    return (slice(start, min(start + length, total)) for start in range(0, total, length))


def _as_slice(positions: np.ndarray) -> slice | np.ndarray:
    return slice(int(positions[0]), int(positions[-1]) + 1) if (np.diff(positions) == 1).all() else positions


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
    if groups is None and values.ndim == 2 and (formula := _merged([each[0] for each in changes.values()])):
        columns = _as_slice(np.array(list(changes)))
        for rows in row_blocks(values, CACHED_CELLS):
            values[rows, columns] = formula(values[rows, columns])
        return values
    for at, cells in zip(changes, read_columns(values, list(changes)), strict=True):
        values[:, at] = changed(cells, at)
    return values


def _merged(changes: Sequence[Any]) -> Formula | None:
    """One formula with an array for each number, if these all share their function."""
    if changes and isinstance(changes[0], Formula) and all(each is changes[0] for each in changes):
        return changes[0]
    if changes and all(
        isinstance(each, Formula) and each.function is changes[0].function for each in changes
    ):
        return Formula(
            changes[0].function, tuple(np.array([each.numbers for each in changes], float).T.copy())
        )
    return None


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

    (_change_sparse_file if is_sparse else _change_dense_file)(values, changes, groups)


def _change_dense_file(
    values: Any, changes: Mapping[int, Sequence[Change]], groups: np.ndarray | None
) -> None:
    for rows, columns in tiles(values):
        inside = {
            at - columns.start: changes[at] for at in range(columns.start, columns.stop) if at in changes
        }
        if inside:
            tile = values[rows, columns]
            values[rows, columns] = change_columns(tile, inside, None if groups is None else groups[rows])


def _change_sparse_file(
    values: Any, changes: Mapping[int, Sequence[Change]], groups: np.ndarray | None
) -> None:
    def changed(rows: slice) -> Any:
        return change_columns(values[rows], changes, None if groups is None else groups[rows])

    starts = values.group["indptr"][:]
    # Tried in full first, so that a refusal leaves the file as it was.
    if any(changed(rows).nnz != starts[rows.stop] - starts[rows.start] for rows in row_blocks(values)):
        raise _would_fill()
    for rows in row_blocks(values):
        block, stored = changed(rows), slice(starts[rows.start], starts[rows.stop])
        values.group["data"][stored], values.group["indices"][stored] = block.data, block.indices
