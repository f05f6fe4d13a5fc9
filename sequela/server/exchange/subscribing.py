"""Keeps the subscriptions alive, and asks for a poll wherever notifications may have been lost."""

from __future__ import annotations

import logging
import time

from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.subscriptions import Receiver, keep_subscribed
from fhir_adapter.notifications import POLL
from sequela.server.exchange.duties import FIRST_RETRY_SECONDS, Duty
from sequela.server.hospital import Hospital
from sequela.server.settings import SIGNING_KEY_VARIABLE, secret

log = logging.getLogger("sequela.server")

TOKEN_NAME = "subscription"
CHECK_SECONDS = 60.0
HEARTBEATS_MISSED = 2


class Subscriber(Duty):
    name = "subscribing"

    def __init__(self, hospital: Hospital, client: FhirClient) -> None:
        super().__init__(client.transport.stop)
        self._inbox, self._client = hospital.inbox, client
        # Only hashes of tokens are kept, so each start makes a new one and hands it to the server.
        self._receiver = Receiver(
            hospital.keyring.reissue(TOKEN_NAME, ["send"]), secret(SIGNING_KEY_VARIABLE)
        )
        self._pause = FIRST_RETRY_SECONDS
        self.statuses: dict[str, str] = {}

    def step(self) -> float:
        settings = self._client.settings
        statuses = keep_subscribed(self._client, self._receiver)
        changed = {name: status for name, status in statuses.items() if status != self.statuses.get(name)}
        silence = time.monotonic() - self._inbox.last_heard
        is_silent = settings.topics and silence > HEARTBEATS_MISSED * settings.heartbeat_seconds
        # What was written before a subscription became active is never notified.
        if is_silent or "active" in changed.values():
            self._inbox.put([POLL])
        self.statuses = statuses
        for status in dict.fromkeys(changed.values()):
            level = logging.INFO if status in ("requested", "active") else logging.WARNING
            names = ", ".join(name for name in changed if changed[name] == status)
            log.log(level, "Subscriptions to %s: %s", names, status)
        usual = min(CHECK_SECONDS, settings.poll_seconds, settings.heartbeat_seconds)
        if set(statuses.values()) == {"active"}:
            self._pause = FIRST_RETRY_SECONDS
            return usual
        self._pause = min(2 * self._pause, usual)
        return self._pause
