"""Turns the inbox's `fetch` and `poll` rows into the changes that they stand for."""

from __future__ import annotations

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from functools import partial

import msgspec

from fhir_adapter.client.answers import bundle_of
from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.pulling import changes
from fhir_adapter.client.pulling.cursors import Cursors
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.notifications import POLL, Message
from sequela.server.exchange.duties import Duty
from sequela.server.hospital import Hospital
from sequela.server.storage.inbox import pending, remove

log = logging.getLogger("sequela.server")

FETCHES_AT_ONCE = 50
POLLS_AT_ONCE = 100_000
# However many pings come, they share one poll in this time.
LEAST_POLL_SECONDS = 1.0


class InboxDuty(Duty):
    """A duty that messages of one kind wake."""

    kind: str

    def __init__(self, hospital: Hospital, stop: threading.Event) -> None:
        super().__init__(stop)
        self.hospital = hospital
        hospital.inbox.wake_on([self.kind], self._woken)

    def take(self, most: int) -> dict[int, str | None]:
        """The oldest messages' references, by message id. They stay until `finish`."""
        with self.hospital.reading() as db:
            return {each.message_id: each.reference for each in pending(db, [self.kind], most)}

    def finish(self, taken: dict[int, str | None]) -> None:
        if taken:
            with self.hospital.appending() as db:
                remove(db, list(taken))


class Fetcher(InboxDuty):
    name, kind = "fetching", "fetch"

    def __init__(self, hospital: Hospital, client: FhirClient) -> None:
        super().__init__(hospital, client.transport.stop)
        self._client = client
        self.refused = 0

    def step(self) -> float:
        taken = self.take(FETCHES_AT_ONCE)
        wanted = (each for each in dict.fromkeys(taken.values()) if each)
        messages = [self._fetch(each) for each in wanted if each.partition("/")[0] in self._client.types]
        self.hospital.inbox.put(list(dict.fromkeys(messages)))
        self.finish(taken)
        return 0 if len(taken) == FETCHES_AT_ONCE else self._client.settings.poll_seconds

    def _fetch(self, reference: str) -> Message:
        """One resource that cannot be read must not hold up the rest, so a search stands in for it."""
        try:
            return Message("resource", reference, self._client.fetch(reference).decode())
        except FhirServerError as refusal:
            if self._means_deleted(reference, refusal):
                return Message("delete", reference)
            if not refusal.is_lasting:
                raise
            self.refused += 1
            log.warning("%s Polling instead.", refusal)
            return POLL

    def _means_deleted(self, reference: str, refusal: FhirServerError) -> bool:
        """A 404 may also come from a replica that lags, so the history decides where there is one."""
        if not (isinstance(refusal, Refused) and refusal.is_gone):
            return False
        return refusal.status == 410 or not self._client.tells_deletes(reference.partition("/")[0])


class Poller(InboxDuty):
    """Polls at the start, on a timer, and for each `poll` row."""

    name, kind = "polling", "poll"

    def __init__(self, hospital: Hospital, client: FhirClient, source_name: str) -> None:
        super().__init__(hospital, client.transport.stop)
        self._client, self._cursors = client, Cursors(client.settings, source_name)
        self.refusals: dict[str, str] = {}
        self._polled_at = float("-inf")
        # By type, the versions that the last poll stored and that the next will overlap.
        self._stored: defaultdict[str, set[Hashable]] = defaultdict(set)

    def step(self) -> float:
        self.stop.wait(max(self._polled_at + LEAST_POLL_SECONDS - time.monotonic(), 0))
        taken = self.take(POLLS_AT_ONCE)
        if taken or self._seconds_left() == 0:
            started_at = time.monotonic()
            self.poll()
            self.finish(taken)
            self._polled_at = started_at
        return self._seconds_left()

    def poll(self) -> None:
        """A cursor moves once the type's changes and deletes are in the inbox. A refusal stops no other."""
        client = self._client
        until, types = client.now(), client.types
        with self.hospital.reading() as db:
            since = self._cursors.resume_points(db, types)
        has_deletions = self._succeeds("_history", partial(self._store_deletions, since))
        read = []
        try:
            for name in types:
                if self._succeeds(name, partial(self._store_changes, name, since.get(name), until)):
                    read.append(name)
        finally:
            with self.hospital.appending() as db:
                self._cursors.move(db, read if has_deletions else [], until)

    def _succeeds(self, name: str, store: Callable[[], None]) -> bool:
        try:
            store()
        except FhirServerError as refusal:
            if not refusal.is_lasting:
                raise
            if name not in self.refusals:
                log.warning("%s", refusal)
            self.refusals[name] = str(refusal)
            return False
        self.refusals.pop(name, None)
        return True

    def _store_changes(self, name: str, since: datetime | None, until: datetime) -> None:
        next_since = until - timedelta(seconds=self._client.settings.overlap_seconds)
        recent: set[Hashable] = set()
        for page in changes.changed(self._client, name, since):
            new = [each for each in page if each.header not in self._stored[name]]
            self.hospital.inbox.put([Message("resource", None, str(each.resource, "utf-8")) for each in new])
            recent |= {each.header for each in page if each.header.is_version_since(next_since)}
        self._stored[name] = recent

    def _store_deletions(self, since: dict[str, datetime]) -> None:
        entries = {msgspec.json.encode(each): each for each in changes.deletions(self._client, since)}
        if new := [entry for key, entry in entries.items() if key not in self._stored["deleted"]]:
            self.hospital.inbox.put([Message("resource", None, bundle_of("history", new).decode())])
        self._stored["deleted"] = {key for key, entry in entries.items() if entry["response"].etag}

    def _seconds_left(self) -> float:
        return max(self._polled_at + self._client.settings.poll_seconds - time.monotonic(), 0)


class Unconfigured(InboxDuty):
    """With no FHIR server to ask, drops `poll` rows: one is made anyway when a server is configured."""

    name, kind = "polling", "poll"

    def step(self) -> float:
        if taken := self.take(POLLS_AT_ONCE):
            log.warning("%d notifications had no content, and there is no [fhir] server to ask.", len(taken))
            self.finish(taken)
            self.stop.wait(LEAST_POLL_SECONDS)
        return 3600
