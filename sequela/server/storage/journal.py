"""Durable appends by group commit: all who wait at one moment share one transaction and one fsync."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from omop_adapter.clock import now
from omop_adapter.database import Database, Name
from omop_adapter.errors import DatabaseError
from omop_adapter.schema.base import ResultTable
from sequela.server.storage.pool import drop_if_lost

Row = Sequence[Any]
Waiter = Future[None] | asyncio.Future[None]

_MOST_WAITERS_IN_A_COMMIT = 256
# No database restarts faster, so a busy connection needs no check.
_TRUSTED_IDLE_SECONDS = 0.1
_PATIENCE_SECONDS = 30
_TOO_SLOW = f"The database took over {_PATIENCE_SECONDS} seconds to commit."


class Journal:
    """Appends to a table whose first two columns are a growing id and the time, which it fills in."""

    def __init__(
        self, db: Database, model: type[ResultTable], committed: Callable[[list[Row]], None] | None = None
    ) -> None:
        self._db = db
        self._table = f"results.{model.stored_name()}"
        self._columns = list(model.model_fields)
        self._committed = committed
        self._waiting: SimpleQueue[tuple[Sequence[Row], Waiter] | None] = SimpleQueue()
        self._is_open = False
        self._last_id = 0
        self._last_commit = time.monotonic()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._db.connected():
            with self._db.transaction(read_only=True):
                id_column = Name(self._columns[0])
                self._last_id = self._db.scalar("server/last_id", id=id_column, stored=Name(self._table))
            writer = Thread(target=self._write, name=self._table, daemon=True)
            writer.start()
            self._is_open = True
            try:
                yield
            finally:
                self._is_open = False
                self._waiting.put(None)
                writer.join()

    def append(self, rows: Sequence[Row]) -> None:
        """Return once the rows are committed. After an error they may be committed all the same."""
        stored: Future[None] = Future()
        self._enqueue(rows, stored)
        try:
            stored.result(_PATIENCE_SECONDS)
        except TimeoutError:
            raise DatabaseError(_TOO_SLOW) from None

    async def append_async(self, rows: Sequence[Row]) -> None:
        stored = asyncio.get_running_loop().create_future()
        self._enqueue(rows, stored)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await stored
        except TimeoutError:
            raise DatabaseError(_TOO_SLOW) from None

    def _enqueue(self, rows: Sequence[Row], waiter: Waiter) -> None:
        if not self._is_open:
            raise DatabaseError("The server is stopping.")
        if rows:
            self._waiting.put((rows, waiter))
        else:
            waiter.set_result(None)

    def _write(self) -> None:
        for group in self._groups():
            rows = [row for each, _ in group for row in each]
            failure = None
            try:
                self._commit(rows)
            except Exception as error:
                failure = error
            _release([waiter for _, waiter in group], failure)
            if self._committed and not failure:
                self._committed(rows)

    def _groups(self) -> Iterator[list[tuple[Sequence[Row], Waiter]]]:
        is_stopping = False
        while not is_stopping or not self._waiting.empty():
            taken = [self._waiting.get()]
            with suppress(Empty):
                while len(taken) < _MOST_WAITERS_IN_A_COMMIT:
                    taken.append(self._waiting.get_nowait())
            is_stopping |= None in taken
            if group := [each for each in taken if each]:
                yield group

    def _commit(self, rows: list[Row]) -> None:
        # Ids follow the clock, so that none returns after its row was removed and the server restarted.
        first = max(self._last_id + 1, time.time_ns() // 1000)
        self._last_id = first + len(rows) - 1
        moment = now()
        named = [
            dict(zip(self._columns, (row_id, moment, *row), strict=True))
            for row_id, row in enumerate(rows, first)
        ]
        if time.monotonic() - self._last_commit > _TRUSTED_IDLE_SECONDS:
            drop_if_lost(self._db)
        self._db.commit_rows(self._table, named)
        self._last_commit = time.monotonic()


def _release(waiters: list[Waiter], failure: Exception | None) -> None:
    """Tell the waiters how it went, waking each event loop only once."""
    by_loop = defaultdict(list)
    for waiter in waiters:
        by_loop[waiter.get_loop() if isinstance(waiter, asyncio.Future) else None].append(waiter)
    for loop, its_waiters in by_loop.items():
        if loop is None:
            _settle(its_waiters, failure)
        elif not loop.is_closed():
            loop.call_soon_threadsafe(_settle, its_waiters, failure)


def _settle(waiters: list[Waiter], failure: Exception | None) -> None:
    for waiter in waiters:
        if waiter.cancelled():
            continue
        if failure:
            waiter.set_exception(failure)
        else:
            waiter.set_result(None)
