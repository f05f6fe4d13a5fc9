"""PostgreSQL: a server that others may be using."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, ClassVar

import msgspec
import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from omop_adapter.database.engines.base import LOCK_WAIT_SECONDS, PORTABLE_FUNCTIONS, WRITER_BUSY, Engine
from omop_adapter.errors import WriterBusy
from omop_adapter.ids import HEX_DIGITS

# Without this a killed command's statement runs on, and keeps the writer's turn. The setting is unknown
# before version 14, and some platforms and hosts refuse it.
_WATCH_FOR_DEAD_CLIENT = """DO $$ BEGIN
    PERFORM set_config('client_connection_check_interval', '1s', false);
EXCEPTION WHEN OTHERS THEN NULL; END $$"""


class PostgreSQL(Engine):
    dialect = "postgres"
    temporary_schema = "pg_temp"
    functions: ClassVar = PORTABLE_FUNCTIONS | {
        "checksum": "CAST(HASHTEXT(a) AS BIGINT)",
        "stable_id": f"CAST(CAST('x' || LEFT(MD5(a), {HEX_DIGITS}) AS BIT({4 * HEX_DIGITS})) AS BIGINT)",
    }
    # The defaults suit many small queries, not whole-table joins, and JIT costs more than it saves.
    _settings: ClassVar = {
        "work_mem": "256MB",
        "jit": "off",
        # On keys of several columns the planner overprices hashing, and sorts millions of rows instead.
        "enable_mergejoin": "off",
        "DateStyle": "ISO",
        "TimeZone": "UTC",
        "standard_conforming_strings": "on",
        # Below 1, floats lose digits on their way out.
        "extra_float_digits": "1",
        # Cursors are read to their end.
        "cursor_tuple_fraction": "1",
        # A client that vanished from the network would keep the writer's turn for two hours.
        "tcp_keepalives_idle": "30",
        "tcp_keepalives_interval": "10",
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
    # Left alone, a server that vanished from the network is missed only after minutes, or hours.
    _patience: ClassVar = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10"}
    # Long enough for a server to publish a refit.
    _server_wait_seconds = 600

    def create(self, read_only: bool) -> sa.Engine:
        url = self.url.set(drivername="postgresql+psycopg", query=self._patience | dict(self.url.query))
        arguments = {"client_encoding": "utf8", "prepare_threshold": None}
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)
        # One snapshot for a whole command, even while a site's ETL or another run writes.
        return engine.execution_options(isolation_level="REPEATABLE READ")

    def driver_errors(self) -> type[Exception]:
        import psycopg

        return psycopg.Error

    def explain(self, error: Any) -> str:
        import psycopg

        if isinstance(error, psycopg.errors.DiskFull):
            return "the PostgreSQL server's disk is full. Free some space there, and run the command again."
        # Class P0 is what a site's own triggers and functions raise, in words that may quote a row.
        if isinstance(error, psycopg.DataError) or (error.sqlstate or "").startswith("P0"):
            return f"a value does not fit its column, operation or trigger ({type(error).__name__})"
        return str(error.diag.message_primary or error).splitlines()[0]

    def prepare(self, driver: Any) -> None:
        driver.execute("; ".join(f"SET {key} = '{value}'" for key, value in self._settings.items()))
        # A commit must be on disk before anything is acknowledged. A site's stricter setting stands.
        driver.execute(
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        driver.commit()
        # A site may have withdrawn the right to use PL/pgSQL.
        with suppress(self.driver_errors()), driver.transaction():
            driver.execute(_WATCH_FOR_DEAD_CLIENT)

    @contextmanager
    def turn_to_write(self, driver: Any, key: int, is_command: bool) -> Iterator[None]:
        try:
            if is_command:
                # Only commands take this lock, so whoever then still holds the other is a server.
                self._lock(driver, -key, LOCK_WAIT_SECONDS)
            self._lock(driver, key, self._server_wait_seconds if is_command else LOCK_WAIT_SECONDS)
            yield
        finally:
            self._unlock(driver)

    def _lock(self, driver: Any, key: int, seconds: int) -> None:
        import psycopg

        try:
            driver.execute(f"SET LOCAL lock_timeout = '{seconds}s'; SELECT pg_advisory_lock({key})")
        except psycopg.errors.LockNotAvailable:
            raise WriterBusy(WRITER_BUSY) from None
        finally:
            # The lock outlives this transaction, whose snapshot is older than the last writer's commit.
            with suppress(psycopg.Error):
                driver.rollback()

    def _unlock(self, driver: Any) -> None:
        # Closing would free the lock too, but only once the server has dropped the work tables.
        with suppress(self.driver_errors()):
            driver.rollback()
            driver.execute("SELECT pg_advisory_unlock_all()")
            driver.rollback()

    def index(self, driver: Any, table: str, name: str, columns: Sequence[str]) -> None:
        driver.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table} ({', '.join(columns)})")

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
            row_type = pa.struct(self._schema(cursor.execute(sql).description))
            while rows := cursor.fetchmany(batch_rows):
                yield pa.RecordBatch.from_struct_array(pa.array(rows, row_type))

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

    def commit_rows(self, driver: Any, table: str, rows: list[dict[str, Any]]) -> None:
        from psycopg import RawCursor

        insert = f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1)"
        driver.autocommit = True
        RawCursor(driver).execute(insert, [msgspec.json.encode(rows).decode()])
        driver.autocommit = False

    def analyze(self, driver: Any, table: str) -> None:
        driver.execute(f"ANALYZE {table}")
