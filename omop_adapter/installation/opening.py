"""Opens a results schema: recognises it, and has it made or brought up to date if need be.

`layout` is imported only for those, as it builds every table's declaration.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.installation.cdm import warn_of_hidden_tables

# Raise this when a result table, column or view is added or changed.
FORMAT_VERSION = 4


@contextmanager
def writing(db: Database, create_cdm: bool = False, exclusive: bool = True) -> Iterator[Database]:
    """A command's transaction, on a results schema that was made or brought up to date if need be."""
    with db.transaction(create=create_cdm, exclusive=exclusive):
        if install(db, create_cdm):
            from omop_adapter.installation import layout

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
    if is_new or is_old:
        from omop_adapter.installation import layout

        if is_new:
            layout.create(db, FORMAT_VERSION, create_cdm)
        else:
            layout.upgrade(db, FORMAT_VERSION)
    if db.vocabulary_schema != db.cdm_schema and "concept" not in db.catalog(db.vocabulary_schema):
        raise InputError(
            f"{db} has no readable CONCEPT table in schema {db.vocabulary_schema}. Check --vocabulary-schema."
        )
    if not db.owns_cdm:
        warn_of_hidden_tables(db)
    return is_new or is_old


def is_installed(db: Database) -> bool:
    _, columns = db.catalog(db.results_schema).get("installation", ("", {}))
    return "format_version" in columns


def recognise(db: Database) -> int:
    """Check that the results schema is ours to read, learn whose CDM it describes, and return its format."""
    if not is_installed(db):
        raise InputError(
            f"{db} has no results in schema {db.results_schema}. Run `sequela run` first, or give "
            "--results-schema if they are in another."
        )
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
