"""What sets each group of rows apart from all the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

TYPICAL_SHARE = 1 / 3

_MOST_FEATURES = 8
_SMALL_EFFECT = 0.2
# A feature is compared only if this many rows on each side have a value.
_LEAST_MEASURED = 5
_LARGEST_D = 10


class GroupMoments:
    """Running counts, sums and sums of squares of each column in each group."""

    def __init__(self, groups: int, centre: np.ndarray) -> None:
        self.centre = centre
        self.sizes = np.zeros(groups, int)
        self.sums = np.zeros((3, groups, len(centre)))

    def add(self, rows: np.ndarray, groups: np.ndarray) -> None:
        members = np.eye(len(self.sizes))[groups].T
        measured = ~np.isnan(rows)
        deviations = np.where(measured, rows - self.centre, 0)
        self.sizes += np.bincount(groups, minlength=len(self.sizes))
        self.sums += [members @ measured, members @ deviations, members @ np.square(deviations)]

    def contrast(self, group: int, is_presence: np.ndarray) -> list[dict[str, Any]]:
        """Each column's mean in the group and in the other rows, and Cohen's h or d between them."""
        inner = self.sums[:, group]
        counts, sums, squares = np.stack([inner, self.sums.sum(axis=1) - inner], axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            inside, outside = means = (sums / counts + self.centre).round(9) + 0.0
            pooled_variance = (squares - sums**2 / counts).sum(axis=0) / (counts.sum(axis=0) - 2)
            cohen_d = ((inside - outside) / np.sqrt(np.abs(pooled_variance))).clip(-_LARGEST_D, _LARGEST_D)
        cohen_h = np.subtract(*(2 * np.arcsin(np.sqrt(means.clip(0, 1)))))
        effects = np.nan_to_num(np.where(is_presence, cohen_h, cohen_d)).round(6)
        return [
            {
                "measure": "share" if is_presence[column] else "mean",
                "inside": inside[column],
                "outside": outside[column],
                "effect_size": effects[column] if counts[:, column].min() >= _LEAST_MEASURED else 0.0,
                "measured_share": counts[0, column] / self.sizes[group],
            }
            for column in range(len(effects))
        ]


def by_effect(contrasts: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The features whose effect is at least small, largest first."""
    notable = (each for each in contrasts if abs(each["effect_size"]) >= _SMALL_EFFECT)
    return sorted(notable, key=lambda each: -abs(each["effect_size"]))


def take_turns(ranked: Sequence[Mapping[str, Any]], at_a_time: int) -> list[Mapping[str, Any]]:
    """Reorder features so that families take turns, and one lab panel cannot fill a short list."""
    seen: Counter[tuple[Any, ...]] = Counter()

    def turn(feature: Mapping[str, Any]) -> int:
        family = feature["domain"], feature["measure"], feature["effect_size"] > 0
        seen[family] += 1
        return (seen[family] - 1) // at_a_time

    return sorted(ranked, key=turn)


def distinguishing_features(contrasts: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A short and varied list of the largest effects, as rows for `stratum_feature`."""
    # The mean of a test that few of a stratum's rows have says little about the stratum.
    telling = [each for each in contrasts if each["measured_share"] >= TYPICAL_SHARE]
    chosen = by_effect(take_turns(by_effect(telling), at_a_time=3)[:_MOST_FEATURES])
    return [{**feature, "name": _shown_name(feature), "rank": rank} for rank, feature in enumerate(chosen, 1)]


def is_test_done(feature: Mapping[str, Any]) -> bool:
    """Whether the feature says that a test was done, whatever its result."""
    return (
        feature["domain"] == "measurement"
        and feature["measure"] == "share"
        and not feature["value_concept_id"]
    )


def _shown_name(feature: Mapping[str, Any]) -> str:
    return f"{feature['concept_name']} measured" if is_test_done(feature) else feature["name"]
