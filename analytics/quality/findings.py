"""Counts flawed records. What is missing, what is unmapped and what is implausible are separate findings."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.store.rows import LARGEST_VALUE
from omop_adapter.units import conversion

# Each rule is a column of a query in sql/quality/, or is derived here. It has a kind and ends a sentence.
_RULES = {
    "birth_missing": ("missing", "have no date of birth"),
    "sex_missing": ("missing", "have no mapped sex"),
    "visit_missing": ("missing", "belong to no visit"),
    "result_missing": ("missing", "have neither a number nor a coded result"),
    "unit_missing": ("missing", "have no unit"),
    "concept_unmapped": ("unmapped", "have a code that maps to no standard concept"),
    "unit_unmapped": ("unmapped", "have a unit that is not recognised, and so are never converted"),
    "too_old": ("implausible", "are observed beyond the age of 120"),
    "before_birth": ("implausible", "are dated before the year of birth"),
    "after_death": ("implausible", "are dated more than 60 days after death"),
    "unit_implausible": ("implausible", "have a unit that does not fit what is measured"),
    "value_implausible": ("implausible", "lie outside what is physiologically possible"),
    "value_unusable": ("implausible", "exceed 1e15, and are left out of every statistic but the count"),
    "value_is_limit": ("kept_apart", 'are limits such as "<5", not exact values'),
    "units_differ": (
        "kept_apart",
        "cannot be converted to the commonest unit, and have features of their own",
    ),
}
_RECORDS = {"person": "persons", "mention": "findings in notes", "drug_mention": "drugs in notes"}
_RANGES = pa.schema(
    [
        ("concept_id", pa.int64()),
        ("unit_id", pa.int64()),
        ("allowed", pa.bool_()),
        ("least", pa.float64()),
        ("most", pa.float64()),
    ]
)


def find_flaws(db: Database) -> list[dict[str, Any]]:
    """Rows for `quality_finding`, about the persons of the store that was built last."""
    in_cohort = db.count("work.store_entry") > 0
    findings: list[dict[str, Any]] = []
    for query in ("quality/person_flaws", "quality/event_flaws"):
        for counts in db.fetch(query, in_cohort=in_cohort).to_pylist():
            findings += _findings(counts, _RECORDS.get(counts["domain"], f"{counts['domain']} records"))
    _stage_ranges(db)
    by_concept = defaultdict(list)
    for row in db.fetch("quality/result_flaws", in_cohort=in_cohort, largest_value=LARGEST_VALUE).to_pylist():
        by_concept[row["domain"], row["concept_id"]].append(row)
    for dimensions in by_concept.values():
        sums = {
            key: sum(row[key] for row in dimensions) for key in dimensions[0].keys() & {*_RULES, "records"}
        }
        sums["units_differ"] = sums["records"] - max(row["records"] for row in dimensions)
        findings += _findings(dimensions[0] | sums, f"results of {dimensions[0]['name']}")
    return findings


def _findings(counts: Mapping[str, Any], subject: str) -> Iterator[dict[str, Any]]:
    for rule, (kind, predicate) in _RULES.items():
        if counts.get(rule):
            yield {
                "kind": kind,
                "rule": rule,
                "domain": counts["domain"],
                "concept_id": counts.get("concept_id"),
                "name": counts.get("name", counts["domain"]),
                "records": counts[rule],
                "out_of": counts["records"],
                "message": f"{counts[rule]:,} of {counts['records']:,} {subject} {predicate}.",
            }


def _stage_ranges(db: Database) -> None:
    """Fill `work.plausible_range` with the limits of common vital signs and labs, in every unit on record."""
    by_code = defaultdict(list)
    for row in csv.DictReader((files(__package__) / "plausible_ranges.csv").read_text("utf-8").splitlines()):
        by_code[row["loinc"]].append(row)
    codes = {int(ranges[0]["concept_id"]): code for code, ranges in by_code.items()}
    recorded = db.fetch("quality/concepts_by_loinc", codes=list(by_code)).sort_by("code").to_pylist()
    codes = {row["concept_id"]: row["code"] for row in recorded} | codes
    rows = [
        {"concept_id": concept_id, "unit_id": unit["unit_id"]} | _range_in(unit["unit"], by_code[code])
        for unit in db.read("work.unit").to_pylist()
        for concept_id, code in codes.items()
    ]
    db.upload("work.plausible_range", pa.Table.from_pylist(rows, _RANGES))


def _range_in(unit: str, ranges: list[dict[str, str]]) -> dict[str, Any]:
    for known in ranges:
        if converts := conversion(known["unit"], unit):
            factor, offset = converts
            return {"allowed": True} | {end: float(known[end]) * factor + offset for end in ("least", "most")}
    return {"allowed": False}
