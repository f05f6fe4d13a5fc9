"""Sends findings to the FHIR server as the worker commits them."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable

from fhir_adapter.client.rest import FhirClient
from fhir_adapter.findings.sending import REFUSAL_STANDS_FOR, Sender
from sequela.server.exchange.duties import Duty
from sequela.server.hospital import Hospital

log = logging.getLogger("sequela.server")

PERSONS_AT_ONCE = 25


class Publisher(Duty):
    """Everyone is compared with the ledger at the start, after a refit or failure, and every hour.

    That backlog is worked off in small shares, so that news of a patient never waits behind it.
    """

    name = "sending"

    def __init__(self, hospital: Hospital, client: FhirClient, source_name: str) -> None:
        super().__init__(client.transport.stop)
        self._sender = Sender(client, source_name, hospital.reading, hospital.appending)
        self._lock = threading.Lock()
        self._news: set[int] = set()
        self._backlog: list[int] = []
        self._sweep_at = 0.0

    def notice(self, persons: Iterable[int] | None) -> None:
        with self._lock:
            if persons is None:
                self._sweep_at = 0.0
            else:
                self._news.update(persons)
        self.wake()

    def step(self) -> float:
        with self._lock:
            news, self._news = self._news, set()
            if must_sweep := bool(self.problem) or time.monotonic() >= self._sweep_at:
                self._sweep_at = time.monotonic() + REFUSAL_STANDS_FOR.total_seconds()
        if must_sweep:
            self._backlog = list(dict.fromkeys(change.person_id for change in self._sender.changes()))
        persons = sorted(news.union(self._backlog[:PERSONS_AT_ONCE]))
        del self._backlog[:PERSONS_AT_ONCE]
        if persons and (counts := self._sender.apply(self._sender.changes(persons))):
            level = logging.WARNING if counts["refused"] else logging.INFO
            outcomes = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
            log.log(level, "Findings: %s. The table sent_finding has their states.", outcomes)
        return 0 if self._backlog else max(self._sweep_at - time.monotonic(), 0)
