"""Starts and stops the exchange with the configured FHIR server."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fhir_adapter.client.pulling.cursors import settled_source
from fhir_adapter.client.rest import FhirClient
from omop_adapter.installation import require_own_cdm
from sequela.server.exchange.catching_up import Fetcher, Poller, Unconfigured
from sequela.server.exchange.publishing import Publisher
from sequela.server.exchange.pulling import Puller
from sequela.server.exchange.subscribing import Subscriber
from sequela.server.hospital import Hospital
from sequela.server.live import source_of


class Exchange:
    """Each duty has a thread, so that a long poll or export delays no event and no finding."""

    def __init__(self, hospital: Hospital, client: FhirClient) -> None:
        self.settings = client.settings
        with hospital.reading() as db:
            source_name = source_of(db, hospital.settings.live)
            settled_source(db, self.settings, source_name)
        self.poller = Poller(hospital, client, source_name)
        self.fetcher = Fetcher(hospital, client)
        self.puller = Puller(hospital, client, source_name)
        self.subscriber = Subscriber(hospital, client) if self.settings.endpoint else None
        self.publisher = Publisher(hospital, client, source_name) if self.settings.send_findings else None
        self.duties = [each for each in (self.subscriber, self.poller, self.fetcher, self.publisher) if each]


@contextmanager
def running(hospital: Hospital) -> Iterator[None]:
    """The server starts even while the FHIR server is away. Subscriptions outlive it."""
    if hospital.settings.fhir is None:
        with Unconfigured(hospital, threading.Event()).running():
            yield
        return
    require_own_cdm(hospital.db)
    with FhirClient(hospital.settings.fhir) as client, ExitStack() as threads:
        exchange = hospital.exchange = Exchange(hospital, client)
        if exchange.publisher:
            hospital.worker.listeners.append(exchange.publisher.notice)
        for duty in (*exchange.duties, exchange.puller):
            threads.enter_context(duty.running())
        yield
