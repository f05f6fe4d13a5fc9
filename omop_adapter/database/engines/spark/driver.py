"""A connection to Spark that takes the statements and transactions of any other database."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp

from omop_adapter.database.engines.base import plain_types
from omop_adapter.database.engines.spark import changes
from omop_adapter.database.engines.spark.address import Address
from omop_adapter.database.engines.spark.dialect import DIALECT
from omop_adapter.database.engines.spark.segments import ARROW_TYPES
from omop_adapter.database.engines.spark.sessions import plain_errors
from omop_adapter.database.engines.spark.views import show_results
from omop_adapter.database.engines.spark.workspace import Workspace

_ROW_COUNT = exp.Count(this=exp.Star(), big_int=True)


class Driver:
    @plain_errors()
    def __init__(self, address: Address, results_schema: str) -> None:
        self._space = Workspace(address, results_schema)
        self._spool_numbers = count()

    @plain_errors()
    def lock(self) -> None:
        home = self._space.schemas[self._space.results_schema]
        if not home.exists():
            home.create()
        self._space.results.lock()

    def unlock(self) -> None:
        results, self._space.snapshot = self._space.results, None
        results.unlock()

    @plain_errors()
    def commit(self) -> None:
        if results := self._space.snapshot:
            results.commit()
            if results.is_locked:
                show_results(self._space)
            else:
                self._space.snapshot = None

    def rollback(self) -> None:
        """What was written is in no commit, and goes with the next writer's sweep."""
        if self._space.snapshot and self._space.snapshot.is_locked:
            self._space.snapshot.refresh()
        else:
            self._space.snapshot = None

    @plain_errors()
    def close(self) -> None:
        self._space.close()

    @plain_errors()
    def execute(self, sql: str) -> None:
        changes.apply(self._space, _parse(sql))

    @plain_errors()
    def fetch(self, sql: str) -> pa.Table:
        query = _parse(sql)
        rows = self._without_job(query)
        return plain_types(self._space.frame(query).toArrow() if rows is None else rows)

    def stream(self, sql: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """The rows wait in a work table, so that Spark's driver never holds them."""
        spool, work = f"spool_{next(self._spool_numbers)}", self._space.work
        with plain_errors():
            changes.save(self._space, work, spool, self._space.frame(_parse(sql)))
        for batch in work.batches(spool, batch_rows):
            yield from plain_types(pa.table(batch)).to_batches()
        changes.drop_work_table(self._space, spool)

    def append(self, table: str, rows: pa.Table) -> None:
        target = exp.to_table(table, dialect=DIALECT)
        changes.writable(self._space, target).append(target.name, rows)

    @plain_errors()
    def map_batches(
        self, table: str, function: Callable[[pa.RecordBatch], pa.Table], columns: pa.Schema, sql: str
    ) -> None:
        from pyspark.sql.pandas.types import from_arrow_schema

        def each(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                yield from function(batch).cast(columns).to_batches()

        schema = from_arrow_schema(columns, prefer_timestamp_ntz=True)
        rows = self._space.frame(_parse(sql)).mapInArrow(each, schema)
        changes.save(self._space, self._space.work, exp.to_table(table, dialect=DIALECT).name, rows)

    @plain_errors()
    def columns(self, schema: str) -> pa.Table:
        found = self._space.columns(schema)
        return pa.Table.from_pylist(
            [{"table_name": table, "column_name": name} for table, names in found.items() for name in names]
        )

    @plain_errors()
    def tables(self, schema: str) -> pa.Table:
        return pa.table({"table_name": [name.lower() for name in self._space.schemas[schema].tables()]})

    @plain_errors()
    def schema_exists(self, schema: str) -> pa.Table:
        return pa.table({"found": [self._space.schemas[schema].exists()]})

    @plain_errors()
    def schemas_with_person(self) -> pa.Table:
        schemas = self._space.schemas
        return pa.table(
            {"table_schema": [name for name in schemas.names() if "person" in schemas[name].tables()]}
        )

    def _without_job(self, query: Any) -> pa.Table | None:
        """The count or the whole of one of our tables, which its files give sooner than Spark would."""
        if {key for key, value in query.args.items() if value} != {"expressions", "from_"}:
            return None
        table = query.args["from_"].this
        shelf = self._space.shelf_of(table) if isinstance(table, exp.Table) else None
        if shelf is None or table.name not in shelf.tables:
            return None
        stored = shelf.tables[table.name]
        if query.expressions == [_ROW_COUNT]:
            return pa.table({"count": [stored.rows]})
        is_plain = all(kind in ARROW_TYPES for kind in stored.columns.values())
        return shelf.read(table.name) if is_plain and query.expressions == [exp.Star()] else None


def _parse(sql: str) -> Any:
    return sqlglot.parse_one(sql, DIALECT)
