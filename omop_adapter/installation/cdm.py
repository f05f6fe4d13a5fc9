"""Whether a database has a CDM, whose it is, and what of it this user may read."""

from __future__ import annotations

import logging

from omop_adapter.database import Database
from omop_adapter.errors import InputError

log = logging.getLogger(__name__)

SITES_OWN_CDM = "This CDM is a site's own, which Sequela did not create, and is never written to by a load."


def require_cdm(db: Database) -> None:
    if "person" in db.catalog(db.cdm_schema):
        return
    others = db.fetch("catalog/schemas_with_person").column(0).to_pylist()
    advice = f"Try --cdm-schema {' or '.join(others)}." if others else "Give files to load, or another --db."
    raise InputError(f"{db} has no PERSON table in schema {db.cdm_schema}. {advice}")


def require_own_cdm(db: Database) -> None:
    if not db.owns_cdm:
        raise InputError(
            f"Schema {db.cdm_schema}: {SITES_OWN_CDM} Give no input to work on it in place, or load into "
            "another --db."
        )


def hidden_tables(db: Database, schema: str) -> list[str]:
    """The CDM tables that a schema has and this user may not read."""
    from omop_adapter.schema.cdm import CDM_TABLES

    present = set(db.fetch("catalog/tables", schema=schema)["table_name"].to_pylist())
    return sorted((present & CDM_TABLES.keys()) - db.catalog(schema).keys())


def warn_of_hidden_tables(db: Database) -> None:
    for schema in sorted({db.cdm_schema, db.vocabulary_schema}):
        if hidden := hidden_tables(db, schema):
            log.warning("Read as empty, for lack of the right to read: %s in %s.", ", ".join(hidden), schema)
