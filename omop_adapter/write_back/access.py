"""Finds out whether a schema can be written to, before the work whose results go there."""

from __future__ import annotations

from sqlglot import exp

from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.standard_concepts import FIELD_CONCEPTS, WRITTEN_CONCEPTS
from omop_adapter.write_back.targets import WRITTEN_TABLES, open_targets


def require_writable(db: Database, schema: str) -> None:
    """Open the tables as writing back does, and try its statements on no rows."""
    try:
        for target in open_targets(db, schema).values():
            columns = list(target.columns.values())
            no_rows = exp.select(*map(exp.column, columns)).from_(target.table).where(exp.false())
            db.execute(exp.insert(no_rows, target.table, columns=columns))
            db.execute(exp.delete(target.table, where=exp.false()))
    except DatabaseError as error:
        raise DatabaseError(
            f"Schema {schema} cannot be written to. Give another --write-schema, or leave it out. {error}"
        ) from None
    may_have_keys = not db.engine.is_distributed
    if may_have_keys and db.scalar("catalog/has_foreign_keys", schema=schema, tables=WRITTEN_TABLES):
        _require_concepts(db, schema)


def _require_concepts(db: Database, schema: str) -> None:
    _, columns = db.catalog(schema)["observation"]
    needed = WRITTEN_CONCEPTS + (FIELD_CONCEPTS if "obs_event_field_concept_id" in columns else ())
    known = db.fetch("write_back/known_concepts", concept_ids=needed).column(0).to_pylist()
    if missing := sorted(set(needed) - set(known)):
        raise InputError(
            f"Rows written to schema {schema} would break its foreign keys, as CONCEPT lacks "
            f"{', '.join(map(str, missing))}. Load a full vocabulary, or leave out --write-schema."
        )
