"""Rebuilds the CDM rows of the patients in `work.fhir_scope` from their staged records."""

from __future__ import annotations

from omop_adapter.database import Database, Name
from omop_adapter.progress import step

# Patients are taken in groups of about this many staged rows, which bounds memory.
ROWS_AT_ONCE = 500_000

DEFAULT_DRUG_DAYS = 30
RENEWAL_DAYS = 400
MAX_ENCOUNTER_DEPTH = 16

_TABLES = (
    "person",
    "death",
    "observation_period",
    "visit_occurrence",
    "visit_detail",
    "condition_occurrence",
    "drug_exposure",
    "procedure_occurrence",
    "device_exposure",
    "measurement",
    "observation",
    "note",
)


def project(db: Database) -> None:
    """Leaves `work.fhir_subject`, and in `work.fhir_problem` the records that gave no row."""
    _retract(db)
    db.materialize("work.fhir_person", "fhir/resolve/persons")
    db.insert("results.fhir_person", "fhir/cdm/fhir_person")
    db.materialize("work.fhir_subject", "fhir/resolve/subjects")
    follow_links(db, "work.fhir_drug_key", "fhir/resolve/drug_keys", "fhir/resolve/drug_parts")
    db.materialize("work.fhir_drug", "fhir/resolve/drugs")
    db.materialize("work.fhir_problem", "fhir/resolve/no_problems")
    groups = -(-db.scalar("fhir/resolve/row_count") // ROWS_AT_ONCE)
    with step("Mapping FHIR to OMOP", total=groups * len(_TABLES)) as advance:
        for group in range(groups):
            _resolve(db, group, groups)
            filled = db.fetch("fhir/resolve/filled_tables")["cdm_table"].to_pylist()
            for table in _TABLES:
                if table in filled:
                    db.insert(f"cdm.{table}", f"fhir/cdm/{table}")
                advance(1)
            db.insert("results.fact_detail", "fhir/cdm/fact_detail")
            db.insert("work.fhir_problem", "fhir/resolve/problems")
    for table in ("fact", "note"):
        db.drop(f"work.fhir_{table}")


def follow_links(db: Database, keys: str, first: str, further: str) -> None:
    """Make a table of keys, and add those that they lead to until none is new.

    One recursive query would do, but PostgreSQL would read all of staging for it and use no index.
    """
    db.materialize(keys, first)
    known = 0
    while (found := db.count(keys)) > known:
        known = found
        db.insert(keys, further)


def _retract(db: Database) -> None:
    db.materialize("work.fhir_stale", "fhir/retract/stale_persons")
    if not db.count("work.fhir_stale"):
        return
    for table in _TABLES:
        row_id = "person_id" if table == "death" else f"{table}_id"
        db.execute("fhir/retract/cdm_rows", table=Name(f"cdm.{table}"), row_id=Name(row_id))
    db.execute("fhir/retract/details")


def _resolve(db: Database, group: int, groups: int) -> None:
    db.materialize("work.fhir_group", "fhir/resolve/group", group=group, groups=groups)
    db.materialize("work.fhir_encounter_name", "fhir/resolve/encounter_names")
    db.materialize("work.fhir_visit", "fhir/resolve/visits", max_depth=MAX_ENCOUNTER_DEPTH)
    db.materialize("work.fhir_stay", "fhir/resolve/stays")
    db.materialize("work.fhir_visit_link", "fhir/resolve/visit_links")
    db.materialize("work.fhir_fact", "fhir/resolve/facts")
    db.materialize("work.fhir_note", "fhir/resolve/notes")
    db.materialize("work.fhir_period", "fhir/resolve/periods")
    db.materialize(
        "work.fhir_drug_end",
        "fhir/resolve/drug_ends",
        default_days=DEFAULT_DRUG_DAYS,
        renewal_days=RENEWAL_DAYS,
    )
