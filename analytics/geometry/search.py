"""Nearest neighbours: exact for few points, and otherwise to a recall that is measured on a sample.

Points are divided into cells by k-means. A query looks into the cells whose centres are nearest, and all the
queries of a cell are answered by one matrix product, which is several times faster than a scan for each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import faiss
import numpy as np
from threadpoolctl import ThreadpoolController

from omop_adapter.errors import InputError

DEFAULT_RECALL = 0.98

_MOST_EXACT_PAIRS = 10_000**2
_SAMPLE_QUERIES = 400
_QUERIES_PER_TASK = 8_192
_BLOCK = 512
_K_MEANS_ROUNDS, _K_MEANS_POINTS_PER_CELL = 8, 60


def nearest_neighbors(
    points: np.ndarray,
    count: int,
    queries: np.ndarray | None = None,
    *,
    metric: Any = "euclidean",
    metric_kwds: Mapping[str, Any] | None = None,
    recall: float = DEFAULT_RECALL,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the `count` points nearest to each query, and their distances, nearest first.

    Without `queries`, each point's neighbours among the others. Thread count does not change the result.
    """
    if queries is None:
        found, distances = nearest_neighbors(
            points, count + 1, points, metric=metric, metric_kwds=metric_kwds, recall=recall, seed=seed
        )
        is_self = found == np.arange(len(points))[:, None]
        # Among many equal points, a point may not have found itself.
        is_self[~is_self.any(axis=1), -1] = True
        return found[~is_self].reshape(-1, count), distances[~is_self].reshape(-1, count)
    if metric in ("euclidean", "l2"):
        return _euclidean(points, queries, count, recall, seed)
    if metric in ("cosine", "correlation"):
        found, chords = _euclidean(
            _on_sphere(points, metric), _on_sphere(queries, metric), count, recall, seed
        )
        return found, np.square(chords) / 2
    return _by_scikit_learn(points, queries, count, metric, metric_kwds)


def _on_sphere(points: np.ndarray, metric: str) -> np.ndarray:
    points = points - points.mean(axis=1, keepdims=True) if metric == "correlation" else points
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    # A row without a direction gets an axis of its own, at right angles to all others.
    return np.hstack([points / np.where(lengths > 0, lengths, 1), lengths == 0])


def _by_scikit_learn(
    points: np.ndarray, queries: np.ndarray, count: int, metric: Any, options: Mapping[str, Any] | None
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=count, metric=metric, metric_params=dict(options or {}) or None)
    try:
        distances, found = search.fit(points).kneighbors(queries)
    except ValueError as error:
        raise InputError(f"The metric {metric!r} cannot be used: {error}") from error
    return found.astype(np.int32), distances.astype(np.float32)


def _euclidean(
    points: np.ndarray, queries: np.ndarray, count: int, recall: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    is_same, middle = queries is points, points.mean(axis=0)
    points = np.ascontiguousarray(points - middle, np.float32)
    queries = points if is_same else np.ascontiguousarray(queries - middle, np.float32)
    threads = faiss.omp_get_max_threads()
    with (
        _thread_pools().limit(limits=1),
        ThreadPoolExecutor(threads, initializer=faiss.omp_set_num_threads, initargs=(1,)) as pool,
    ):
        rng = np.random.default_rng(seed)
        cells = _Cells(points, int(rng.integers(2**31)))
        probes = len(cells.centres)
        if recall < 1 and len(points) * len(queries) > _MOST_EXACT_PAIRS:
            sample = queries[rng.permutation(len(queries))[:_SAMPLE_QUERIES]]
            probes = cells.probes_for(sample, count, recall)
        return _in_tasks(pool, lambda some: cells.search(some, count, probes), queries)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes as long as a small search. NumPy's and faiss's were loaded with this module."""
    return ThreadpoolController()


def _in_tasks(
    pool: ThreadPoolExecutor, search: Callable[[np.ndarray], Any], queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    tasks = np.array_split(queries, 2 * math.ceil(len(queries) / (2 * _QUERIES_PER_TASK)))
    found, distances = zip(*pool.map(search, [task for task in tasks if len(task)]), strict=True)
    return np.vstack(found), np.vstack(distances)


class _Cells:
    def __init__(self, points: np.ndarray, seed: int) -> None:
        k_means = faiss.Kmeans(
            points.shape[1],
            max(min(round(math.sqrt(len(points))), len(points) // 250), 1),
            niter=_K_MEANS_ROUNDS,
            seed=seed,
            min_points_per_centroid=1,
            max_points_per_centroid=_K_MEANS_POINTS_PER_CELL,
        )
        k_means.train(points)
        self.points, self.centres = points, np.asarray(k_means.centroids)
        homes = np.concatenate(
            [self._gaps(part).argmin(axis=1) for part in _parts(points, _QUERIES_PER_TASK)]
        )
        used, self.homes = np.unique(homes, return_inverse=True)
        self.centres = self.centres[used]
        order = np.argsort(self.homes, kind="stable")
        self.members = np.split(order, np.cumsum(np.bincount(self.homes))[:-1])

    def _gaps(self, queries: np.ndarray) -> np.ndarray:
        """Squared distances to the centres, less a constant for each query."""
        gaps = queries @ (-2 * self.centres.T)
        gaps += np.square(self.centres).sum(axis=1)
        return gaps

    def probes_for(self, sample: np.ndarray, count: int, recall: float) -> int:
        """How many cells a query must look into to find this share of its true neighbours."""
        true, _ = self.search(sample, count, len(self.centres))
        turns = self._gaps(sample).argsort(axis=1).argsort(axis=1)
        needed = np.take_along_axis(turns, self.homes[true], axis=1) + 1
        return min(max(int(np.quantile(needed, recall, method="higher")), 4), len(self.centres))

    def search(self, queries: np.ndarray, count: int, probes: int) -> tuple[np.ndarray, np.ndarray]:
        gaps = self._gaps(queries)
        is_probed = (gaps <= np.partition(gaps, probes - 1, axis=1)[:, [probes - 1]]).T.copy()
        best = faiss.ResultHeap(len(queries), count)
        for centre, members, asks in zip(self.centres, self.members, is_probed, strict=True):
            for offered in _parts(members, _BLOCK):
                # Measuring from the cell's centre keeps float32 precise when features have wide ranges.
                offsets = self.points[offered] - centre
                right = np.vstack([-2 * offsets.T, _squares(offsets), np.ones(len(offered), np.float32)])
                for asking in _parts(np.flatnonzero(asks), _BLOCK):
                    left = np.ones((len(asking), len(right)), np.float32)
                    np.subtract(queries[asking], centre, out=left[:, :-2])
                    left[:, -1] = _squares(left[:, :-2])
                    best.add_result_subset(asking, left @ right, offered)
        found = best.I
        if (is_short := (found < 0).any(axis=1)).any():
            if probes == len(self.centres):
                raise InputError(
                    "The values are too large to measure distances. Scale them, as with sq.pp.scale_norm."
                )
            found[is_short], _ = self.search(queries[is_short], count, min(4 * probes, len(self.centres)))
        distances = np.sqrt(np.column_stack([_squares(self.points[each] - queries) for each in found.T]))
        order = np.lexsort((found, distances))
        return np.take_along_axis(found, order, 1).astype(np.int32), np.take_along_axis(distances, order, 1)


def _parts(values: np.ndarray, size: int) -> list[np.ndarray]:
    return [values[top : top + size] for top in range(0, len(values), size)]


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
