"""Count the broken keys and links of a CDM, loaded or in place. Nothing is changed."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
from sqlglot import exp

from omop_adapter.database import Database, Name, subquery
from omop_adapter.loading.rules import TableRules, rules_for
from omop_adapter.schema.cdm import CDM_TABLES, VOCABULARY_TABLES
from omop_adapter.standard_concepts import OUR_MARKERS

# The SQL files name their counts by these keys.
FINDINGS = {
    "repeated_key": "repeat the key of another row",
    "conflicting_person": "share a person id but differ in birth year or sex",
    "no_period": "have no observation period",
    "absent_person": "belong to no person",
    "absent_visit": "point to a visit that is absent",
    "foreign_visit": "point to another person's visit",
    "undated": "have no date",
    "reversed": "end before they start",
    "unknown_concept": "have a concept that is not in CONCEPT",
}
_SCHEMA = pa.schema([("table", pa.string()), ("finding", pa.string()), ("rows", pa.int64())])


def check_integrity(db: Database) -> pa.Table:
    """One row per `table` and `finding` with any `rows`. A finding completes "so many rows ..."."""
    found = []
    for table in sorted(CDM_TABLES):
        rules = rules_for(table)
        # Of the vocabulary, only a repeated concept would multiply a patient's rows in a join.
        if table in VOCABULARY_TABLES - {"concept"} or not db.scalar(
            "load/has_rows", target=Name(f"cdm.{table}")
        ):
            continue
        counts: dict[str, int | None] = {}
        for result in _checks(db, rules):
            counts |= {FINDINGS[key]: count for key, count in result.to_pylist()[0].items()}
        counts |= {f"lack the column {name}": db.count(f"cdm.{table}") for name in _absent_columns(db, rules)}
        found += [{"table": table, "finding": text, "rows": rows} for text, rows in counts.items() if rows]
    return pa.Table.from_pylist(found, _SCHEMA)


def _checks(db: Database, rules: TableRules) -> Iterator[pa.Table]:
    table = Name(f"cdm.{rules.name}")
    if rules.name != "metadata":
        key = map(exp.column, CDM_TABLES[rules.name].key_columns())
        keys = exp.select(*key).distinct().from_(table.text)
        yield db.fetch("load/check_keys", target=table, distinct_keys=keys)
    target: Name | exp.Subquery = table
    # Our own rows are no flaw of the site's, and would make a rerun's findings differ.
    if rules.name in ("observation", "note"):
        source_value = Name(f"{rules.name}_source_value")
        target = subquery("load/site_rows", target=table, source_value=source_value, our_markers=OUR_MARKERS)
    if rules.name == "person":
        yield db.fetch("load/check_persons")
    elif "person_id" in rules.columns:
        yield db.fetch("load/check_person_links", target=target)
    if "visit_occurrence_id" in rules.columns and rules.name != "visit_occurrence":
        yield db.fetch("load/check_visit_links", target=target)
    if start := "note_date" if rules.name == "note" else rules.date:
        end = start.replace("_start_", "_end_")
        yield db.fetch("load/check_dates", target=target, start_date=Name(start), end_date=Name(end))
    # Without any vocabulary every row would be counted, which says nothing about the rows.
    if rules.concept and db.scalar("load/has_rows", target=Name("cdm.concept")):
        yield db.fetch("load/check_concepts", target=target, concept=Name(rules.concept))


def _absent_columns(db: Database, rules: TableRules) -> list[str]:
    """A site's table reads as null in any column that it lacks, which would otherwise go unseen."""
    schema = db.vocabulary_schema if rules.name in VOCABULARY_TABLES else db.cdm_schema
    _, present = db.catalog(schema)[rules.name]
    return [group[0].name for group in rules.needed_in_header if not any(c.name in present for c in group)]
