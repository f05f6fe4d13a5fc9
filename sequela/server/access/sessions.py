"""Browsers' sessions. Each stands for a token, and ends with it. None outlives the process."""

from __future__ import annotations

import time
from dataclasses import dataclass
from threading import Lock

from sequela.server.access.tokens import digest_of, new_secret
from sequela.server.settings import Limits

_MOST_PER_TOKEN = 100


@dataclass
class _Session:
    token_digest: str
    began: float
    used: float


class Sessions:
    def __init__(self, limits: Limits) -> None:
        self._idle_seconds = limits.session_idle_minutes * 60
        self._most_seconds = limits.session_hours * 3600
        self._sessions: dict[str, _Session] = {}
        self._beginning = Lock()

    def begin(self, token_digest: str) -> str:
        """The cookie of a new session."""
        cookie, moment = new_secret(), time.monotonic()
        with self._beginning:
            own = [key for key, each in list(self._sessions.items()) if each.token_digest == token_digest]
            for oldest in own[: 1 - _MOST_PER_TOKEN]:
                self._sessions.pop(oldest, None)
            self._sessions[digest_of(cookie)] = _Session(token_digest, moment, moment)
        return cookie

    def resume(self, cookie: str) -> str | None:
        """The digest of the session's token, unless the session has ended."""
        session, moment = self._sessions.get(digest_of(cookie)), time.monotonic()
        if not session:
            return None
        if moment - session.used > self._idle_seconds or moment - session.began > self._most_seconds:
            self.end(cookie)
            return None
        session.used = moment
        return session.token_digest

    def end(self, cookie: str) -> None:
        self._sessions.pop(digest_of(cookie), None)
