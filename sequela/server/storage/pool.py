"""A few open connections, lent to one thread at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, LifoQueue

from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError

_WAIT_SECONDS = 30


class Pool:
    def __init__(self, db: Database, size: int) -> None:
        self._members = [db.twin() for _ in range(size)]
        # The one used last has the most statements translated already.
        self._idle: LifoQueue[Database] = LifoQueue()

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as connections:
            for member in self._members:
                connections.enter_context(member.connected())
                self._idle.put(member)
            yield

    @contextmanager
    def transaction(self, read_only: bool) -> Iterator[Database]:
        try:
            db = self._idle.get(timeout=_WAIT_SECONDS)
        except Empty:
            raise DatabaseError("Every connection to the database is busy.") from None
        try:
            drop_if_lost(db)
            with db.transaction(read_only=read_only, exclusive=False):
                yield db
        finally:
            self._idle.put(db)


def drop_if_lost(db: Database) -> None:
    """An idle connection does not know that the database restarted. Once dropped, it is opened afresh."""
    with suppress(DatabaseError), db.transaction(read_only=True):
        db.execute("server/ping")
