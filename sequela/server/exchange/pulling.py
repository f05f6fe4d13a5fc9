"""A pull that the running server makes, so that its worker does the loading."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Literal

from fhir_adapter.client.pulling.files import PullRequest
from fhir_adapter.client.rest import FhirClient
from sequela.exchange import pull_into
from sequela.server.exchange.duties import Duty
from sequela.server.faults import describe
from sequela.server.hospital import Hospital


@dataclass(frozen=True)
class PullState:
    status: Literal["none", "running", "done", "failed"] = "none"
    outcome: str | None = None


class Puller(Duty):
    """A pull that fails is reported and not repeated. Its cursor has not moved."""

    name = "pulling"

    def __init__(self, hospital: Hospital, client: FhirClient, source_name: str) -> None:
        super().__init__(client.transport.stop)
        self._hospital, self._client, self._source_name = hospital, client, source_name
        self._lock = threading.Lock()
        self._asked: PullRequest | None = None
        self.state = PullState()

    def start(self, asked: PullRequest) -> bool:
        """False if one is under way."""
        with self._lock:
            if self._asked:
                return False
            self.state, self._asked = PullState("running"), asked
        self.wake()
        return True

    def step(self) -> float:
        if self._asked:
            try:
                state = PullState("done", self._pull(self._asked))
            except Exception as error:
                state = PullState("failed", describe(error))
            with self._lock:
                self.state, self._asked = state, None
        return 3600

    def _pull(self, asked: PullRequest) -> str:
        worker = self._hospital.worker
        result = pull_into(self._client, asked, self._source_name, self._hospital.appending, worker.load)
        if not result.loaded:
            return "Nothing has changed."
        read, kept = (sum(row[kind] for row in result.loaded.records) for kind in ("read", "kept"))
        job_id = worker.submit("refit")
        return f"{read:,} records read by {result.method}, {kept:,} kept. Refit job {job_id} scores them."
