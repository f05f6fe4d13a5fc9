"""Creates Sequela's schemas in a database, and recognises them later."""

from __future__ import annotations

import logging

import pyarrow as pa
from sqlglot import exp

from omop_adapter.database import Database, Name, subquery
from omop_adapter.database.definitions import create_table
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.runs import MAIN
from omop_adapter.schema.cdm import CDM_TABLES
from omop_adapter.schema.results import RESULT_TABLES, RESULT_VIEWS, RUN_TABLES

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


def install(db: Database, create_cdm: bool) -> None:
    """Make the database ready for a command that writes. With `create_cdm`, a missing CDM is created."""
    if is_installed(db):
        recognise(db)
    else:
        _create(db, create_cdm)
    if db.vocabulary_schema != db.cdm_schema and "concept" not in db.catalog(db.vocabulary_schema):
        raise InputError(
            f"{db} has no readable CONCEPT table in schema {db.vocabulary_schema}. Check --vocabulary-schema."
        )
    if not db.owns_cdm:
        _warn_of_hidden_tables(db)


def _create(db: Database, create_cdm: bool) -> None:
    if db.cdm_schema == db.results_schema:
        raise InputError("The results need a schema of their own. Give --results-schema another name.")
    db.owns_cdm = create_cdm and not db.catalog(db.cdm_schema)
    if db.owns_cdm:
        create_schema(db, db.cdm_schema)
        for name, model in CDM_TABLES.items():
            db.execute(create_table(db.table_in(db.cdm_schema, name), model.arrow_schema()))
    else:
        _require_cdm(db)
    _create_results(db)
    db.forget_catalog()


def is_installed(db: Database) -> bool:
    return "installation" in db.catalog(db.results_schema)


def recognise(db: Database) -> None:
    """Check that the results schema is ours to read, and learn whose CDM it describes."""
    if not is_installed(db):
        raise InputError(f"{db} has no results in schema {db.results_schema}. Run `sequela run` first.")
    (found,) = db.read("results.installation").to_pylist()
    if found["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{db} holds format {found['format_version']}, and this Sequela reads up to {FORMAT_VERSION}. "
            "Upgrade Sequela."
        )
    if found["cdm_schema"] != db.cdm_schema:
        raise InputError(
            f"Schema {db.results_schema} holds results for the CDM in {found['cdm_schema']}, not "
            f"{db.cdm_schema}. Give that as --cdm-schema, or another --results-schema."
        )
    db.owns_cdm = found["owns_cdm"]


def _require_cdm(db: Database) -> None:
    if "person" in db.catalog(db.cdm_schema):
        return
    others = db.fetch("catalog/schemas_with_person").column(0).to_pylist()
    advice = f"Try --cdm-schema {' or '.join(others)}." if others else "Give files to load, or another --db."
    raise InputError(f"{db} has no PERSON table in schema {db.cdm_schema}. {advice}")


def _warn_of_hidden_tables(db: Database) -> None:
    for schema in sorted({db.cdm_schema, db.vocabulary_schema}):
        present = set(db.fetch("catalog/tables", schema=schema)["table_name"].to_pylist())
        if hidden := sorted((present & CDM_TABLES.keys()) - db.catalog(schema).keys()):
            log.warning("Read as empty, for lack of the right to read: %s in %s.", ", ".join(hidden), schema)


def create_schema(db: Database, schema: str) -> None:
    # IF NOT EXISTS would not do: PostgreSQL then still wants the right to create schemas.
    if not db.scalar("catalog/schema_exists", schema=schema):
        place = db.table_in(schema, schema)
        place.set("this", None)
        try:
            db.execute(exp.Create(this=place, kind="SCHEMA"))
        except DatabaseError as error:
            raise DatabaseError(
                f"{error}. Schema {schema} does not exist: have it created, or name one you may write to."
            ) from None


def _create_results(db: Database) -> None:
    wanted = {*RESULT_TABLES, *RESULT_VIEWS, *(model.stored_name() for model in RUN_TABLES.values())}
    if taken := sorted(wanted & db.catalog(db.results_schema).keys()):
        raise InputError(
            f"Schema {db.results_schema} already has tables named {', '.join(taken)}. "
            "Give another --results-schema."
        )
    create_schema(db, db.results_schema)
    for model in RESULT_TABLES.values():
        db.execute(create_table(db.table_in(db.results_schema, model.stored_name()), model.arrow_schema()))
    for name, run_model in RUN_TABLES.items():
        rows = "runs/published_rows" if run_model.shows_every_name else "runs/rows_of_run"
        _create_view(db, name, rows, run_model.step, stored=Name(f"results.all_{name}"))
    for name, view in RESULT_VIEWS.items():
        _create_view(db, name, view.query, view.step)
    row = {"format_version": FORMAT_VERSION, "cdm_schema": db.cdm_schema, "owns_cdm": db.owns_cdm}
    db.append("results.installation", pa.Table.from_pylist([row]))


def _create_view(db: Database, name: str, query: str, step: str | None, **parameters: Name) -> None:
    # Every view looks its run up in `publication`, so one change there switches them all at once.
    published = subquery("runs/published", name=MAIN, step=step)
    rows = subquery(query, run_id=published, **parameters).this
    db.execute(exp.Create(this=exp.table_(name, db="results"), kind="VIEW", expression=rows))
