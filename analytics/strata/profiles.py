"""What sets each group of rows apart from all the others."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_MOST_FEATURES = 8
_SMALL_EFFECT = 0.2
# A mean is compared only if this many rows on each side have a value.
_LEAST_MEASURED = 5
_LABEL_PARTS = 3
_PART_WIDTH = 36


class GroupMoments:
    """Running counts, sums and sums of squares of each column in each group."""

    def __init__(self, groups: int, centre: np.ndarray) -> None:
        self.centre = centre
        self.sums = np.zeros((3, groups, len(centre)))

    def add(self, rows: np.ndarray, groups: np.ndarray) -> None:
        members = np.eye(self.sums.shape[1])[groups].T
        measured = ~np.isnan(rows)
        deviations = np.where(measured, rows - self.centre, 0)
        self.sums += [members @ measured, members @ deviations, members @ np.square(deviations)]

    def contrast(self, group: int, is_presence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each column's mean inside the group and outside it, and Cohen's h or d. Too few values give 0."""
        sides = np.stack([self.sums[:, group], self.sums.sum(axis=1) - self.sums[:, group]], axis=1)
        counts, sums, squares = sides
        with np.errstate(divide="ignore", invalid="ignore"):
            inside, outside = means = sums / counts + self.centre
            pooled = (squares - sums**2 / counts).sum(axis=0) / (counts.sum(axis=0) - 2)
            # A value that is constant on both sides would otherwise have an infinite effect.
            cohen_d = (inside - outside) / np.maximum(np.sqrt(np.abs(pooled)), np.abs(inside - outside) / 10)
        cohen_h = np.subtract(*(2 * np.arcsin(np.sqrt(means.clip(0, 1).round(12)))))
        effect = np.where(is_presence, cohen_h, np.where(np.abs(inside - outside) > 1e-9, cohen_d, 0))
        return inside, outside, np.where(counts.min(axis=0) >= _LEAST_MEASURED, np.nan_to_num(effect), 0)


def distinguishing_features(
    features: Sequence[Mapping[str, Any]], is_presence: np.ndarray, contrast: Sequence[np.ndarray]
) -> list[dict[str, Any]]:
    """The features with the largest effects, largest first, as rows for `stratum_feature`."""
    inside, outside, effect = (each.round(9) + 0.0 for each in contrast)
    ranked = [
        column
        for column in np.argsort(-np.abs(effect), kind="stable")
        if abs(effect[column]) >= _SMALL_EFFECT
    ]
    return [
        {
            **features[column],
            "rank": rank,
            "measure": "share" if is_presence[column] else "mean",
            "inside": inside[column],
            "outside": outside[column],
            "effect_size": effect[column],
        }
        for rank, column in enumerate(_varied(ranked, features, effect), start=1)
    ]


def _varied(ranked: Sequence[int], features: Sequence[Mapping[str, Any]], effect: np.ndarray) -> list[int]:
    """Prefer the first three of each family and direction, so that one lab panel cannot fill the list."""
    seen: Counter[tuple[Any, ...]] = Counter()
    turn = {}
    for column in ranked:
        family = features[column]["domain"], features[column]["absent_means"], effect[column] > 0
        turn[column] = seen[family] // 3
        seen[family] += 1
    kept = set(sorted(ranked, key=turn.__getitem__)[:_MOST_FEATURES])
    return [column for column in ranked if column in kept]


def label(profile: Sequence[Mapping[str, Any]]) -> str:
    """A few words on what most of a group's rows have or, failing that, on what they lack."""
    typical = [
        each
        for each in profile
        if each["measure"] == "mean" or (each["effect_size"] > 0 and each["inside"] >= 1 / 3)
    ]
    lacking = [each for each in profile if each["measure"] == "share" and each["effect_size"] < 0]
    telling = [each for each in typical if abs(each["effect_size"]) >= 0.5] or lacking[:2] or typical
    # One phrase for each concept, and from different families first.
    phrases: dict[str, str] = {}
    domains = [each["domain"] for each in telling]
    for position in sorted(
        range(len(telling)), key=lambda position: domains[:position].count(domains[position])
    ):
        phrases.setdefault(_short_name(telling[position]).casefold(), _phrase(telling[position]))
    text = "; ".join(list(phrases.values())[:_LABEL_PARTS]) or "nothing distinctive"
    return text[0].upper() + text[1:]


def _phrase(feature: Mapping[str, Any]) -> str:
    name, more = _short_name(feature), feature["effect_size"] > 0
    if feature["statistic"] == "age":
        return "older" if more else "younger"
    if feature["measure"] == "mean":
        return f"{'higher' if more else 'lower'} {name}"
    if feature["domain"] == "measurement" and not feature["value_concept_id"]:
        name += " measured"
    if more:
        return name
    return (
        f"{'no' if feature['inside'] == 0 else 'rarely' if feature['inside'] < 0.1 else 'less often'} {name}"
    )


def _short_name(feature: Mapping[str, Any]) -> str:
    """A concept's name without LOINC's property and specimen or SNOMED's tag, fit to stand mid-sentence."""
    name = re.sub(r"(?<=\S) (\[.*|\((disorder|finding|procedure|situation)\)$)", "", feature["concept_name"])
    if len(name) > _PART_WIDTH:
        name = textwrap.wrap(name, _PART_WIDTH - 1)[0].rstrip(" ,;-") + "…"
    return name[0].lower() + name[1:] if re.match(r"[A-Z][a-z]+\b", name) else name
