"""Chained imputation: each incomplete feature is predicted from the others in turn, several times over."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from analytics.data.storing import storable
from analytics.pp.trees import predict_with_tree
from omop_adapter.workers import available_cores

_MOST_ROWS_PER_TREE = 30_000
_MOST_ROWS_TO_CORRELATE = 2_000
# A value this far out is more likely a slip, like a pH of 735, than the tail of a skewed feature.
_WILD = 3
_IN_BAG = 0.632
_MATCHES = 5


@dataclass(frozen=True)
class Task:
    """One feature to predict in one round. `features` has one row per feature, and no gaps."""

    features: np.ndarray
    predictors: np.ndarray
    known: np.ndarray
    targets: np.ndarray
    asked: np.ndarray
    is_last_round: bool
    random: np.random.Generator
    pool: ThreadPoolExecutor

    def _weighted_predictors(self) -> np.ndarray:
        """Each predictor once, and any close stand-in many times, so that a few tries do as well as all."""
        step = len(self.known) // _MOST_ROWS_TO_CORRELATE + 1
        values = self.features[np.ix_(self.predictors, self.known[::step])].astype(float)
        values -= values.mean(axis=1, keepdims=True)
        targets = self.targets[::step] - self.targets[::step].mean()
        explained = np.square(values @ targets) / (
            np.square(values).sum(axis=1) * (targets @ targets) + 1e-300
        )
        repeats = (len(explained) / 2 * explained**2).astype(int)
        return np.repeat(self.predictors, 1 + repeats)

    def grow(
        self, tree_count: int, share: float, predict_rest: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each tree: the known rows that it left out, and its predictions for `asked` and then them."""
        size = max(min(int(share * len(self.known)), _MOST_ROWS_PER_TREE), 1)
        tries, predictors = min(max(len(self.predictors) // 2, 8), 24), self._weighted_predictors()
        centre = self.targets.mean()

        def tree(seed: int) -> tuple[np.ndarray, np.ndarray]:
            is_used = np.ones(len(self.known), bool)
            if size < len(self.known):
                is_used = np.random.default_rng(seed).permutation(len(self.known)) < size
            rest = np.flatnonzero(~is_used & predict_rest)
            asked = np.concatenate([self.asked, self.known[rest]])
            rows, targets = self.known[is_used], self.targets[is_used] - centre
            return rest, centre + predict_with_tree(
                self.features, predictors, tries, rows, targets, asked, seed
            )

        return self.pool.map(tree, self.random.integers(2**62, size=tree_count).tolist())


Predict = Callable[[Task], np.ndarray]


@storable
def forest_mean(task: Task, tree_count: int) -> np.ndarray:
    """MissForest. Rounds before the last only supply predictors, and so need fewer trees."""
    count = tree_count if task.is_last_round else max(tree_count // 8, 1)
    trees = replace(task, targets=_tamed(task.targets, _WILD)).grow(count, 1, predict_rest=False)
    mean = sum((each for _, each in trees), np.zeros(1)) / count
    # Rounding would otherwise make a constant feature vary.
    return mean.clip(task.targets.min(), task.targets.max())


@storable
def mean_matching(task: Task, tree_count: int, out_of_bag: bool) -> np.ndarray:
    """Predictive mean matching: the value of a known row whose own prediction is among the nearest."""
    count = tree_count if task.is_last_round else max(tree_count // 4, 1)
    wanted, (totals, counts) = np.zeros(len(task.asked)), np.zeros((2, len(task.known)))
    trees = replace(task, targets=_tamed(task.targets, 0)).grow(count, _IN_BAG, predict_rest=True)
    for rest, predictions in trees:
        wanted += predictions[: len(wanted)] / count
        totals[rest] += predictions[len(wanted) :]
        counts[rest] += 1
    if not counts.any():
        return task.random.choice(task.targets, len(wanted))
    donors = task.random.permutation(np.flatnonzero(counts))
    offered = totals[donors] / counts[donors]
    if not out_of_bag:
        # A tree that has seen a row all but returns its value.
        offered += _IN_BAG * (task.targets[donors] - offered)
    order = np.argsort(offered, kind="stable")
    # Equal predictions are all equally near, so the search lands anywhere among them.
    left, right = (np.searchsorted(offered[order], wanted, side) for side in ("left", "right"))
    lowest = task.random.integers(left, right + 1) - _MATCHES // 2 - task.random.integers(2, size=len(left))
    lowest = lowest.clip(0, max(len(order) - _MATCHES, 0))
    matches = lowest + task.random.integers(min(_MATCHES, len(order)), size=len(left))
    return task.targets[donors[order[matches]]]


def _tamed(targets: np.ndarray, widths: float) -> np.ndarray:
    """Clipped this many widths beyond their central 98%, so that one wild value spoils no predictions."""
    low, high = np.quantile(targets, [0.01, 0.99])
    reach = widths * (high - low)
    return targets.clip(low - reach, high + reach) if low < high else targets


@storable
@dataclass(frozen=True)
class Chain:
    predict: Predict
    rounds: int
    seed: int

    def complete(self, start: np.ndarray, is_known: np.ndarray, is_asked: np.ndarray) -> np.ndarray:
        """`start`, with one row per feature, with its asked cells predicted from the known ones."""
        values = start.copy()
        features = (start - start[:, :1]).astype(np.float32)
        order = [at for at in np.argsort(-is_known.sum(axis=1), kind="stable") if is_asked[at].any()]
        with ThreadPoolExecutor(min(available_cores(), 16)) as pool:
            for round_number in range(self.rounds):
                for at in order:
                    known, asked = (
                        np.flatnonzero(cells[at]).astype(np.uint32) for cells in (is_known, is_asked)
                    )
                    values[at, asked] = self.predict(
                        Task(
                            features,
                            np.delete(np.arange(len(values)), at),
                            known,
                            values[at, known],
                            asked,
                            round_number == self.rounds - 1,
                            np.random.default_rng([self.seed, round_number, at]),
                            pool,
                        )
                    )
                    features[at] = values[at] - start[at, 0]
        return values
