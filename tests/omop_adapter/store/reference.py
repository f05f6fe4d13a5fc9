"""The store's cells worked out slowly, a row and a window at a time, from docs/reference/store.md."""

from collections import Counter, defaultdict
from datetime import timedelta

import numpy as np
import pandas as pd

from tests.omop_adapter.store.hospitals import LESS_THAN, MORE_THAN

TO_COMMONEST_UNIT = {"mg/L": ("mg/dL", 0.1)}


def expected_cells(db, per, windows, by_visit):
    """{(person, visit or index date, domain, concept, coded result, statistic, unit, first day): value}."""
    events = db.read("work.event").to_pylist()
    visits, periods = db.read("work.visit").to_pylist(), db.read("work.period").to_pylist()
    cells = {}
    for row in db.read("work.store_row").to_pylist():
        person, index = row["person_id"], row["index_date"]
        key = person, row["visit_occurrence_id"] if per == "visit" else index
        own = [event for event in events if event["person_id"] == person]
        if by_visit:
            own = [event for event in own if event["visit_occurrence_id"] == row["visit_occurrence_id"]]
        for first, last in windows:
            inside = [event for event in own if falls_in(event, index, first, last)]
            found = dict(counts(inside)) | dict(lab_statistics(inside))
            if not by_visit and index:
                found |= dict(
                    care([each for each in visits if each["person_id"] == person], index, first, last)
                )
            cells |= {(*key, *feature, first): value for feature, value in found.items()}
        observed = [each for each in periods if each["person_id"] == person]
        starts = [each["start_date"] for each in observed if each["derived"] or each["end_date"] >= index]
        if not by_visit and (begun := [start for start in starts if start <= index]):
            cells[*key, "visit", None, None, "days_observed", "days", None] = (index - max(begun)).days
    return cells


def latest_possible_date(event):
    if event["precision"] == "stay":
        return event["end_date"]
    frequency = {"day": "D", "month": "M", "year": "Y"}[event["precision"]]
    return pd.Period(event["start_date"], frequency).end_time.date()


def within(offset, first, last):
    return (first is None or offset >= first) and (last is None or offset <= last)


def falls_in(event, index, first, last):
    known = latest_possible_date(event)
    until = event["end_date"] if event["domain"] == "drug" else known
    return any(
        within(offset, first, last) for offset in range((known - index).days, (until - index).days + 1)
    )


def counts(events):
    found = Counter()
    for event in events:
        concept = event["domain"], event["concept_id"]
        found[*concept, None, "count", None] += 1
        if event["value_as_concept_id"]:
            found[*concept, event["value_as_concept_id"], "count", None] += 1
        if limit := {LESS_THAN: "below_limit", MORE_THAN: "above_limit"}.get(event["operator_concept_id"]):
            found[*concept, None, limit, None] += 1
    return found.items()


def lab_statistics(events):
    series = defaultdict(list)
    for event in events:
        if event["value_as_number"] is not None:
            unit, factor = TO_COMMONEST_UNIT.get(event["unit_source_value"], (event["unit_source_value"], 1))
            series[event["concept_id"], unit].append(
                event | {"value": round(event["value_as_number"] * factor, 9)}
            )
    for (concept, unit), results in series.items():
        frame = pd.DataFrame(results).sort_values(["start_datetime", "source_id"])
        # A statistic is known if it is the same at both ends of what the limits allow.
        low = frame["value"].mask(frame["operator_concept_id"] == LESS_THAN, -np.inf)
        high = frame["value"].mask(frame["operator_concept_id"] == MORE_THAN, np.inf)
        summaries = {
            "first": lambda x: x.iloc[0],
            "last": lambda x: x.iloc[-1],
            "min": min,
            "max": max,
            "mean": np.mean,
        }
        for statistic, summary in summaries.items():
            if summary(low) == summary(high):
                yield ("measurement", concept, None, statistic, unit), summary(low)
        days = (frame["start_datetime"] - frame["start_datetime"].min()) / pd.Timedelta(days=1)
        if low.equals(high) and days.max() > 0:
            slope_unit = f"{unit} per day" if unit else "per day"
            yield ("measurement", concept, None, "slope", slope_unit), np.polyfit(days, low, 1)[0]


def care(visits, index, first, last):
    begun = Counter(
        each["visit_concept_id"] for each in visits if within((each["start_date"] - index).days, first, last)
    )
    for concept, number in begun.items():
        yield ("visit", concept, None, "visits", None), number
    mornings = {
        each["start_date"] + timedelta(night + 1)
        for each in visits
        if each["inpatient"]
        for night in range((each["end_date"] - each["start_date"]).days)
    }
    if nights := sum(within((morning - index).days, first, last) for morning in mornings):
        yield ("visit", None, None, "nights_in_hospital", None), nights


def stored_cells(db, run_id, per):
    """What the database holds, keyed as in `expected_cells`."""
    features = {
        row["feature_id"]: row
        for row in db.read("results.all_feature").to_pylist()
        if row["run_id"] == run_id
    }
    rows = [row for row in db.read(f"results.all_{per}_feature").to_pylist() if row["run_id"] == run_id]
    parts = ("domain", "concept_id", "value_concept_id", "statistic", "unit", "first_day")
    row_key = "visit_occurrence_id" if per == "visit" else "index_date"
    cells = {
        (row["person_id"], row[row_key], *(features[row["feature_id"]][part] for part in parts)): row["value"]
        for row in rows
    }
    assert len(cells) == len(rows)
    return cells
