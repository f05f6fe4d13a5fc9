"""Spark as one of Sequela's engines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect

from omop_adapter.database.engines.base import BatchFunction, Engine
from omop_adapter.database.engines.spark.address import Address
from omop_adapter.database.engines.spark.dialect import DIALECT, FUNCTIONS, WORK_SCHEMA, render, rewrite
from omop_adapter.database.engines.spark.driver import Driver
from omop_adapter.database.engines.spark.sessions import SparkError, require_pyspark

# Spark has no information schema for these queries to read.
_CATALOG_QUERIES: dict[str, Callable[..., pa.Table]] = {
    "catalog/columns": Driver.columns,
    "catalog/tables": Driver.tables,
    "catalog/schema_exists": Driver.schema_exists,
    "catalog/schemas_with_person": Driver.schemas_with_person,
}


class _Dialect(DefaultDialect):
    """SQLAlchemy only opens, commits and closes a `Driver`, which needs nothing special."""

    name = DIALECT
    Error = SparkError

    def __init__(self) -> None:
        super().__init__()
        self.dbapi = self  # type: ignore[assignment]


class Spark(Engine):
    dialect = DIALECT
    temporary_schema = WORK_SCHEMA
    functions = FUNCTIONS
    is_distributed = True

    def __init__(self, target: str, results_schema: str) -> None:
        super().__init__(sa.URL.create("spark"))
        self._address = Address.parse(target)
        self._results_schema = results_schema

    def __str__(self) -> str:
        return str(self._address)

    def create(self, read_only: bool) -> sa.Engine:
        require_pyspark()
        alchemy_dialect = _Dialect()
        return sa.Engine(sa.NullPool(self._connect, dialect=alchemy_dialect), alchemy_dialect, self.url)

    def _connect(self) -> Any:
        return Driver(self._address, self._results_schema)

    def driver_errors(self) -> type[Exception]:
        return SparkError

    def explain(self, error: Exception) -> str:
        return str(error)

    def prepare(self, driver: Driver) -> None:
        """A session has its settings from the start."""

    def ping(self, connection: sa.Connection) -> None:
        """A transaction lives in files, so there is no server to have lost it."""

    @contextmanager
    def turn_to_write(self, driver: Driver, key: int, is_command: bool) -> Iterator[None]:
        driver.lock()
        try:
            yield
        finally:
            driver.unlock()

    def render(self, tree: Any) -> str:
        return render(rewrite(tree))

    def answer(self, driver: Driver, query: str, parameters: Mapping[str, Any]) -> pa.Table | None:
        return _CATALOG_QUERIES[query](driver, **parameters) if query in _CATALOG_QUERIES else None

    def fetch(self, driver: Driver, sql: str) -> pa.Table:
        return driver.fetch(sql)

    def stream(self, driver: Driver, sql: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        return driver.stream(sql, batch_rows)

    def append(self, driver: Driver, table: str, columns: str, rows: pa.Table) -> None:
        driver.append(table, rows)

    def map_batches(
        self, driver: Driver, table: str, function: BatchFunction, columns: pa.Schema, sql: str
    ) -> None:
        driver.map_batches(table, function, columns, sql)

    def analyze(self, driver: Driver, table: str) -> None:
        """Spark plans by the size of a table's files."""
