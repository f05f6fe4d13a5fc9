"""Creates Sequela's schemas in a database, and recognises them later."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from omop_adapter.database import Database
from omop_adapter.database.definitions import create_table
from omop_adapter.errors import DatabaseError, InputError

log = logging.getLogger(__name__)

# Raise this when a result table, column or view is added or changed.
FORMAT_VERSION = 3

SITES_OWN_CDM = "This CDM is a site's own, which Sequela did not create, and is never written to by a load."


@contextmanager
def writing(db: Database, create_cdm: bool = False, exclusive: bool = True) -> Iterator[Database]:
    """A command's transaction, on a results schema that was made or brought up to date if need be."""
    with db.transaction(create=create_cdm, exclusive=exclusive):
        if install(db, create_cdm):
            from omop_adapter import layout

            layout.describe(db)
        yield db


@contextmanager
def reading(db: Database) -> Iterator[Database]:
    """One snapshot of the results. An older format is brought up to date first."""
    with db.transaction(read_only=True):
        if recognise(db) == FORMAT_VERSION:
            yield db
            return
    with writing(db):
        pass
    with reading(db):
        yield db


def install(db: Database, create_cdm: bool) -> bool:
    """Make the tables and views that are missing, and say if any were. `create_cdm` allows a new CDM."""
    is_new = not is_installed(db)
    is_old = not is_new and recognise(db) < FORMAT_VERSION
    if is_new:
        _create(db, create_cdm)
    elif is_old:
        _migrate(db)
    if db.vocabulary_schema != db.cdm_schema and "concept" not in db.catalog(db.vocabulary_schema):
        raise InputError(
            f"{db} has no readable CONCEPT table in schema {db.vocabulary_schema}. Check --vocabulary-schema."
        )
    if not db.owns_cdm:
        _warn_of_hidden_tables(db)
    return is_new or is_old


def _create(db: Database, create_cdm: bool) -> None:
    from omop_adapter import layout
    from omop_adapter.schema.cdm import CDM_TABLES

    if db.cdm_schema == db.results_schema:
        raise InputError("The results need a schema of their own. Give --results-schema another name.")
    db.owns_cdm = create_cdm and not db.catalog(db.cdm_schema)
    if db.owns_cdm:
        db.create_schema(db.cdm_schema)
        for name, model in CDM_TABLES.items():
            db.execute(create_table(db.table_in(db.cdm_schema, name), model.arrow_schema()))
    else:
        require_cdm(db)
    layout.require_free_names(db, is_installed=False)
    db.create_schema(db.results_schema)
    layout.complete(db)
    row = {"format_version": FORMAT_VERSION, "cdm_schema": db.cdm_schema, "owns_cdm": db.owns_cdm}
    db.add_rows("results.installation", [row])


def _migrate(db: Database) -> None:
    """Every format so far only adds to the one before, so completing the layout is all that it takes."""
    from omop_adapter import layout

    layout.require_free_names(db, is_installed=True)
    try:
        layout.complete(db)
        db.execute("runs/set_format", format_version=FORMAT_VERSION)
    except DatabaseError as error:
        raise DatabaseError(
            f"{db} holds an older format, which its owner must upgrade by running any command. {error}"
        ) from None


def is_installed(db: Database) -> bool:
    _, columns = db.catalog(db.results_schema).get("installation", ("", {}))
    return "format_version" in columns


def recognise(db: Database) -> int:
    """Check that the results schema is ours to read, learn whose CDM it describes, and return its format."""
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
    return found["format_version"]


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


def _warn_of_hidden_tables(db: Database) -> None:
    for schema in sorted({db.cdm_schema, db.vocabulary_schema}):
        if hidden := hidden_tables(db, schema):
            log.warning("Read as empty, for lack of the right to read: %s in %s.", ", ".join(hidden), schema)
