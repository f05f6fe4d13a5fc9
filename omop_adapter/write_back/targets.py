"""The tables that are written to, and the ledger that lets exactly those rows be removed again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from omop_adapter.database import Database, Name
from omop_adapter.database.definitions import create_table
from omop_adapter.errors import InputError
from omop_adapter.installation import create_schema
from omop_adapter.schema.cdm import CDM_TABLES

WRITTEN_TABLES = ("observation", "note", "fact_relationship")
# The column by which the ledger finds a row.
ID_COLUMNS = {"observation": "observation_id", "note": "note_id", "fact_relationship": "fact_id_1"}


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
        key = CDM_TABLES[self.name].key_columns()
        self.db.insert(
            "results.written_row",
            "write_back/enter_in_ledger",
            run_id=run_id,
            stored_key=_digest(self.columns[column] for column in key),
            outgoing_key=_digest(key),
            outgoing_id=Name(ID_COLUMNS[self.name]),
            **self._ledger_terms(),
        )

    def remove_written(self) -> int:
        """Delete the rows that are still as they were written, and return their number."""
        counting = exp.select("count(*)").from_(self.table)
        before = self.db.scalar(counting)
        self.db.execute("write_back/remove_written", **self._ledger_terms())
        return before - self.db.scalar(counting)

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


def open_targets(db: Database, schema: str) -> dict[str, Target]:
    """The three tables in `schema`. They are created if missing, except in a site's own CDM."""
    missing = [name for name in WRITTEN_TABLES if name not in db.catalog(schema)]
    if missing and schema == db.cdm_schema:
        raise InputError(
            f"Schema {schema} has no {missing[0].upper()} table to write to. Leave out --write-schema."
        )
    if missing:
        create_schema(db, schema)
        for name in missing:
            db.execute(create_table(db.table_in(schema, name), CDM_TABLES[name].arrow_schema()))
        db.forget_catalog()
    return {name: Target(db, schema, name) for name in WRITTEN_TABLES}


@dataclass(frozen=True)
class Retraction:
    removed: int
    changed: int
    """Rows that someone has edited or deleted since they were written. Edited ones are left in place."""


def retract(db: Database) -> Retraction:
    """Remove the rows that Sequela wrote, wherever it wrote them."""
    written = removed = 0
    for entry in db.fetch("write_back/ledger_totals").to_pylist():
        written += entry["written"]
        if entry["table_name"] in db.catalog(entry["schema_name"]):
            removed += Target(db, entry["schema_name"], entry["table_name"]).remove_written()
    db.execute("write_back/clear_ledger")
    return Retraction(removed, max(written - removed, 0))
