"""The lock that keeps a second server off a results schema. Two would number messages and jobs alike."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError, InputError, WriterBusy
from omop_adapter.ids import stable_id

log = logging.getLogger("sequela.server")

_CHECK_SECONDS = 1


@contextmanager
def as_the_only_server(db: Database) -> Iterator[None]:
    """Hold the lock for the block, on a connection that serves nothing else."""
    stopping = threading.Event()
    with db.connected(), ExitStack() as lock:
        _ping(db)
        _take(db, lock)
        keeper = threading.Thread(target=_keep, args=(db, lock, stopping), name="only-server", daemon=True)
        keeper.start()
        try:
            yield
        finally:
            stopping.set()
            keeper.join()


def _keep(db: Database, lock: ExitStack, stopping: threading.Event) -> None:
    """The lock ends with its connection, so it is taken again after the database restarts."""
    is_held = True
    while not stopping.wait(_CHECK_SECONDS):
        try:
            _ping(db)
            if not is_held:
                lock.close()
                _take(db, lock)
                is_held = True
        except InputError:
            log.error("Another server started on schema %s meanwhile. Stop one of them.", db.results_schema)
        except (DatabaseError, db.engine.driver_errors()):
            is_held = False


def _take(db: Database, lock: ExitStack) -> None:
    key = stable_id(f"server of {db.results_schema}")
    try:
        lock.enter_context(db.engine.turn_to_write(db.driver, key, is_command=False))
    except WriterBusy:
        raise InputError(f"Another server is running on schema {db.results_schema}. Stop it first.") from None


def _ping(db: Database) -> None:
    with db.transaction(read_only=True):
        db.execute("server/ping")
