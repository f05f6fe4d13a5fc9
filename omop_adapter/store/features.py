"""What identifies a feature, and what it is called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from omop_adapter.errors import SequelaError
from omop_adapter.ids import stable_id
from omop_adapter.store.settings import DOMAINS, LAB_STATISTICS, Window

# How each statistic is named; {} is the concept.
_TITLES = {
    "age": "Age",
    "sex": "Sex: {}",
    "race": "Race: {}",
    "ethnicity": "Ethnicity: {}",
    "visit_type": "{}",
    "visits": "Visits: {}",
    "nights_in_hospital": "Nights in hospital",
    "days_observed": "Time observed",
    "length_of_stay": "Length of stay",
    "died_in_visit": "Died during the visit",
    "died": "Died",
    "readmitted": "Readmitted within 30 days",
}
_SUFFIXES = {statistic: statistic for statistic in LAB_STATISTICS} | {
    "below_limit": "results below a limit",
    "above_limit": "results above a limit",
}
_UNITS = {"age": "years", "days_observed": "days", "length_of_stay": "days"}
_MISSING_WHEN_ABSENT = {*LAB_STATISTICS, *_UNITS, "readmitted"}


@dataclass(frozen=True)
class FeatureKey:
    """Everything that makes one feature differ from another. A concept id of 0 means that there is none."""

    domain: str
    concept_id: int
    statistic: str
    window: Window
    unit: str = ""
    value_concept_id: int = 0
    grouped: bool = False

    @cached_property
    def feature_id(self) -> int:
        parts = (
            self.domain, self.concept_id, self.value_concept_id, self.grouped, self.statistic,
            self.window.first_day, self.window.last_day, self.unit,
        )  # fmt: skip
        return stable_id("|".join(map(str, parts)))


def describe(keys: Collection[FeatureKey], concepts: Mapping[int, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Rows for the `feature` table. `concepts` holds the rows of `work.concept` by id."""
    if len({key.feature_id for key in keys}) < len(keys):
        raise SequelaError("Two different features hash to one id. Leave out one of their domains.")
    rows = sorted((_describe(key, concepts) for key in keys), key=column_order)
    for distinction in ("{domain}", "concept {concept_id}", "feature {feature_id}"):
        uses = Counter(row["name"].casefold() for row in rows)
        for row in rows:
            if uses[row["name"].casefold()] > 1:
                row["name"] += f" [{distinction.format(**row)}]"
    return rows


def column_order(feature: Mapping[str, Any]) -> tuple[Any, ...]:
    """Sort key for `feature` rows: by family, then by name, with each feature's windows in order of time."""
    return (
        DOMAINS.index(feature["domain"]),
        feature["concept_name"].casefold(),
        feature["concept_id"] or 0,
        feature["statistic"],
        feature["unit"] or "",
        feature["first_day"] or 0,
        feature["feature_id"],
    )


def _describe(key: FeatureKey, concepts: Mapping[int, Mapping[str, Any]]) -> dict[str, Any]:
    concept = concepts.get(key.concept_id, {"name": "no type"})
    title = _TITLES.get(key.statistic, "{}").format(concept["name"])
    if key.value_concept_id:
        title += f": {concepts[key.value_concept_id]['name']}"
    unit = _UNITS.get(key.statistic, key.unit)
    if key.statistic == "slope":
        unit = f"{unit} per day".lstrip()
    return {
        "feature_id": key.feature_id,
        "name": _name(key, title, unit),
        "domain": key.domain,
        "concept_id": key.concept_id or None,
        "concept_name": title,
        "vocabulary_id": concept.get("vocabulary_id"),
        "concept_code": concept.get("concept_code"),
        "value_concept_id": key.value_concept_id or None,
        "grouped": key.grouped,
        "statistic": key.statistic,
        "unit": unit or None,
        "first_day": key.window.first_day,
        "last_day": key.window.last_day,
        "absent_means": "missing" if key.statistic in _MISSING_WHEN_ABSENT else "zero",
    }


def _name(key: FeatureKey, title: str, unit: str) -> str:
    name = title
    if key.statistic in _SUFFIXES:
        name += f", {_SUFFIXES[key.statistic]}"
    elif key.domain == "measurement" and not key.value_concept_id:
        name += ", count" if key.statistic == "count" else ", measured"
    remarks = [unit, "group" * key.grouped, "in notes" * key.domain.endswith("mention")]
    if any(remarks):
        name += f" ({', '.join(filter(None, remarks))})"
    return name + _days(key.window)


def _days(window: Window) -> str:
    if window.last_day is None:
        return ""
    if window.first_day is None:
        return f", up to day {window.last_day}"
    if window.first_day == window.last_day:
        return f", day {window.last_day}"
    return f", days {window.first_day} to {window.last_day}"
