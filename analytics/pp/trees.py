"""Extremely randomised regression trees (Geurts et al. 2006), grown only where there are rows to predict.

The rows to predict go down a tree as it grows, so no tree is stored. Each node draws from a seed of its own,
which makes a row's prediction independent of the other rows asked about.
"""

import numpy as np
from numba import njit

_LEAF_ROWS = 2
_MOST_DEPTH = 64
_TO_UNIT = 2.0**-32


@njit(cache=True, nogil=True)
def _next(state: np.uint64) -> np.uint64:
    """One step of SplitMix64."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@njit(cache=True, nogil=True, fastmath=True)
def _try_split(
    feature: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    total: float,
    share: float,
    scratch: np.ndarray,
) -> tuple[float, np.float32]:
    """The gain from a cut at this share of the feature's range, and the cut."""
    low = high = feature[rows[0]]
    for at in range(len(rows)):
        scratch[at] = value = feature[rows[at]]
        low, high = min(low, value), max(high, value)
    cut = np.float32(low + share * (high - low))
    left_total, left_count = 0.0, 0
    for at in range(len(rows)):
        is_left = scratch[at] <= cut
        left_total += targets[at] * is_left
        left_count += is_left
    if left_count == 0 or left_count == len(rows):
        return -1.0, cut
    return left_total**2 / left_count + (total - left_total) ** 2 / (len(rows) - left_count), cut


@njit(cache=True, nogil=True)
def _partition(feature: np.ndarray, cut: np.float32, rows: np.ndarray, companions: np.ndarray) -> int:
    left = 0
    for at in range(len(rows)):
        row, companion = rows[at], companions[at]
        rows[at], companions[at] = rows[left], companions[left]
        rows[left], companions[left] = row, companion
        left += feature[row] <= cut
    return left


@njit(cache=True, nogil=True)
def predict_with_tree(
    features: np.ndarray,
    predictors: np.ndarray,
    tries: int,
    known: np.ndarray,
    targets: np.ndarray,
    asked: np.ndarray,
    seed: int,
) -> np.ndarray:
    """One tree's predictions for the `asked` rows, learnt from the `targets` of the `known` rows.

    `features` has one row per feature. Each split is the best of `tries` random cuts of random `predictors`.
    """
    known, targets, asked = known.copy(), targets.copy(), asked.copy()
    places, predictions = np.arange(len(asked)), np.empty(len(asked))
    scratch = np.empty(len(known), np.float32)
    nodes = [(0, len(known), 0, len(asked), 0, np.uint64(seed))]
    while nodes:
        start, stop, first, last, depth, state = nodes.pop()
        if first == last:
            continue
        rows, values = known[start:stop], targets[start:stop]
        total, best_gain, best_cut, best = values.sum(), -1.0, np.float32(0), -1
        if len(rows) > _LEAF_ROWS and depth < _MOST_DEPTH and values.min() < values.max():
            tried = 0
            # A predictor that is constant here does not count as a try.
            for _ in range(2 * len(predictors)):
                state = _next(state)
                predictor = predictors[int((state >> np.uint64(32)) * _TO_UNIT * len(predictors))]
                share = (state & np.uint64(0xFFFFFFFF)) * _TO_UNIT
                gain, cut = _try_split(features[predictor], rows, values, total, share, scratch)
                if gain > best_gain:
                    best_gain, best_cut, best = gain, cut, predictor
                tried += gain >= 0
                if tried == tries:
                    break
        if best < 0:
            for at in range(first, last):
                predictions[places[at]] = total / len(rows)
            continue
        middle = start + _partition(features[best], best_cut, rows, values)
        between = first + _partition(features[best], best_cut, asked[first:last], places[first:last])
        nodes.append((start, middle, first, between, depth + 1, _next(state ^ np.uint64(1))))
        nodes.append((middle, stop, between, last, depth + 1, _next(state ^ np.uint64(2))))
    return predictions
