"""Looks staged codes up in the vocabulary, and names those that it lacks."""

from __future__ import annotations

from collections import defaultdict

import pyarrow as pa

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
    _register(db, db.fetch("fhir/codes/names"))


def name_from_prescriptions(db: Database, only_load_id: int | None) -> None:
    """Doses charted under a bare formulary code take the name of what was prescribed.

    With `only_load_id`, that load's doses decide, and only for codes that have not been given a name.
    """
    db.materialize("work.fhir_nameless", "fhir/codes/nameless_drugs", renames=only_load_id is None)
    if not db.count("work.fhir_nameless"):
        return
    if only_load_id is None:
        db.execute("fhir/codes/forget_prescribed_names")
    names = defaultdict(list)
    for row in db.fetch("fhir/codes/prescribed_names", since_load=only_load_id or 0).to_pylist():
        names[row["vocabulary_id"], row["concept_code"]].append(row["concept_name"])
    rows = [
        {
            "vocabulary_id": vocabulary,
            "concept_code": code,
            "concept_name": " / ".join(sorted(parts)),
            "domain_id": "Drug",
        }
        for (vocabulary, code), parts in names.items()
    ]
    _register(db, pa.Table.from_pylist(rows))


def _register(db: Database, concepts: pa.Table) -> None:
    if concepts.num_rows:
        # `register` would keep an earlier, worse name, such as a display borrowed from another coding.
        db.upload("work.fhir_name", concepts)
        db.execute("fhir/codes/forget_names")
        local_concepts.register(db, concepts)
