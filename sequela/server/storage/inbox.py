"""Changes that were acknowledged and wait to be applied.

A consumer reads `pending` and calls `remove` in the transaction that applies them, so each counts once.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from fhir_adapter.notifications import Message
from omop_adapter.database import Database
from omop_adapter.schema.results import server as tables
from sequela.server.storage.journal import Journal, Row

# Bounds the memory of a batch, whose messages may each be a large Bundle.
MOST_CHARACTERS = 32 << 20

# So many notifications within so long are a burst, for which the worker pauses between batches.
_BURST_MESSAGES, _BURST_SECONDS = 250, 0.5
_MOST_YIELDED_SECONDS = 3


class Pending(NamedTuple):
    message_id: int
    received_at: datetime
    kind: str
    reference: str | None
    body: str | None


class Inbox:
    def __init__(self, db: Database) -> None:
        self._journal = Journal(db, tables.Inbox, self._announce)
        self._consumers: list[tuple[frozenset[str], threading.Event]] = []
        self._latest: deque[float] = deque(maxlen=_BURST_MESSAGES)
        # The `time.monotonic()` of the last notification, heartbeats included, or of the start.
        self.last_heard = time.monotonic()

    def running(self) -> AbstractContextManager[None]:
        return self._journal.running()

    def put(self, messages: Sequence[Message]) -> None:
        """Return once the messages are durable, or raise DatabaseError."""
        self._journal.append(messages)

    async def put_async(self, messages: Sequence[Message]) -> None:
        """As `put`, for a sender who waits for the answer. Only such messages make a burst."""
        await self._journal.append_async(messages)
        self.last_heard = time.monotonic()
        self._latest.append(self.last_heard)

    def wake_on(self, kinds: Iterable[str], woken: threading.Event) -> None:
        """Set the event whenever a message of these kinds is committed. Its consumer clears it."""
        self._consumers.append((frozenset(kinds), woken))

    def let_burst_pass(self) -> None:
        """Wait a while if messages are pouring in: a busy consumer slows the senders, and rows can wait."""
        deadline = time.monotonic() + _MOST_YIELDED_SECONDS
        while self._is_in_burst() and time.monotonic() < deadline:
            time.sleep(_BURST_SECONDS / 5)

    def _is_in_burst(self) -> bool:
        return len(self._latest) == _BURST_MESSAGES and time.monotonic() - self._latest[0] < _BURST_SECONDS

    def _announce(self, rows: list[Row]) -> None:
        for kinds, woken in self._consumers:
            if any(kind in kinds for kind, _, _ in rows):
                woken.set()


def pending(db: Database, kinds: Sequence[str], most: int) -> list[Pending]:
    """The oldest messages of these kinds, in the order of arrival."""
    rows = db.fetch("server/pending_messages", kinds=tuple(kinds), most=most, most_characters=MOST_CHARACTERS)
    return [Pending(**row) for row in rows.to_pylist()]


def remove(db: Database, message_ids: Iterable[int]) -> None:
    db.upload("work.applied_message", pa.table({"message_id": pa.array(message_ids, pa.int64())}))
    db.execute("server/remove_messages")
