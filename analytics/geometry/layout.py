"""Lays out a graph by pulling neighbours together and pushing strangers apart.

In each epoch every point feels a few neighbours, drawn by weight, and a few random points, and all points
move at once. That needs only whole-array arithmetic: nothing is compiled, and a seed fixes the result.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_NEIGHBOR_DRAWS, _STRANGER_DRAWS = 4, 8
# A point's drawn neighbours come round again after this many epochs.
_CYCLE = 8
_BLOCK = 4_096
_STEP, _MOMENTUM = 0.7, 0.7
_LARGEST_FORCE = 4.0
START_WIDTH = 20.0


@dataclass(frozen=True)
class Forces:
    """Each takes squared distances, and returns the force for each unit of distance."""

    pull: Callable[[np.ndarray], np.ndarray]
    push: Callable[[np.ndarray], np.ndarray]


def umap_forces(a: float, b: float, repulsion: float) -> Forces:
    """The gradient of UMAP's loss for the similarity 1 / (1 + a d^2b). An edge pulls from both its ends."""

    def remoteness(squares: np.ndarray) -> np.ndarray:
        # Several times faster than a power.
        return a * np.exp(b * np.log(squares))

    def pull(squares: np.ndarray) -> np.ndarray:
        remote = remoteness(squares)
        return 2 * b * remote / (squares * (1 + remote))

    def push(squares: np.ndarray) -> np.ndarray:
        strength = 2 * b / ((0.001 + squares) * (1 + remoteness(squares)))
        return repulsion / 2 * np.minimum(strength, _LARGEST_FORCE / np.sqrt(squares))

    return Forces(pull, push)


def spring_forces() -> Forces:
    """ForceAtlas2's forces with equal masses: the pull grows with distance, and the push falls."""
    return Forces(lambda squares: np.full_like(squares, 0.5), lambda squares: 0.25 / (0.01 + squares))


def usual_epochs(rows: int) -> int:
    return 600 if rows <= 10_000 else 250


def spread_out(start: np.ndarray, seed: int) -> np.ndarray:
    """Starting positions of a standard width, where no outlier squeezes the rest and no two coincide."""
    centred = start - np.median(start, axis=0)
    reach = np.quantile(np.abs(centred), 0.99) or np.abs(centred).max() or 1
    jitter = np.random.default_rng(seed).normal(0, 0.01, start.shape)
    return (centred / reach).clip(-1.5, 1.5) * START_WIDTH / 2 + jitter


def lay_out(
    graph: Any,
    start: np.ndarray,
    forces: Forces,
    epochs: int,
    rate: float = 1.0,
    seed: int = 0,
    fixed: np.ndarray | None = None,
) -> np.ndarray:
    """The positions of the graph's rows. Its columns are the same points, or others that stay `fixed`."""
    rng = np.random.default_rng(seed)
    positions = np.array(start.T, np.float32, order="C")
    others = positions if fixed is None else np.array(fixed.T, np.float32, order="C")
    size, block = positions.shape[1], min(_BLOCK, positions.shape[1])
    neighbors = _draw_neighbors(graph, rng)
    shuffled = np.resize(rng.permutation(others.shape[1]), others.shape[1] + block - 1)
    velocity = np.zeros_like(positions)
    for epoch in range(epochs):
        # A run of the shuffled points gives a whole block its strangers without a look-up for each.
        runs = sliding_window_view(others.take(shuffled, axis=1), block, axis=1)
        velocity *= _MOMENTUM
        for left in range(0, size, block):
            own = positions[:, None, left : left + block]
            near = others.take(neighbors[epoch % _CYCLE :: _CYCLE, left : left + block], axis=1)
            far = runs[:, rng.integers(runs.shape[1], size=_STRANGER_DRAWS), : own.shape[2]]
            velocity[:, left : left + block] += _mean_force(near - own, forces.pull)
            velocity[:, left : left + block] += _mean_force(own - far, forces.push)
        positions += np.float32(_STEP * rate * (1 - epoch / epochs)) * velocity
    return positions.T.copy()


def _mean_force(offsets: np.ndarray, law: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    squares = np.einsum("dkn,dkn->kn", offsets, offsets) + np.float32(1e-8)
    return np.einsum("dkn,kn->dn", offsets, law(squares)) / offsets.shape[1]


def _draw_neighbors(graph: Any, rng: np.random.Generator) -> np.ndarray:
    """A column of neighbours for each row, each as often as its weight deserves. A lone row gets itself."""
    reached = np.concatenate([[0], np.cumsum(graph.data, dtype=float)])
    low, high = reached[graph.indptr[:-1]], reached[graph.indptr[1:]]
    draws, offsets = _NEIGHBOR_DRAWS * _CYCLE, rng.random(len(low))
    drawn = np.empty((draws, len(low)), np.int32)
    for draw in range(draws):
        edges = np.searchsorted(reached, low + (high - low) * (draw + offsets) / draws, side="right") - 1
        drawn[draw] = np.where(high > low, graph.indices[edges.clip(max=graph.nnz - 1)], np.arange(len(low)))
    return drawn
