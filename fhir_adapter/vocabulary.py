"""Looks staged codes up in the vocabulary, and names those that it lacks."""

from __future__ import annotations

from omop_adapter import local_concepts
from omop_adapter.database import Database


def map_new_codes(db: Database) -> None:
    """Map the codes in `work.fhir_coding` that were not seen before."""
    db.materialize("work.fhir_code", "fhir/codes/new")
    if db.count("work.fhir_code"):
        db.insert("results.fhir_coding", "fhir/codes/keep")
        _map_codes(db)


def map_all_codes(db: Database) -> None:
    db.materialize("work.fhir_code", "fhir/codes/all")
    db.execute("fhir/codes/forget_map")
    _map_codes(db)


def _map_codes(db: Database) -> None:
    db.insert("results.fhir_code_map", "fhir/codes/map")
    db.materialize("work.fhir_name", "fhir/codes/names")
    # `register` would keep an earlier, worse name, such as a display borrowed from another coding.
    db.execute("fhir/codes/forget_names")
    local_concepts.register(db, db.read("work.fhir_name"))
