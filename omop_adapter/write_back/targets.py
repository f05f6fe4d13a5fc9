"""The tables that are written to, and the ledger that lets exactly those rows be removed again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from omop_adapter.database import Database, Name, subquery
from omop_adapter.database.definitions import create_table
from omop_adapter.errors import InputError
from omop_adapter.installation import hidden_tables
from omop_adapter.schema.cdm import CDM_TABLES

WRITTEN_TABLES = ("observation", "note", "fact_relationship")
# The column by which the ledger finds a row.
ID_COLUMNS = {
    "observation": "observation_id",
    "note": "note_id",
    "fact_relationship": "fact_id_1",
    "cohort": "cohort_definition_id",
}


class Target:
    """One CDM-shaped table in a real schema, with whichever of the 5.4 columns it has."""

    def __init__(self, db: Database, schema: str, name: str) -> None:
        self.db, self.schema, self.name = db, schema, name
        real_name, present = db.catalog(schema)[name]
        self.table = db.table_in(schema, real_name)
        self.columns = {each: present[each] for each in CDM_TABLES[name].model_fields if each in present}

    def add(self, run_id: int, query: str, **parameters: Any) -> None:
        """Insert a query's rows, and enter them in the ledger."""
        self.db.materialize("work.outgoing", query, **parameters)
        given = self.db.fetch(exp.select("*").from_("work.outgoing").limit(0)).column_names
        shared = [column for column in given if column in self.columns]
        rows = exp.select(*shared).from_("work.outgoing")
        self.db.execute(exp.insert(rows, self.table, columns=[self.columns[column] for column in shared]))
        self.db.insert("results.written_row", self._outgoing_entries(run_id).this)

    def mark_leaving(self, query: str, **parameters: Any) -> None:
        """Add to `work.leaving` the ledger entries of the rows whose keys a query gives."""
        self.db.materialize("work.outgoing", query, **parameters)
        standing = self._outgoing_entries(run_id=0)
        self.db.insert(
            "work.leaving", "write_back/entries_of_rows", standing=standing, **self._ledger_terms()
        )

    def mark_vanished(self) -> None:
        """Add to `work.leaving` the ledger entries of the rows that are gone already."""
        self.db.insert("work.leaving", "write_back/entries_of_vanished_rows", **self._ledger_terms())

    def _outgoing_entries(self, run_id: int) -> exp.Subquery:
        key = CDM_TABLES[self.name].key_columns()
        return subquery(
            "write_back/enter_in_ledger",
            run_id=run_id,
            stored_key=_digest(self.columns[column] for column in key),
            outgoing_key=_digest(key),
            outgoing_id=Name(ID_COLUMNS[self.name]),
            **self._ledger_terms(),
        )

    def remove_leaving(self) -> int:
        """Delete the rows in `work.leaving` that are still as they were written, and return their number."""
        before = self.db.scalar("write_back/count_leaving", **self._ledger_terms())
        self.db.execute("write_back/remove_written", **self._ledger_terms())
        return before - self.db.scalar("write_back/count_leaving", **self._ledger_terms())

    def _ledger_terms(self) -> dict[str, Any]:
        return {
            "target": self.table,
            "schema": self.schema,
            "table": self.name,
            "id": exp.column(self.columns[ID_COLUMNS[self.name]]),
            "fingerprint": _digest(self.columns.values()),
        }


def _digest(columns: Iterable[str]) -> Any:
    # NULL columns are skipped with their names, so a column that a site adds later changes nothing.
    labelled = [
        exp.DPipe(this=exp.convert(f"{column.lower()}="), expression=exp.cast(exp.column(column), "text"))
        for column in columns
    ]
    joined = exp.Anonymous(this="concat_ws", expressions=[exp.convert("|"), *labelled])
    return exp.Anonymous(this="stable_id", expressions=[joined])


def write_schema(db: Database, asked: str | None) -> str:
    """Unless another is asked for, a CDM that Sequela created; for a site's own CDM, the results schema."""
    return asked or (db.cdm_schema if db.owns_cdm else db.results_schema)


def open_targets(db: Database, schema: str, tables: Sequence[str] = WRITTEN_TABLES) -> dict[str, Target]:
    """These tables in `schema`. They are created if missing, except in a site's own CDM."""
    missing = [name for name in tables if name not in db.catalog(schema)]
    if missing and schema == db.cdm_schema:
        raise InputError(
            f"Schema {schema} has no {missing[0].upper()} table to write to. Leave out --write-schema."
        )
    if missing:
        db.create_schema(schema)
        for name in missing:
            db.execute(create_table(db.table_in(schema, name), CDM_TABLES[name].arrow_schema()))
        db.forget_catalog()
    return {name: Target(db, schema, name) for name in tables}


def free_ids(db: Database, schema: str, needed: int) -> dict[str, int]:
    """`observations_below` and `notes_below`: the ids under which this many are unused, in the CDM as well.

    Negative ids stay out of the way of a site's counters.
    """
    return {
        f"{table}s_below": db.scalar(
            "write_back/free_ids",
            site=Name(f"cdm.{table}"),
            target=db.read_as_declared(schema, table),
            key=Name(ID_COLUMNS[table]),
            needed=needed,
        )
        for table in ("observation", "note")
    }


@dataclass(frozen=True)
class Retraction:
    removed: int
    changed: int
    """Rows that someone has edited or deleted since they were written. Edited ones are left in place."""


def retract(db: Database) -> Retraction:
    """Remove the rows that Sequela wrote, wherever it wrote them."""
    return _remove(db, db.fetch("write_back/writers")["run_id"].to_pylist())


def retract_own(db: Database, study: str | None) -> Retraction:
    """Remove the rows of one study or, for None, the highly probable reactions."""
    writers = db.fetch("write_back/writers").to_pylist()
    return _remove(db, [writer["run_id"] for writer in writers if writer["study"] == study])


def _remove(db: Database, run_ids: Sequence[int]) -> Retraction:
    db.materialize("work.leaving", "write_back/entries_of_runs", run_ids=run_ids)
    return remove_leaving(db)


def remove_leaving(db: Database) -> Retraction:
    """Remove the rows whose ledger entries are in `work.leaving`, and those entries."""
    written = removed = 0
    for entry in ledger_totals(db, "work.leaving"):
        schema, table = entry["schema_name"], entry["table_name"]
        written += entry["written"]
        if table in db.catalog(schema):
            removed += Target(db, schema, table).remove_leaving()
        # Taking such a table for dropped would clear the ledger, and leave its rows there for good.
        elif table in hidden_tables(db, schema):
            raise InputError(
                f"Sequela wrote rows to {schema}.{table}, which this user may not read, so they cannot be "
                "removed. Grant SELECT and DELETE on it, or connect as the user who wrote them."
            )
    db.execute("write_back/clear_ledger")
    return Retraction(removed, max(written - removed, 0))


def ledger_totals(db: Database, entries: str) -> list[dict[str, Any]]:
    return db.fetch("write_back/ledger_totals", entries=Name(entries)).to_pylist()
