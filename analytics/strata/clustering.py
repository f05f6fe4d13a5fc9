"""k-means, with the number of clusters chosen by silhouette.

It is written on numpy because importing scikit-learn takes longer than clustering a bounded sample does.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_STARTS = 4
_MOST_ROUNDS = 30
_SILHOUETTE_ROWS = 1_500
# Silhouettes favour few clusters, so a finer division wins if it is nearly as good.
_NEARLY_AS_GOOD = 0.95
# Below this no division is natural (Kaufman and Rousseeuw), and a finer one only adds arbitrary slices.
_NO_STRUCTURE = 0.25


@dataclass(frozen=True)
class Clustering:
    centres: np.ndarray
    silhouettes: np.ndarray
    score: float


def choose_clustering(points: np.ndarray, most: int, least_size: int, seed: int) -> Clustering | None:
    """The best division of shuffled points into 2 to `most` clusters of at least `least_size`."""
    rng = np.random.default_rng(seed)
    judged = points[:_SILHOUETTE_ROWS]
    distances = np.sqrt(_squared_distances(judged, judged))
    options = []
    for count in range(2, most + 1):
        centres = _without_small_clusters(points, k_means(points, count, rng), least_size)
        if len(centres) > 1:
            labels = nearest(judged, centres)
            scores = silhouettes(distances, labels)
            sizes = np.bincount(labels, minlength=len(centres))
            by_cluster = np.bincount(labels, scores, len(centres)) / np.where(sizes, sizes, np.nan)
            options.append(Clustering(centres, by_cluster, round(scores.mean(), 9)))
    if not options:
        return None
    best = max(options, key=lambda option: option.score)
    if best.score < _NO_STRUCTURE:
        return best
    good = [option for option in options if option.score >= _NEARLY_AS_GOOD * best.score]
    return max(good, key=lambda option: (len(option.centres), option.score))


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
    labels = np.empty(0)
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
