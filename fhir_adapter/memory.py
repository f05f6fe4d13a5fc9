"""Bounds the memory of a load. Left alone, DuckDB keeps what it writes until it has 80% of the machine's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from omop_adapter.database import Database

MEMORY_LIMIT = "1100MB"
# Each thread needs buffers of its own, which cannot be spilled.
MAX_THREADS = 4


@contextmanager
def bounded_memory(db: Database) -> Iterator[None]:
    if db.dialect != "duckdb":
        yield
        return
    settings = "SELECT current_setting('memory_limit'), current_setting('threads')"
    [(memory_limit, threads)] = db.driver.execute(settings).fetchall()
    _configure(db, MEMORY_LIMIT, min(threads, MAX_THREADS))
    yield
    # After a failure there is nothing to restore: the connection is closed.
    _configure(db, memory_limit, threads)


def _configure(db: Database, memory_limit: str, threads: int) -> None:
    db.driver.execute("SET memory_limit = ?", [memory_limit])
    db.driver.execute("SET threads = ?", [threads])
