"""The one place where statements are run."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pyarrow as pa
from cachetools import LRUCache
from sqlglot import exp

from omop_adapter.database import definitions, queries
from omop_adapter.database.engines import engine_for
from omop_adapter.database.engines.base import BatchFunction
from omop_adapter.database.queries import Query
from omop_adapter.database.session import Session
from omop_adapter.errors import DatabaseError
from omop_adapter.ids import stable_id

log = logging.getLogger("sequela.sql")

# Lower-case table name -> its real name, and its columns' real names by lower-case name.
Catalog = dict[str, tuple[str, dict[str, str]]]
# Makes a statement about a table of a query's rows.
Wrap = Callable[[Any, str], Any]

_TRANSLATIONS_KEPT = 1024


class Database(Session):
    """A CDM and its results. Queries name tables as `cdm.x`, `results.x` or, for temporary ones, `work.x`."""

    def __init__(
        self,
        target: str | Path,
        cdm_schema: str = "cdm",
        results_schema: str = "results",
        vocabulary_schema: str | None = None,
    ) -> None:
        super().__init__(engine_for(target, results_schema), results_schema)
        self._target = target
        self.cdm_schema = cdm_schema
        self.vocabulary_schema = vocabulary_schema or cdm_schema
        self.owns_cdm = False
        # A writer of a few rows at a time leaves the statistics of stored tables to the engine.
        self.writes_little = False
        self._catalogs: dict[str, Catalog] = {}
        self._translations: LRUCache[Hashable, list[str]] = LRUCache(_TRANSLATIONS_KEPT)

    def twin(self) -> Database:
        """The same CDM and results, for one of a server's threads."""
        other = Database(self._target, self.cdm_schema, self.results_schema, self.vocabulary_schema)
        other.owns_cdm, other._is_command = self.owns_cdm, False
        return other

    @property
    def dialect(self) -> str:
        return self.engine.dialect

    def memory_limited(self, megabytes: int) -> AbstractContextManager[None]:
        """Within the block, an engine in this process spills to disk rather than use more."""
        return self.engine.memory_limited(self.driver, megabytes)

    def execute(self, query: Query, /, **parameters: Any) -> None:
        """Run each statement of a query."""
        self._run(query, self._translated(query, parameters))

    def fetch(self, query: Query, /, **parameters: Any) -> pa.Table:
        """The query's rows. Integers come as int64; sums come as floats unless cast to BIGINT."""
        with self._explained(_running(query)):
            rows = self.engine.answer(self.driver, query, parameters) if isinstance(query, str) else None
            return self.engine.fetch(self.driver, self.sql(query, **parameters)) if rows is None else rows

    def stream(
        self, query: Query, /, batch_rows: int = 100_000, **parameters: Any
    ) -> Iterator[pa.RecordBatch]:
        """The query's rows in batches. Other queries may run between batches."""
        with self._explained(_running(query)):
            yield from self.engine.stream(self.driver, self.sql(query, **parameters), batch_rows)

    def scalar(self, query: Query, /, **parameters: Any) -> Any:
        """The first value of the first row, or None."""
        rows = self.fetch(query, **parameters)
        return rows.column(0)[0].as_py() if rows.num_rows else None

    def read(self, table: str) -> pa.Table:
        return self.fetch(exp.select("*").from_(_logical(table)))

    def count(self, table: str) -> int:
        return self.scalar(exp.select("count(*)").from_(_logical(table)))

    def materialize(self, table: str, query: Query, /, **parameters: Any) -> None:
        """Make or replace a work table from a query."""
        self.drop(table)
        self._run(query, self._translated(query, parameters, _as_work_table, table))
        self.analyze(table)

    def map_batches(
        self, table: str, function: BatchFunction, columns: pa.Schema, query: Query, /, **parameters: Any
    ) -> None:
        """Make or replace a work table by running a function on a distributed engine's executors."""
        self.drop(table)
        with self._explained(_running(query)):
            sql = self.sql(query, **parameters)
            self.engine.map_batches(self.driver, self.physical_name(table), function, columns, sql)

    def insert(self, table: str, query: Query, /, **parameters: Any) -> None:
        """Add a query's rows to a table, matching columns by name."""
        self._run(query, self._translated(query, parameters, _as_insert, table))
        self.analyze(table)

    def upload(self, table: str, rows: pa.Table | pa.RecordBatch) -> None:
        """Make or replace a work table from Arrow."""
        self.drop(table)
        self.execute(definitions.create_table(exp.table_(_logical(table).name), rows.schema, temporary=True))
        self.append(table, rows)
        self.analyze(table)

    def append(self, table: str, rows: pa.Table | pa.RecordBatch) -> None:
        """Add Arrow rows to a table in bulk, matching columns by name.

        A run's results are analyzed at once. Other tables are filled in many batches: then call `analyze`.
        """
        if not rows.num_rows:
            return
        columns = ", ".join(self.engine.render(exp.to_identifier(name)) for name in rows.schema.names)
        with self._explained(f"add rows to {table}"):
            self.engine.append(self.driver, self.physical_name(table), columns, pa.table(rows))
        if table.startswith("results.all_"):
            self.analyze(table)

    def add_rows(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add a few rows. Unlike making Arrow of them, this does not import pandas."""
        if rows:
            columns = list(dict.fromkeys(column for row in rows for column in row))
            values = [tuple(queries.literal(row.get(column)) for column in columns) for row in rows]
            self.execute(exp.insert(exp.values(values), _logical(table), columns=columns))

    def commit_rows(self, table: str, rows: list[dict[str, Any]]) -> None:
        """Add a few rows and commit, in one statement. Use it inside `connected`, between transactions."""
        try:
            with self._explained(f"add rows to {table}"):
                if self._connection is None:
                    self._connect(read_only=False)
                self.engine.commit_rows(self.driver, self.physical_name(table), rows)
        except DatabaseError:
            self._disconnect()
            raise

    def analyze(self, table: str) -> None:
        """Tell the planner what a table now holds."""
        if table.startswith("work.") or not self.writes_little:
            with self._explained(f"analyze {table}"):
                self.engine.analyze(self.driver, self.physical_name(table))

    def index(self, table: str, columns: Sequence[str]) -> None:
        """Make finding a few rows by these columns quick."""
        name = self.engine.render(exp.to_identifier(f"sequela_{stable_id(' '.join([table, *columns])):x}"))
        quoted = [self.engine.render(exp.to_identifier(column)) for column in columns]
        with self._explained(f"index {table}"):
            self.engine.index(self.driver, self.physical_name(table), name, quoted)

    def create_schema(self, schema: str) -> None:
        """Make a real schema, unless it is there."""
        # IF NOT EXISTS would not do: PostgreSQL then still wants the right to create schemas.
        if self.scalar("catalog/schema_exists", schema=schema):
            return
        place = self.table_in(schema, schema)
        place.set("this", None)
        try:
            self.execute(exp.Create(this=place, kind="SCHEMA"))
        except DatabaseError as error:
            raise DatabaseError(
                f"{error}. Schema {schema} does not exist: have it created, or name one you may write to."
            ) from None

    def drop(self, table: str) -> None:
        with self._explained(f"drop {table}"):
            self.driver.execute(f"DROP TABLE IF EXISTS {self.physical_name(table)}")

    def sql(self, query: Query, /, **parameters: Any) -> str:
        """A one-statement query as this engine will get it."""
        (statement,) = self._translated(query, parameters)
        return statement

    def physical_name(self, table: str) -> str:
        logical = _logical(table)
        return self.engine.render(self._resolve(logical.db, logical.name, is_read=False))

    def catalog(self, schema: str) -> Catalog:
        """The tables and views that a real schema held when this connection first asked."""
        if schema not in self._catalogs:
            found: Catalog = {}
            for row in self.fetch("catalog/columns", schema=schema).to_pylist():
                _, columns = found.setdefault(row["table_name"].lower(), (row["table_name"], {}))
                columns[row["column_name"].lower()] = row["column_name"]
            self._catalogs[schema] = found
        return self._catalogs[schema]

    def forget_catalog(self) -> None:
        self._catalogs.clear()
        self._translations.clear()

    def table_in(self, schema: str, table: str) -> exp.Table:
        return exp.table_(table, db=schema, catalog=self._file_catalog, quoted=True)

    def read_as_declared(self, schema: str, table: str, like: str | None = None) -> exp.Subquery:
        """A table of any real schema, with the columns that CDM 5.4 gives its name, or `like`.

        A missing one reads as empty.
        """
        from omop_adapter.schema.cdm import CDM_TABLES, RENAMED_COLUMNS

        real_name, columns = self.catalog(schema).get(table, (table, {}))
        source = self.table_in(schema, real_name) if columns else None
        renamed = {new: columns[old] for old, new in RENAMED_COLUMNS.items() if old in columns}
        return definitions.as_declared(source, renamed | columns, CDM_TABLES[like or table].arrow_schema())

    def _resolve(self, schema: str, table: str, is_read: bool) -> Any:
        if schema == "work":
            return exp.table_(table, db=self.engine.temporary_schema)
        if schema == "results":
            return self.table_in(self.results_schema, table)
        return self._resolve_in_cdm(table, is_read)

    def _resolve_in_cdm(self, table: str, is_read: bool) -> Any:
        from omop_adapter.schema.cdm import VOCABULARY_TABLES

        home = self.vocabulary_schema if table in VOCABULARY_TABLES else self.cdm_schema
        if self.owns_cdm and home == self.cdm_schema:
            return self.table_in(home, table)
        return self.read_as_declared(home, table) if is_read else self.table_in(home, table)

    def _translated(
        self, query: Query, parameters: Mapping[str, Any], wrap: Wrap | None = None, table: str = ""
    ) -> list[str]:
        """The query's statements as the engine gets them. A server repeats itself, so it remembers them."""
        key = (queries.identity(query, parameters), wrap, table) if self._stays_connected else None
        found = self._translations.get(key)
        if found is None:
            trees = queries.statements(query, parameters)
            found = [self._translate(wrap(tree, table) if wrap else tree) for tree in trees]
            if key:
                self._translations[key] = found
        if log.isEnabledFor(logging.DEBUG):
            for statement in found:
                log.debug("%s", queries.without_values(statement, self.dialect))
        return found

    def _translate(self, tree: Any) -> str:
        tree = queries.expand_functions(tree, self.engine.functions, self.dialect)
        tree = queries.resolve_tables(tree, self._resolve)
        if isinstance(tree, exp.Create) and tree.kind == "VIEW":
            self.engine.prepare_view(tree)
        return self.engine.render(tree)

    def _run(self, query: Query, statements: Sequence[str]) -> None:
        with self._explained(_running(query)):
            for statement in statements:
                self.driver.execute(statement)


def _running(query: Query) -> str:
    return f"run {query}" if isinstance(query, str) else "run a statement"


def _logical(table: str) -> exp.Table:
    schema, name = table.split(".")
    return exp.table_(name, db=schema)


def _as_work_table(rows: Any, table: str) -> exp.Create:
    return definitions.create(exp.table_(_logical(table).name), rows, temporary=True)


def _as_insert(rows: Any, table: str) -> exp.Insert:
    return exp.insert(rows, _logical(table), columns=rows.named_selects, copy=False)
