"""The one place where statements are run."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlglot import exp

from omop_adapter.database import definitions, queries
from omop_adapter.database.engines import engine_for
from omop_adapter.database.queries import Query
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.ids import stable_id
from omop_adapter.schema.cdm import CDM_TABLES, VOCABULARY_TABLES

log = logging.getLogger("sequela.sql")

# Lower-case table name -> its real name, and its columns' real names by lower-case name.
Catalog = dict[str, tuple[str, dict[str, str]]]


class Database:
    """A CDM and its results. Queries name tables as `cdm.x`, `results.x` or, for temporary ones, `work.x`."""

    def __init__(
        self,
        target: str | Path,
        cdm_schema: str = "cdm",
        results_schema: str = "results",
        vocabulary_schema: str | None = None,
    ) -> None:
        self.engine = engine_for(target)
        self.cdm_schema = cdm_schema
        self.results_schema = results_schema
        self.vocabulary_schema = vocabulary_schema or cdm_schema
        self.owns_cdm = False
        self._connection: sa.Connection | None = None
        self._catalogs: dict[str, Catalog] = {}
        self._lock: int | None = None
        self._has_committed = False
        self._file_catalog: str | None = None

    def __str__(self) -> str:
        url = self.engine.url
        return str(url.database) if self.dialect == "duckdb" else url.set(query={}).render_as_string()

    @property
    def dialect(self) -> str:
        return self.engine.dialect

    @contextmanager
    def transaction(self, read_only: bool = False, create: bool = True) -> Iterator[None]:
        """Connect for the block, and commit at its end. Between blocks a DuckDB file is free for others.

        A missing file is made only with `create`, and is removed again if nothing is committed.
        """
        new_file = self.engine.missing_file()
        if new_file and (read_only or not create):
            raise InputError(f"There is no database at {self}. Load some files first, or give another --db.")
        self._lock = None if read_only else stable_id(self.results_schema)
        self._has_committed = False
        try:
            with self._explained(f"use {self}"), self.engine.create(read_only).connect() as self._connection:
                driver = self.driver
                try:
                    self._begin()
                    yield
                    self._connection.commit()
                    self._has_committed = True
                finally:
                    self.engine.release(driver)
        finally:
            self._connection = self._file_catalog = None
            if new_file and not self._has_committed:
                new_file.unlink(missing_ok=True)

    def commit(self) -> None:
        """Keep the work so far and go on in a new transaction. Work tables and the writer's lock stay."""
        assert self._connection is not None
        self._connection.commit()
        self._has_committed = True
        self._begin()

    def _begin(self) -> None:
        assert self._connection is not None
        self._connection.begin()
        self._catalogs.clear()
        self.engine.begin(self.driver, self._lock)
        self._file_catalog = self.engine.catalog_name(self.driver)

    @property
    def driver(self) -> Any:
        """The driver's own connection, for an engine's bulk routes."""
        assert self._connection is not None, "queries need an open transaction"
        return self._connection.connection.driver_connection

    def memory_limited(self, megabytes: int) -> AbstractContextManager[None]:
        """Within the block, an engine in this process spills to disk rather than use more."""
        return self.engine.memory_limited(self.driver, megabytes)

    def execute(self, query: Query, /, **parameters: Any) -> None:
        """Run each statement of a query."""
        for tree in queries.statements(query, parameters):
            self._run(query, tree)

    def fetch(self, query: Query, /, **parameters: Any) -> pa.Table:
        """The query's rows. Integers come as int64; sums come as floats unless cast to BIGINT."""
        with self._explained(query):
            return self.engine.fetch(self.driver, self.sql(query, **parameters))

    def stream(
        self, query: Query, /, batch_rows: int = 100_000, **parameters: Any
    ) -> Iterator[pa.RecordBatch]:
        """The query's rows in batches. Other queries may run between batches."""
        with self._explained(query):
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
        (rows,) = queries.statements(query, parameters)
        self.drop(table)
        self._run(query, definitions.create(exp.table_(_logical(table).name), rows, temporary=True))
        self.analyze(table)

    def insert(self, table: str, query: Query, /, **parameters: Any) -> None:
        """Add a query's rows to a table, matching columns by name."""
        (rows,) = queries.statements(query, parameters)
        self._run(query, exp.insert(rows, _logical(table), columns=rows.named_selects, copy=False))
        self.analyze(table)

    def upload(self, table: str, rows: pa.Table | pa.RecordBatch) -> None:
        """Make or replace a work table from Arrow."""
        self.drop(table)
        self.execute(definitions.create_table(exp.table_(_logical(table).name), rows.schema, temporary=True))
        self.append(table, rows)
        self.analyze(table)

    def append(self, table: str, rows: pa.Table | pa.RecordBatch) -> None:
        """Add Arrow rows to a table in bulk, matching columns by name. After many, call `analyze`."""
        if not rows.num_rows:
            return
        columns = ", ".join(self._render(exp.to_identifier(name)) for name in rows.schema.names)
        with self._explained(f"add rows to {table}"):
            self.engine.append(self.driver, self.physical_name(table), columns, pa.table(rows))

    def analyze(self, table: str) -> None:
        """Tell the planner what a table now holds."""
        self.engine.analyze(self.driver, self.physical_name(table))

    def drop(self, table: str) -> None:
        with self._explained(f"drop {table}"):
            self.driver.execute(f"DROP TABLE IF EXISTS {self.physical_name(table)}")

    def sql(self, query: Query, /, **parameters: Any) -> str:
        """A one-statement query as this engine will get it."""
        (tree,) = queries.statements(query, parameters)
        return self._translate(tree)

    def physical_name(self, table: str) -> str:
        logical = _logical(table)
        return self._render(self._resolve(logical.db, logical.name, is_read=False))

    def catalog(self, schema: str) -> Catalog:
        """The tables and views that a real schema held when this transaction first asked."""
        if schema not in self._catalogs:
            found: Catalog = {}
            for row in self.fetch("catalog/columns", schema=schema).to_pylist():
                _, columns = found.setdefault(row["table_name"].lower(), (row["table_name"], {}))
                columns[row["column_name"].lower()] = row["column_name"]
            self._catalogs[schema] = found
        return self._catalogs[schema]

    def forget_catalog(self) -> None:
        self._catalogs.clear()

    def table_in(self, schema: str, table: str) -> exp.Table:
        return exp.table_(table, db=schema, catalog=self._file_catalog, quoted=True)

    def read_as_declared(self, schema: str, table: str) -> exp.Subquery:
        """A CDM table of any real schema, with the columns of CDM 5.4. A missing one reads as empty."""
        real_name, columns = self.catalog(schema).get(table, (table, {}))
        source = self.table_in(schema, real_name) if columns else None
        return definitions.as_declared(source, columns, CDM_TABLES[table].arrow_schema())

    def _resolve(self, schema: str, table: str, is_read: bool) -> Any:
        if schema == "work":
            return exp.table_(table, db=self.engine.temporary_schema)
        if schema == "results":
            return self.table_in(self.results_schema, table)
        home = self.vocabulary_schema if table in VOCABULARY_TABLES else self.cdm_schema
        if self.owns_cdm and home == self.cdm_schema:
            return self.table_in(home, table)
        return self.read_as_declared(home, table) if is_read else self.table_in(home, table)

    def _translate(self, tree: Any) -> str:
        tree = queries.expand_functions(tree, self.engine.functions, self.dialect)
        tree = queries.resolve_tables(tree, self._resolve)
        if isinstance(tree, exp.Create) and tree.kind == "VIEW":
            self.engine.prepare_view(tree)
        sql = self._render(tree)
        log.debug("%s", sql)
        return sql

    def _render(self, tree: Any) -> str:
        return tree.sql(self.dialect, identify=True, comments=False, copy=False)

    def _run(self, query: Query, tree: Any) -> None:
        with self._explained(query):
            self.driver.execute(self._translate(tree))

    @contextmanager
    def _explained(self, doing: Query) -> Iterator[None]:
        try:
            yield
        except (self.engine.driver_errors(), sa.exc.DBAPIError) as error:
            what = (
                "run a statement" if not isinstance(doing, str) else doing if " " in doing else f"run {doing}"
            )
            cause = self.engine.explain(getattr(error, "orig", error))
            raise DatabaseError(f"Could not {what}: {cause}") from None


def _logical(table: str) -> exp.Table:
    schema, name = table.split(".")
    return exp.table_(name, db=schema)
