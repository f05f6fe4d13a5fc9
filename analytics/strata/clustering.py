"""k-means, with the number of clusters chosen by silhouette.

It is written on numpy because importing scikit-learn takes longer than clustering a bounded sample does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_STARTS = 4
_MOST_ROUNDS = 30
_SILHOUETTE_ROWS = 1_000
# Silhouettes favour few clusters, so a finer division wins if it is nearly as good.
_NEARLY_AS_GOOD = 0.95
# While choosing, any two rows are taken to differ by one more flag than they do. Otherwise rows that happen
# to be identical score a perfect silhouette, and every combination of a few flags becomes a cluster.
_BLUR = 1.0
# Blurred silhouettes. Below the first, a finer division only adds arbitrary slices.
# The second is just above what a split on a single flag can score.
_WEAK_STRUCTURE = 0.15
_CLEAR_STRUCTURE = 0.3


@dataclass(frozen=True)
class Clustering:
    centres: np.ndarray
    silhouettes: list[float | None]
    score: float


def choose_clustering(points: np.ndarray, most: int, least_size: int, seed: int) -> Clustering | None:
    """The best division of shuffled points into 2 to `most` clusters of at least `least_size`.

    One strong contrast, such as inpatients against outpatients, hides all others from the silhouette.
    So a cluster that has a clear structure of its own is divided again.
    """
    rng = np.random.default_rng(seed)
    coarse = _best_division(points, most, least_size, rng)
    if coarse is None:
        return None
    labels = nearest(points, coarse.centres)
    room, parts = most - len(coarse.centres), []
    for cluster in np.argsort(-np.bincount(labels), kind="stable"):
        members = points[labels == cluster]
        finer = _best_division(members, min(room + 1, len(members) // (2 * least_size)), least_size, rng)
        parts.append(
            finer.centres if finer and finer.score >= _CLEAR_STRUCTURE else coarse.centres[[cluster]]
        )
        room -= len(parts[-1]) - 1
    centres = _without_small_clusters(points, _settle(points, np.vstack(parts)), least_size)
    return _judged(points, [centres if len(centres) > 1 else coarse.centres], blur=0)[0]


def _best_division(
    points: np.ndarray, most: int, least_size: int, rng: np.random.Generator
) -> Clustering | None:
    divisions = [
        _without_small_clusters(points, k_means(points, count, rng), least_size)
        for count in range(2, most + 1)
    ]
    divisions = [centres for centres in divisions if len(centres) > 1]
    if not divisions:
        return None
    options = _judged(points, divisions, _BLUR)
    best = max(options, key=lambda option: option.score)
    if best.score < _WEAK_STRUCTURE:
        return best
    good = [option for option in options if option.score >= _NEARLY_AS_GOOD * best.score]
    return max(good, key=lambda option: (len(option.centres), option.score))


def _judged(points: np.ndarray, divisions: Sequence[np.ndarray], blur: float) -> list[Clustering]:
    judged = points[:_SILHOUETTE_ROWS]
    distances = np.sqrt(_squared_distances(judged, judged).round(9) + blur)
    np.fill_diagonal(distances, 0)
    options = []
    for centres in divisions:
        labels = nearest(judged, centres)
        scores = silhouettes(distances, labels)
        by_cluster = [
            round(float(scores[labels == cluster].mean()), 6) if cluster in labels else None
            for cluster in range(len(centres))
        ]
        options.append(Clustering(centres, by_cluster, round(scores.mean(), 9)))
    return options


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The centres of the best of a few starts. With fewer distinct points than `count` there are fewer."""
    attempts = [_settle(points, _spread_out(points, count, rng)) for _ in range(_STARTS)]
    return min(attempts, key=lambda centres: round(_squared_distances(points, centres).min(axis=1).mean(), 9))


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The position of each point's nearest centre."""
    return (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


def silhouettes(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rousseeuw's silhouette of each point, from the distances between all points."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.zeros(len(labels))
    own = labels[:, None] == np.arange(len(sizes))
    totals = distances @ own
    within = totals[own] / np.maximum(sizes[labels] - 1, 1)
    between = np.where(own, np.inf, totals / sizes).min(axis=1)
    return np.where(sizes[labels] > 1, (between - within) / np.maximum(within, between), 0)


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.square(points).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.maximum(squares - 2 * points @ others.T, 0)


def _spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Starting centres by greedy k-means++."""
    chosen = [rng.integers(len(points))]
    gaps = _squared_distances(points, points[chosen])[:, 0]
    while len(chosen) < count and gaps.max() > 1e-9:
        offered = rng.choice(len(points), size=4, p=gaps / gaps.sum())
        gaps_after = np.minimum(gaps, _squared_distances(points[offered], points))
        best = gaps_after.sum(axis=1).argmin()
        chosen.append(offered[best])
        gaps = gaps_after[best]
    return points[chosen]


def _settle(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Lloyd's iterations. A centre that loses all its points is dropped."""
    labels = np.empty(0, int)
    for _ in range(_MOST_ROUNDS):
        previous, labels = labels, nearest(points, centres)
        if np.array_equal(previous, labels):
            break
        members = np.eye(len(centres))[labels].T
        sizes = np.bincount(labels, minlength=len(centres))
        centres = (members @ points)[sizes > 0] / sizes[sizes > 0, None]
    return centres


def _without_small_clusters(points: np.ndarray, centres: np.ndarray, least_size: int) -> np.ndarray:
    while len(centres) > 1:
        sizes = np.bincount(nearest(points, centres), minlength=len(centres))
        if sizes.min() >= least_size:
            break
        centres = _settle(points, np.delete(centres, sizes.argmin(), axis=0))
    return centres
