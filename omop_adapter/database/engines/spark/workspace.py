"""Lets a query name any table: a site's, a result, or a work table."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlglot
from sqlglot import exp

from omop_adapter.database.engines.spark.address import Address
from omop_adapter.database.engines.spark.commits import SESSIONS, WORK, Results
from omop_adapter.database.engines.spark.dialect import DIALECT, WORK_SCHEMA, render
from omop_adapter.database.engines.spark.lease import Lease
from omop_adapter.database.engines.spark.schemas import OWN_FOLDER, Schemas, quoted
from omop_adapter.database.engines.spark.segments import SEGMENT_COLUMN, Shelf, Table, new_number
from omop_adapter.database.engines.spark.sessions import Session, SparkError, plain_errors
from omop_adapter.errors import InputError
from omop_adapter.ids import stable_id
from omop_adapter.schema.cdm import CDM_TABLES


@dataclass(frozen=True)
class _Binding:
    """A temporary view of a table."""

    view: str
    version: Hashable
    columns: list[str]
    size: float


class Workspace:
    """Every table is read from files, so no query's plan reaches back into an earlier query's."""

    def __init__(self, address: Address, results_schema: str) -> None:
        self.session = Session(address)
        self.spark = self.session.spark
        self.schemas = Schemas(self.spark, address.lake)
        self.results_schema = results_schema
        self.snapshot: Results | None = None
        self._small_bytes = address.small_bytes
        self._bindings: dict[tuple[str, str], _Binding] = {}
        self._work_lease: Lease | None = None

    @property
    def results(self) -> Results:
        """As they were when this transaction first asked."""
        self.snapshot = self.snapshot or Results(self.schemas[self.results_schema].location() / OWN_FOLDER)
        return self.snapshot

    @cached_property
    def work(self) -> Shelf:
        leases, shelves = self.results.folder / SESSIONS, self.results.folder / WORK
        self._work_lease = Lease(leases)
        for abandoned in set(shelves.names()) - set(self._work_lease.others()):
            (shelves / abandoned).remove_folder()
        return Shelf(shelves / self._work_lease.name, {})

    def close(self) -> None:
        if self._work_lease:
            self.work.folder.remove_folder()
            self._work_lease.release()
        self.session.close()

    def shelf_of(self, table: exp.Table) -> Shelf | None:
        """Where the table is kept, if it is one of ours."""
        if table.db == WORK_SCHEMA:
            return self.work
        is_ours = table.db == self.results_schema and table.name in self.results.state.tables
        return self.results.shelf if is_ours else None

    def columns(self, schema: str) -> dict[str, list[str]]:
        """The columns of each table and view."""
        found: dict[str, list[str]] = {}
        if schema == self.results_schema:
            state = self.results.state
            found = {name: list(table.columns) for name, table in state.tables.items()}
            found |= {name: view.columns for name, view in state.views.items()}
        for name in set(self.schemas[schema].tables()) - found.keys():
            if name.lower() in CDM_TABLES:
                found[name] = self._bind(exp.table_(name, db=schema)).columns
            else:
                # A site's other tables may be broken or closed to us, and do no harm.
                with suppress(SparkError, InputError), plain_errors():
                    found[name] = self.schemas[schema].open(name).columns
        return found

    def frame(self, query: Any) -> Any:
        """A query as a DataFrame, to be run before the next is made. The tree is used up."""
        read = [(table, self._bind(table)) for table in self._expand_views(query)]
        is_small = sum(binding.size for _, binding in read) < self._small_bytes
        self.session.run_as_one_task(is_small)
        for table, binding in read:
            columns = [*binding.columns, *([SEGMENT_COLUMN] if table.meta.get(SEGMENT_COLUMN) else [])]
            # A single partition satisfies every join and grouping, so nothing is shuffled.
            hint = "/*+ COALESCE(1) */ " if is_small else ""
            replace_table(table, f"SELECT {hint}{', '.join(map(quoted, columns))} FROM {binding.view}")
        return self.spark.sql(render(query))

    def write(self, shelf: Shelf, table: str, frame: Any) -> None:
        """Add a DataFrame's rows to a table."""
        number = new_number()
        frame.write.parquet(shelf.place(table, number).uri)
        if not shelf.place(table, number).exists():
            raise SparkError(f"Spark and this process do not see the same {shelf.folder.uri}.")
        shelf.tables[table] = shelf.tables[table].adding(shelf.measure(table, number))

    def _expand_views(self, query: Any) -> list[exp.Table]:
        """Put our views' queries in their place, and return the tables that are read."""
        tables = []
        for table in [each for each in query.find_all(exp.Table) if each.db]:
            if table.db == self.results_schema and table.name in self.results.state.views:
                rows = sqlglot.parse_one(self.results.state.views[table.name].sql, DIALECT)
                replace_table(table, rows)
                tables += self._expand_views(rows)
            else:
                tables.append(table)
        return tables

    def _bind(self, table: exp.Table) -> _Binding:
        key = (table.db, table.name)
        shelf = self.shelf_of(table)
        if shelf and table.name not in shelf.tables:
            raise SparkError(f"there is no work table {table.name}")
        stored = shelf.tables[table.name] if shelf else None
        version = stored and (tuple(stored.columns.items()), stored.segments)
        if key not in self._bindings or self._bindings[key].version != version:
            if shelf and stored:
                frame = self._open(shelf, table.name, stored)
                columns, size = list(stored.columns), float(stored.size)
            else:
                frame, size = self._open_site_table(*key)
                columns = frame.columns
            view = f"sequela_{stable_id(repr(key)):x}"
            frame.createOrReplaceTempView(view)
            self._bindings[key] = _Binding(view, version, columns, size)
        return self._bindings[key]

    def _open_site_table(self, schema: str, table: str) -> tuple[Any, float]:
        home = self.schemas[schema]
        if table.lower() not in map(str.lower, home.tables()):
            raise SparkError(f"there is no table {table} in schema {schema}")
        return home.open(table.lower()), home.size(table.lower())

    def _open(self, shelf: Shelf, name: str, table: Table) -> Any:
        columns = table.columns | {SEGMENT_COLUMN: "bigint"}
        if not table.segments:
            # The planner drops whatever depends on an empty relation.
            nulls = ", ".join(f"CAST(NULL AS {kind}) AS {quoted(each)}" for each, kind in columns.items())
            return self.spark.sql(f"SELECT {nulls} WHERE FALSE")
        reader = self.spark.read.schema(", ".join(f"{quoted(each)} {kind}" for each, kind in columns.items()))
        places = [shelf.place(name, segment.number).uri for segment in table.segments]
        return reader.option("basePath", (shelf.folder / name).uri).parquet(*places)


def replace_table(table: exp.Table, rows: str | exp.Expr) -> None:
    """Read a query, given as a tree or as Spark's SQL, under the table's name."""
    table.replace(
        exp.Subquery(
            this=exp.Var(this=rows) if isinstance(rows, str) else rows,
            alias=exp.TableAlias(this=exp.to_identifier(table.alias_or_name)),
            joins=table.args.get("joins"),
        )
    )
