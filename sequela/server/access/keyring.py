"""The valid tokens, kept in memory so that checking one asks nothing of the database."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from starlette.exceptions import HTTPException

from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError, InputError
from sequela.server.access.tokens import (
    OWNER,
    Caller,
    Token,
    add_token,
    digest_of,
    revoke_token,
    tokens_by_digest,
)
from sequela.server.settings import Limits
from sequela.server.storage.pool import drop_if_lost
from sequela.server.web.limits import Rate

log = logging.getLogger("sequela.server")

CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Sequela"'}
INVALID_TOKEN = {"WWW-Authenticate": 'Bearer realm="Sequela", error="invalid_token"'}
# Only a token that someone chose can be shorter, and only such a one can be guessed.
UNGUESSABLE_LENGTH = 24

_REFRESH_SECONDS = 1


class Keyring:
    def __init__(self, db: Database, owner_token: str, limits: Limits) -> None:
        self._db = db
        self._owner_digest = digest_of(owner_token)
        self._tokens: dict[str, tuple[Token, Caller]] = {}
        self._refreshing = threading.Lock()
        most = limits.failed_sign_ins_per_minute
        self._failures = Rate(most / 60, most, f"{most:g} wrong tokens a minute")
        self.database_answers = True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Follow what `sequela token` changes from another process."""
        stopping = threading.Event()

        def follow() -> None:
            while not stopping.wait(_REFRESH_SECONDS):
                self.refresh()

        with self._db.connected():
            self.refresh()
            follower = threading.Thread(target=follow, name="keyring", daemon=True)
            follower.start()
            try:
                yield
            finally:
                stopping.set()
                follower.join()

    def refresh(self) -> None:
        """Read the tokens again. While the database is away, the last ones read still hold."""
        with self._refreshing:
            try:
                with self._db.transaction(read_only=True):
                    tokens = tokens_by_digest(self._db)
            except DatabaseError as error:
                if self.database_answers:
                    log.warning("The database is away. %s", error)
                self.database_answers = False
                return
            if not self.database_answers:
                log.info("The database is back.")
            self.database_answers = True
            self._keep(tokens)

    @contextmanager
    def changing(self) -> Iterator[Database]:
        """A transaction on the tokens, whose changes hold as soon as it ends."""
        with self._refreshing:
            drop_if_lost(self._db)
            with self._db.transaction(exclusive=False):
                yield self._db
                tokens = tokens_by_digest(self._db)
            self._keep(tokens)

    def _keep(self, tokens: dict[str, Token]) -> None:
        self._tokens = {
            digest: (token, Caller(token.name, frozenset(token.rights))) for digest, token in tokens.items()
        }

    def reissue(self, name: str, rights: Iterable[str]) -> str:
        """A new token in place of any that has the name, valid at once."""
        with self.changing() as db:
            with suppress(InputError):
                revoke_token(db, name)
            return add_token(db, name, rights)

    def holder(self, digest: str) -> Caller | None:
        if digest == self._owner_digest:
            return OWNER
        found = self._tokens.get(digest)
        return found[1] if found and found[0].is_valid else None

    async def identify(self, secret: str, address: str) -> Caller:
        """The holder of a token, or a refusal.

        An address with too many failures may go on using unguessable tokens, so that one client with a
        stale token cannot shut out the others behind the same proxy.
        """
        if len(secret) < UNGUESSABLE_LENGTH:
            self._failures.check(address)
        digest = digest_of(secret)
        if caller := self.holder(digest):
            return caller
        self._failures.spend(address)
        if self.database_answers:
            # Another process may have made it a moment ago.
            await asyncio.to_thread(self.refresh)
        if caller := self.holder(digest):
            return caller
        log.warning("A wrong, expired or revoked token came from %s.", address)
        raise HTTPException(401, "The token is wrong, expired or revoked.", INVALID_TOKEN)
