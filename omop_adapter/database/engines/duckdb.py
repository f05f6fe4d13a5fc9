"""DuckDB: one file, in this process."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa
from sqlglot import exp

from omop_adapter.database.engines.base import (
    LOCK_WAIT_SECONDS,
    PORTABLE_FUNCTIONS,
    WRITER_BUSY,
    Engine,
    plain_types,
)
from omop_adapter.database.memory import USUAL_MEGABYTES
from omop_adapter.errors import InputError, WriterBusy
from omop_adapter.ids import HEX_DIGITS
from omop_adapter.workers import available_cores

MEMORY_VARIABLE = "SEQUELA_DUCKDB_MB"

# Every database file starts with three headers of 4 KiB.
_HEADER_BYTES = 3 * 4096
_LOCK_REFUSED = "Could not set lock"
_FILE_IN_USE = (
    "another process{pid} has the file open. If that is `sequela serve`, stop it first. While it runs, "
    "its dashboard and API show the results, and `sequela token` takes its address as --server. "
    "PostgreSQL lets several work at once."
)
_NOT_A_DATABASE = "it is a table, not a database. Give --db a name such as hospital.duckdb."
_STORED_AT = "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"


class DuckDB(Engine):
    dialect = "duckdb"
    temporary_schema = "temp"
    functions: ClassVar = PORTABLE_FUNCTIONS | {
        "checksum": "CAST(HASH(a) % 2147483647 AS BIGINT)",
        "stable_id": f"CAST('0x' || SUBSTRING(MD5(a), 1, {HEX_DIGITS}) AS BIGINT)",
    }
    _spool_numbers = count()
    _writers_locks: ClassVar[dict[tuple[Path, int], threading.Lock]] = {}
    # Each thread needs buffers of its own, which cannot spill.
    _megabytes_per_thread = 250
    # Left alone, DuckDB keeps all that it touches until memory is 80% full. Beyond this it spills to disk.
    _megabytes = USUAL_MEGABYTES

    def __str__(self) -> str:
        return self.url.database or ":memory:"

    @property
    def _file(self) -> Path | None:
        return None if str(self) == ":memory:" else Path(str(self))

    def is_missing(self) -> bool:
        return self._file is not None and not self._file.exists()

    def remove_if_empty(self) -> None:
        import duckdb

        # Another command may have found the file missing too, so it goes only while we hold its lock.
        file = Path(str(self))
        with suppress(OSError):
            try:
                with duckdb.connect(file) as driver:
                    if not driver.execute("FROM duckdb_tables() LIMIT 1").fetchall():
                        file.unlink()
            except duckdb.Error as error:
                # A full disk leaves a stub that could never be opened.
                if _LOCK_REFUSED not in str(error) and file.stat().st_size < _HEADER_BYTES:
                    file.unlink()

    def _remove_abandoned_spill(self) -> None:
        """A killed process leaves patients' rows beside the file, and DuckDB waits for its own next spill."""
        import duckdb

        if self._file is None or not (folder := Path(f"{self._file.resolve()}.tmp")).is_dir():
            return
        # A writer with a setting of its own gets in only if no connection, in any process, has the file.
        config: dict[str, Any] = {"custom_user_agent": "sequela-sweep"}
        with suppress(duckdb.Error, OSError), duckdb.connect(self._file, config=config):
            for file in folder.glob("duckdb_temp_*"):
                file.unlink()
            folder.rmdir()

    def create(self, read_only: bool) -> sa.Engine:
        self._remove_abandoned_spill()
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
        if _LOCK_REFUSED in message:
            holder = re.search(r" \(PID \d+\)", message)
            return _FILE_IN_USE.format(pid=holder[0] if holder else "")
        if "in-memory database in read-only mode" in message and self._file:
            return _NOT_A_DATABASE
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"DuckDB ran out of memory or of disk to spill to. Set {MEMORY_VARIABLE}=8000, or more."
        # A commit that breaks a key quotes the row too.
        quotes_rows = duckdb.DataError | duckdb.IntegrityError | duckdb.InvalidInputException
        if isinstance(error, quotes_rows) or "constraint" in message.lower():
            return f"a value does not fit its column or key ({type(error).__name__})"
        return message.splitlines()[0]

    def is_ctrl_c(self, error: Exception) -> bool:
        # The second is how one that came while DuckDB was reading Arrow batches is passed on.
        return (isinstance(error, RuntimeError) and str(error) == "Query interrupted") or (
            isinstance(error, self.driver_errors()) and "KeyboardInterrupt" in str(error)
        )

    def prepare(self, driver: Any) -> None:
        # DuckDB opens a CSV, JSON or Parquet file as a database in memory, where nothing would be kept.
        if self._file and not driver.execute(_STORED_AT).fetchall()[0][0]:
            raise InputError(f"Could not use {self}: {_NOT_A_DATABASE}")
        # A site's times with a zone must fall on the same day on every machine and engine.
        driver.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        self._limit_memory(driver, self._megabytes)
        self._parsed = cache(driver.extract_statements)

    @contextmanager
    def turn_to_write(self, driver: Any, key: int, is_command: bool) -> Iterator[None]:
        # The file's lock keeps other processes out, but not this one's other threads.
        lock = threading.Lock()
        if self._file:
            lock = self._writers_locks.setdefault((self._file.resolve(), key), lock)
        if not lock.acquire(timeout=LOCK_WAIT_SECONDS):
            raise WriterBusy(WRITER_BUSY)
        try:
            yield
        finally:
            lock.release()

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
        threads = min(available_cores(), max(int(chosen) // self._megabytes_per_thread, 2))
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
        return plain_types(driver.sql(sql).to_arrow_table())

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

    def commit_rows(self, driver: Any, table: str, rows: list[dict[str, Any]]) -> None:
        columns = {f'"{name}"': [row[name] for row in rows] for name in rows[0]}
        lists = ", ".join(["unnest(?)"] * len(columns))
        insert = f"INSERT INTO {table} ({', '.join(columns)}) SELECT {lists}"
        driver.execute(self._parsed(insert)[0], list(columns.values()))

    def analyze(self, driver: Any, table: str) -> None:
        """DuckDB keeps its statistics as it writes."""
