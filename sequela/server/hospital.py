"""What every part of a running server shares: the database, the inbox, the tokens and the worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING

from starlette.requests import HTTPConnection, Request

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.installation import writing
from omop_adapter.installation.indexes import create_indexes
from omop_adapter.schema.results.server import AuditEntry
from sequela.server.access.keyring import Keyring
from sequela.server.access.sessions import Sessions
from sequela.server.access.tokens import Caller
from sequela.server.settings import ServerSettings
from sequela.server.storage.inbox import Inbox
from sequela.server.storage.journal import Journal
from sequela.server.storage.only_server import as_the_only_server
from sequela.server.storage.pool import Pool

if TYPE_CHECKING:
    from sequela.server.exchange.service import Exchange
    from sequela.server.live import Worker

_POOLED_CONNECTIONS = 8


class Hospital:
    # Set by the live service while it runs.
    worker: Worker
    # Set while a FHIR server is configured.
    exchange: Exchange | None = None

    def __init__(self, db: Database, settings: ServerSettings, owner_token: str) -> None:
        # Only to `twin()`: a Database serves one thread.
        self.db = db
        self.settings = settings
        self.inbox = Inbox(db.twin())
        self.audit_trail = Journal(db.twin(), AuditEntry)
        self.keyring = Keyring(db.twin(), owner_token, settings.limits)
        self.sessions = Sessions(settings.limits)
        # By the start of a path: who holds a bearer token that is not Sequela's, such as an EHR's JWT.
        self.other_bearers: dict[str, Callable[[Request, str], Caller | None]] = {}
        self._pool = Pool(db, _POOLED_CONNECTIONS)

    def reading(self) -> AbstractContextManager[Database]:
        """One snapshot of the database."""
        return self._pool.transaction(read_only=True)

    def appending(self) -> AbstractContextManager[Database]:
        """A transaction beside the writer's, for rows that the writer never changes."""
        return self._pool.transaction(read_only=False)

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as parts:
            for part in (self._pool, self.inbox, self.audit_trail, self.keyring):
                parts.enter_context(part.running())
            yield


@contextmanager
def open_hospital(db: Database, settings: ServerSettings, owner_token: str) -> Iterator[Hospital]:
    """Hold the database open, creating it if it is new."""
    if db.engine.is_distributed:
        raise InputError(
            "The server needs transactions, which Spark lacks. Give a DuckDB file or PostgreSQL."
        )
    with db.connected():
        # After a crash, the dead server's lock may outlast it for a moment.
        with writing(db, create_cdm=True, exclusive=False):
            create_indexes(db)
        with as_the_only_server(db.twin()):
            hospital = Hospital(db, settings, owner_token)
            with hospital.running():
                yield hospital


def hospital_of(request: HTTPConnection) -> Hospital:
    return request.app.state.hospital
