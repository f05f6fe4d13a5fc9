"""The canonical order of a table's rows, in which shuffling it changes no draw, no tie and no rounding.

A step arranges its inputs in this order, does its work, and restores what it made for each row.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix, issparse

from analytics.data.columns import PATIENT_KEY, coded_matrix
from analytics.data.columnwise import is_on_disk
from analytics.data.fingerprints import FINGERPRINT_KEY, frame_hashes, matrix_hashes

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True, eq=False)
class RowOrder:
    """`positions` lists the table's rows in this order. What is in order already is not copied."""

    positions: np.ndarray

    @classmethod
    def as_stored(cls, rows: int) -> RowOrder:
        return cls(np.arange(rows))

    @cached_property
    def is_as_stored(self) -> bool:
        return bool((self.positions[1:] > self.positions[:-1]).all())

    @cached_property
    def ranks(self) -> np.ndarray:
        """Where each of the table's rows comes in this order."""
        ranks = np.empty_like(self.positions)
        ranks[self.positions] = np.arange(len(ranks))
        return ranks

    def among(self, is_kept: np.ndarray) -> RowOrder:
        """The order of a table that has only these rows."""
        return RowOrder((np.cumsum(is_kept) - 1)[self.positions[is_kept[self.positions]]])

    def sample(self, most: int, seed: int) -> np.ndarray:
        """The positions of up to `most` random rows, in this order."""
        return self.positions[np.sort(np.random.default_rng(seed).permutation(len(self.positions))[:most])]

    def arranged(self, values: Any, part: slice = slice(None)) -> Any:
        """The rows of an array, a frame or a sparse matrix in this order, or a `part` of them."""
        if not self.is_as_stored:
            return _taken(values, self.positions[part])
        values = values if part == slice(None) else values[part]
        # The layout in memory decides the order in which sums are taken.
        return np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values

    def restored(self, values: Any) -> Any:
        """Arranged rows in the table's own order again."""
        return values if self.is_as_stored else _taken(values, self.ranks)

    def arranged_graph(self, graph: csr_matrix) -> csr_matrix:
        """Its rows and columns in this order, and so are the edges of each row."""
        graph = graph if self.is_as_stored else _renumbered(graph, self.positions, self.ranks)
        return graph if graph.has_sorted_indices else graph.sorted_indices()

    def restored_graph(self, graph: csr_matrix) -> csr_matrix:
        """The edges of each row keep their order, which may be that of distance."""
        return graph if self.is_as_stored else _renumbered(graph, self.ranks, self.positions)


def canonical_order(adata: AnnData) -> RowOrder:
    """By patient, then the fingerprint from reading, then name, and last by values.

    Values come last because a step may change them, and one done elsewhere may round them by their order.
    """
    positions, is_tied = np.arange(adata.n_obs), np.ones(max(adata.n_obs - 1, 0), bool)
    for keys in _sort_keys(adata):
        keys = keys[positions]
        if (is_tied & (keys[1:] < keys[:-1])).any():
            by_key = np.lexsort((keys, np.append(0, np.cumsum(~is_tied))))
            positions, keys = positions[by_key], keys[by_key]
        is_tied &= keys[1:] == keys[:-1]
        if not is_tied.any():
            break
    return RowOrder(positions)


def reading_order(adata: AnnData, values: Any) -> RowOrder:
    """The order in which to pass over one of the table's matrices. A file is too slow to read out of turn."""
    return RowOrder.as_stored(adata.n_obs) if is_on_disk(values) else canonical_order(adata)


def has_only_positions(adata: AnnData) -> bool:
    """Whether nothing tells the rows apart but the names 0, 1, ... that AnnData gives to a bare array's."""
    if PATIENT_KEY in adata.obs or FINGERPRINT_KEY in adata.obsm:
        return False
    return np.array_equal(np.sort(next(_name_keys(adata.obs_names))), np.arange(adata.n_obs))


def sorted_codes(ids: pd.Series) -> np.ndarray:
    """A code from 0 for each id by its rank, or -1 for none. Categories may be listed as they appeared."""
    if ids.dtype == "category":
        ids = ids.cat.remove_unused_categories()
        return np.append(pd.factorize(ids.cat.categories, sort=True)[0], -1)[ids.cat.codes]
    return pd.factorize(ids, sort=True)[0]


def _sort_keys(adata: AnnData) -> Iterator[np.ndarray]:
    """Each is computed only if those before it leave a tie."""
    if PATIENT_KEY in adata.obs:
        ids = adata.obs[PATIENT_KEY]
        yield ids.to_numpy() if ids.dtype == np.int64 else sorted_codes(ids)
    if FINGERPRINT_KEY in adata.obsm:
        # Joining tables leaves NaN for the rows of one that had none.
        yield np.nan_to_num(np.ravel(adata.obsm[FINGERPRINT_KEY]))
    yield from _name_keys(adata.obs_names)
    for layer, stored in {None: adata.X, **dict(sorted(adata.layers.items()))}.items():
        if stored is not None and not is_on_disk(stored):
            yield matrix_hashes(*coded_matrix(adata, layer))
    yield frame_hashes(adata.obs)
    for _, points in sorted(adata.obsm.items()):
        if isinstance(points, np.ndarray) and points.dtype.kind == "f":
            yield matrix_hashes(points, {})


def _name_keys(names: pd.Index) -> Iterator[np.ndarray]:
    """Numbers go by value and shorter text first, so that names which count up are in order already."""
    text = pa.array(names.astype(str), pa.large_string())
    # A cast that fails on every name is slow, so the first is tried alone.
    with suppress(pa.ArrowInvalid):
        text[:1].cast(pa.int64())
        yield text.cast(pa.int64()).to_numpy()
    yield pc.binary_length(text).to_numpy()
    yield pc.rank(text, tiebreaker="dense").to_numpy()


def _taken(values: Any, rows: np.ndarray) -> Any:
    if issparse(values):
        return values.tocsr()[rows]
    if isinstance(values, np.ndarray):
        return values.take(rows, axis=0) if values.flags.c_contiguous else np.ascontiguousarray(values[rows])
    return values.take(rows)


def _renumbered(graph: csr_matrix, rows: np.ndarray, numbers: np.ndarray) -> csr_matrix:
    moved = graph[rows]
    return csr_matrix(
        (moved.data, numbers.astype(moved.indices.dtype)[moved.indices], moved.indptr), graph.shape
    )
