"""Weighted graphs of neighbours."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags, triu

_BISECTIONS = 24
_LEAST_BANDWIDTH = 1e-3


def as_sparse(found: np.ndarray, values: np.ndarray, columns: int | None = None) -> csr_matrix:
    """A matrix with each row's values at the positions of its neighbours, zeros included."""
    starts = np.arange(0, found.size + 1, found.shape[1])
    return csr_matrix((values.ravel(), found.ravel(), starts), (len(found), columns or len(found)), copy=True)


def membership(distances: np.ndarray) -> np.ndarray:
    """UMAP's weight of each neighbour (McInnes et al. 2018, algorithms 2 and 3).

    The nearest distinct neighbour weighs 1, and the weights of a row add up to log2 of their number plus one.
    """
    nearest = np.where(distances > 0, distances, distances[:, -1:]).min(axis=1)
    scale = distances.sum(axis=1) / (distances.shape[1] + 1)
    beyond = np.ascontiguousarray(
        -(distances.T - nearest).clip(0) / np.where(scale > 0, scale, 1), np.float32
    )
    log_width = np.zeros(len(distances), np.float32)
    for step in -np.log(_LEAST_BANDWIDTH) / 2 ** np.arange(1, _BISECTIONS):
        is_wide = np.exp(beyond * np.exp(-log_width)).sum(axis=0) > np.log2(distances.shape[1] + 1)
        log_width += np.where(is_wide, -step, step)
    return np.exp(beyond * np.exp(-log_width)).T


def fuzzy_union(found: np.ndarray, distances: np.ndarray) -> csr_matrix:
    """The chance that either of two points counts the other as a neighbour."""
    directed = as_sparse(found, membership(distances))
    directed.sort_indices()
    reverse = directed.T.tocsr()
    return directed + reverse - directed.multiply(reverse)


def gaussian_weights(found: np.ndarray, distances: np.ndarray) -> csr_matrix:
    """A Gaussian kernel whose width follows the local density (Haghverdi et al. 2016)."""
    squares = np.square(distances, dtype=float)
    widths = np.median(squares, axis=1).clip(max(squares.mean() * 1e-12, 1e-30))
    own, other = widths[:, None], widths[found]
    weights = np.sqrt(2 * np.sqrt(own * other) / (own + other)) * np.exp(-squares / (own + other))
    directed = as_sparse(found, weights.astype(np.float32))
    return directed.maximum(directed.T).tocsr()


def diffusion_components(graph: Any, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The leading eigenvalues and vectors of the symmetric transition matrix, with density divided out."""
    from scipy.sparse.linalg import eigsh

    steps = graph.astype(float)
    for power in (1.0, 0.5):
        scaling = diags(np.ravel(steps.sum(axis=1)).clip(1e-30) ** -power)
        steps = scaling @ steps @ scaling
    size = graph.shape[0]
    if size <= 4 * count + 20:
        values, vectors = np.linalg.eigh(steps.toarray())
    else:
        start = np.random.default_rng(seed).normal(size=size)
        values, vectors = eigsh(steps, count, which="LA", v0=start, ncv=2 * count + 20, tol=1e-7)
    order = np.argsort(-values, kind="stable")[:count]
    values, vectors = values[order], vectors[:, order]
    return values, vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(order))])


@contextmanager
def seeded_igraph(graph: Any, seed: int) -> Iterator[tuple[Any, np.ndarray]]:
    """The undirected igraph of a matrix and its edges' weights, while igraph draws from this seed."""
    import igraph

    edges = triu(graph.maximum(graph.T), format="coo")
    network = igraph.Graph(graph.shape[0])
    network.add_edges(zip(memoryview(edges.row), memoryview(edges.col), strict=True))
    igraph.set_random_number_generator(random.Random(np.random.default_rng(seed).random()))
    try:
        yield network, edges.data.astype(float)
    finally:
        igraph.set_random_number_generator(random)
