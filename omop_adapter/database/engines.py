"""Everything that differs between DuckDB and PostgreSQL: connecting, functions and bulk transfer."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from pyarrow import csv
from sqlglot import exp

from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.ids import HEX_DIGITS, LOCAL_CONCEPT_BASE, LOCAL_CONCEPT_SPAN

MEMORY_VARIABLE = "SEQUELA_DUCKDB_MB"

PORTABLE_FUNCTIONS = {
    "days_between": "b - a",
    # The engines' own ROUND differ on halves; this is the same floating-point arithmetic on each.
    "rounded": "FLOOR(CAST(a AS DOUBLE PRECISION) * POWER(10, b) + 0.5) / POWER(10, b)",
    "percent_text": "CASE WHEN a > 0.99 THEN 'over 99' WHEN a < 0.01 AND a > 0 THEN 'under 1' "
    "ELSE CAST(CAST(rounded(100 * a, 0) AS INTEGER) AS TEXT) END || '%'",
    "decimal_text": "CAST(CAST(rounded(CASE WHEN a > 1e9 THEN 1e9 ELSE a END, 1) AS DECIMAL(18, 1)) AS TEXT)",
    "local_concept_id": f"{LOCAL_CONCEPT_BASE} + stable_id(a || '|' || b) % {LOCAL_CONCEPT_SPAN}",
}


class Engine(ABC):
    """One kind of database. Methods take the driver's own connection, inside a transaction."""

    dialect: ClassVar[str]
    temporary_schema: ClassVar[str]
    functions: ClassVar[dict[str, str]]

    def __init__(self, url: sa.URL) -> None:
        self.url = url

    def missing_file(self) -> Path | None:
        """The file that connecting would create, if any."""
        return None

    @abstractmethod
    def create(self, read_only: bool) -> sa.Engine: ...

    @abstractmethod
    def driver_errors(self) -> type[Exception]: ...

    @abstractmethod
    def explain(self, error: Exception) -> str:
        """The driver's message, without the row values that it may quote."""

    @abstractmethod
    def begin(self, driver: Any, lock: int | None) -> None:
        """Prepare a new transaction, and make it the only writer if given a lock."""

    def release(self, driver: Any) -> None:  # noqa: B027 (most engines need nothing)
        """Let the next writer in. The connection is about to close."""

    def catalog_name(self, driver: Any) -> str | None:
        """The catalog to name in front of a schema, where the engine needs one."""
        return None

    def memory_limited(self, driver: Any, megabytes: int) -> AbstractContextManager[None]:
        """Cap the memory of an engine that runs inside this process."""
        return nullcontext()

    def prepare_view(self, view: exp.Create) -> None:  # noqa: B027 (most engines need nothing)
        """Adjust a view's definition before it is stored."""

    @abstractmethod
    def fetch(self, driver: Any, sql: str) -> pa.Table: ...

    @abstractmethod
    def stream(self, driver: Any, sql: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """Yield the rows in batches. Other statements may run between batches."""

    @abstractmethod
    def append(self, driver: Any, table: str, columns: str, rows: pa.Table) -> None: ...

    @abstractmethod
    def analyze(self, driver: Any, table: str) -> None:
        """Tell the planner what a table now holds."""


class DuckDB(Engine):
    dialect = "duckdb"
    temporary_schema = "temp"
    functions: ClassVar = PORTABLE_FUNCTIONS | {
        "stable_id": f"CAST('0x' || SUBSTRING(MD5(a), 1, {HEX_DIGITS}) AS BIGINT)",
    }
    _spool_numbers = count()
    # Each thread needs buffers of its own, which cannot spill.
    _megabytes_per_thread = 250
    # Left alone, DuckDB keeps all that it touches until memory is 80% full. Beyond this it spills to disk.
    _megabytes = 2000

    def missing_file(self) -> Path | None:
        file = self.url.database
        return Path(file) if file and file != ":memory:" and not Path(file).exists() else None

    def create(self, read_only: bool) -> sa.Engine:
        # Hospitals block downloads, and no query here needs an extension that is not built in.
        config = {"autoinstall_known_extensions": False}
        arguments = {"read_only": read_only, "config": config}
        return sa.create_engine(self.url, poolclass=sa.NullPool, connect_args=arguments)

    def driver_errors(self) -> type[Exception]:
        import duckdb

        return duckdb.Error

    def explain(self, error: Exception) -> str:
        import duckdb

        message = str(error).split("\n\nLINE")[0]
        if "Could not set lock" in message:
            return "another process has the file open. Close it, or use PostgreSQL for several users."
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"DuckDB ran out of memory or of disk to spill to. Set {MEMORY_VARIABLE}=8000, or more."
        if isinstance(error, duckdb.DataError | duckdb.IntegrityError):
            return f"a value does not fit its column or key ({type(error).__name__})"
        return message

    def begin(self, driver: Any, lock: int | None) -> None:
        # The lock on the file already keeps other writers out.
        driver.execute("SET enable_progress_bar = false")
        self._limit_memory(driver, self._megabytes)

    def catalog_name(self, driver: Any) -> str | None:
        # The catalog is named after the file, so `cdm.person` alone is ambiguous in cdm.duckdb.
        return driver.execute("SELECT current_database()").fetchall()[0][0]

    @contextmanager
    def memory_limited(self, driver: Any, megabytes: int) -> Iterator[None]:
        outer = self._megabytes
        self._limit_memory(driver, megabytes)
        try:
            yield
        finally:
            # A failed transaction takes no statement, and its connection is about to close.
            with suppress(self.driver_errors()):
                self._limit_memory(driver, outer)

    def _limit_memory(self, driver: Any, megabytes: int) -> None:
        chosen = os.environ.get(MEMORY_VARIABLE, str(megabytes))
        if not chosen.isdecimal():
            raise InputError(f"{MEMORY_VARIABLE} must be a whole number of megabytes, not {chosen!r}.")
        self._megabytes = megabytes
        threads = min(os.cpu_count() or 1, max(int(chosen) // self._megabytes_per_thread, 2))
        driver.execute(f"SET threads = {threads}; SET memory_limit = '{chosen}MB'")

    def prepare_view(self, view: exp.Create) -> None:
        # A view finds its neighbours by their bare names. One that named its catalog would break as soon
        # as the file was renamed.
        home = view.find(exp.Table).db  # type: ignore[union-attr]
        for table in view.expression.find_all(exp.Table):
            table.set("catalog", None)
            if table.db == home:
                table.set("db", None)

    def fetch(self, driver: Any, sql: str) -> pa.Table:
        return _plain_types(driver.sql(sql).to_arrow_table())

    def stream(self, driver: Any, sql: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        # Any other statement would end an open result, so the rows wait in a table, which can spill to disk.
        spool = f"spool_{next(self._spool_numbers)}"
        [(total,)] = driver.execute(f"CREATE TEMP TABLE {spool} AS {sql}").fetchall()
        [(first,)] = driver.execute(f"SELECT min(rowid) FROM {spool}").fetchall()
        for start in range(first or 0, (first or 0) + total, batch_rows):
            page = f"SELECT * FROM {spool} WHERE rowid >= {start} AND rowid < {start + batch_rows}"
            yield from self.fetch(driver, page).combine_chunks().to_batches()
        driver.execute(f"DROP TABLE {spool}")

    def append(self, driver: Any, table: str, columns: str, rows: pa.Table) -> None:
        # DuckDB keeps what is registered alive until the commit; a spent generator holds nothing.
        batches = (batch for batch in rows.to_batches())
        driver.register("incoming_rows", pa.RecordBatchReader.from_batches(rows.schema, batches))
        driver.execute(f"INSERT INTO {table} ({columns}) SELECT * FROM incoming_rows")
        driver.unregister("incoming_rows")

    def analyze(self, driver: Any, table: str) -> None:
        """DuckDB keeps its statistics as it writes."""


class PostgreSQL(Engine):
    dialect = "postgres"
    temporary_schema = "pg_temp"
    functions: ClassVar = PORTABLE_FUNCTIONS | {
        "stable_id": f"CAST(CAST('x' || LEFT(MD5(a), {HEX_DIGITS}) AS BIT({4 * HEX_DIGITS})) AS BIGINT)",
    }
    # The defaults suit many small queries, not whole-table joins, and JIT costs more than it saves.
    _settings: ClassVar = {
        "work_mem": "256MB",
        "jit": "off",
        "DateStyle": "ISO",
        "TimeZone": "UTC",
        "standard_conforming_strings": "on",
    }
    _arrow_types: ClassVar = {
        16: pa.bool_(),
        20: pa.int64(),
        21: pa.int64(),
        23: pa.int64(),
        700: pa.float64(),
        701: pa.float64(),
        1082: pa.date32(),
        1114: pa.timestamp("us"),
        1700: pa.float64(),
    }
    _cursor_numbers = count()
    _copy_rows = 100_000

    def create(self, read_only: bool) -> sa.Engine:
        url = self.url.set(drivername="postgresql+psycopg")
        arguments = {"client_encoding": "utf8", "prepare_threshold": None}
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)
        # One snapshot for a whole command, even while a site's ETL or another run writes.
        return engine.execution_options(isolation_level="REPEATABLE READ")

    def driver_errors(self) -> type[Exception]:
        import psycopg

        return psycopg.Error

    def explain(self, error: Any) -> str:
        import psycopg

        if isinstance(error, psycopg.DataError):
            return f"a value does not fit its column or operation ({type(error).__name__})"
        return str(error.diag.message_primary or error).splitlines()[0]

    def begin(self, driver: Any, lock: int | None) -> None:
        driver.execute("; ".join(f"SET LOCAL {key} = '{value}'" for key, value in self._settings.items()))
        # Held until it is released, so that it covers all of a command's transactions.
        if lock is not None and not driver.execute("SELECT pg_try_advisory_lock(%s)", [lock]).fetchone()[0]:
            raise DatabaseError("Another Sequela command is writing these results. Wait for it to finish.")

    def release(self, driver: Any) -> None:
        # Closing would free the lock too, but only once the server has dropped the work tables.
        with suppress(self.driver_errors()):
            driver.rollback()
            driver.execute("SELECT pg_advisory_unlock_all()")

    def fetch(self, driver: Any, sql: str) -> pa.Table:
        described = driver.execute(f"SELECT * FROM ({sql}) AS described LIMIT 0").description
        schema = self._schema(described)
        text = io.BytesIO()
        with driver.cursor().copy(f"COPY ({sql}) TO STDOUT (FORMAT csv, HEADER)") as copy:
            text.writelines(copy)
        return csv.read_csv(
            pa.py_buffer(text.getbuffer()),
            csv.ReadOptions(block_size=1 << 26),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=schema,
                null_values=[""],
                true_values=["t"],
                false_values=["f"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )

    def stream(self, driver: Any, sql: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        from psycopg.types.numeric import FloatLoader

        with driver.cursor(f"batches_{next(self._cursor_numbers)}") as cursor:
            cursor.adapters.register_loader("numeric", FloatLoader)
            schema = self._schema(cursor.execute(sql).description)
            while rows := cursor.fetchmany(batch_rows):
                yield pa.record_batch(list(zip(*rows, strict=True)), schema=schema)

    def _schema(self, description: Any) -> pa.Schema:
        return pa.schema(
            (each.name, self._arrow_types.get(each.type_code, pa.string())) for each in description
        )

    def append(self, driver: Any, table: str, columns: str, rows: pa.Table) -> None:
        with driver.cursor().copy(f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)") as copy:
            for batch in rows.to_batches(self._copy_rows):
                sink = pa.BufferOutputStream()
                csv.write_csv(batch, sink, csv.WriteOptions(include_header=False))
                # PostgreSQL's text cannot hold NUL; a space keeps offsets as they were.
                copy.write(sink.getvalue().to_pybytes().replace(b"\0", b" "))

    def analyze(self, driver: Any, table: str) -> None:
        driver.execute(f"ANALYZE {table}")


def _plain_types(rows: pa.Table) -> pa.Table:
    """Give integers one width and decimals as floats, as PostgreSQL's results have them."""

    def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_integer(column.type):
            return pc.cast(column, pa.int64())
        return pc.cast(column, pa.float64()) if pa.types.is_decimal(column.type) else column

    return pa.table([plain(column) for column in rows.columns], names=rows.column_names)


def engine_for(target: str | Path) -> Engine:
    """The engine behind a DuckDB file name or a database URL."""
    if "://" not in str(target):
        return DuckDB(sa.URL.create("duckdb", database=str(Path(target).expanduser())))
    try:
        url = sa.make_url(str(target))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("The database URL is not like postgresql://user:password@host/database.") from None
    engines: dict[str, type[DuckDB | PostgreSQL]] = {
        "duckdb": DuckDB,
        "postgresql": PostgreSQL,
        "postgres": PostgreSQL,
    }
    if url.get_backend_name() not in engines:
        raise InputError(
            f"{url.get_backend_name()} is not supported. Give a DuckDB file or a postgresql:// URL."
        )
    return engines[url.get_backend_name()](url)
