"""Harrell's C-index: how often, of two rows, the one with the earlier event had the higher risk."""

from __future__ import annotations

import numpy as np
from numba import njit

from analytics.survival.lifetimes import Lifetimes


class Concordance:
    """Sorts once, so that each reweighting for a bootstrap is a single pass. Pairs stay within a stratum."""

    def __init__(self, lives: Lifetimes, risk: np.ndarray, strata: np.ndarray | None = None) -> None:
        strata = np.zeros(len(risk), int) if strata is None else strata
        # Latest first. Someone censored on the day of an event outlived it.
        self.order = np.lexsort((lives.event, -lives.time, strata))
        ranks = np.unique(risk, return_inverse=True)[1]
        self.columns = [each[self.order] for each in (strata, lives.time, lives.event, ranks)]

    def index(self, weights: np.ndarray) -> float:
        """NaN if no pair can be compared."""
        strata, time, event, ranks = self.columns
        concordant, comparable = _count_pairs(strata, time, event, ranks, weights[self.order].astype(float))
        return concordant / comparable if comparable else np.nan


@njit(cache=True)
def _count_pairs(
    strata: np.ndarray, time: np.ndarray, event: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    # The weight of the rows that outlived the current one: in a Fenwick tree, by rank, and in all.
    tree, by_rank, later = np.zeros(len(ranks) + 1), np.zeros(len(ranks)), 0.0
    concordant = comparable = 0.0
    added = stratum_start = 0
    for row in range(len(ranks)):
        if strata[row] != strata[stratum_start]:
            for old in range(stratum_start, added):
                _add(tree, by_rank, ranks[old], -weights[old])
            added, stratum_start, later = row, row, 0.0
        if not event[row] or weights[row] == 0:
            continue
        while not (event[added] and time[added] == time[row]):
            _add(tree, by_rank, ranks[added], weights[added])
            later += weights[added]
            added += 1
        lower, node = 0.0, ranks[row]
        while node > 0:
            lower += tree[node]
            node -= node & -node
        concordant += weights[row] * (lower + by_rank[ranks[row]] / 2)
        comparable += weights[row] * later
    return concordant, comparable


@njit(cache=True, inline="always")
def _add(tree: np.ndarray, by_rank: np.ndarray, rank: int, weight: float) -> None:
    by_rank[rank] += weight
    node = rank + 1
    while weight != 0 and node < len(tree):
        tree[node] += weight
        node += node & -node
