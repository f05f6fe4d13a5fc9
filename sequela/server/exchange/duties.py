"""Background work that is repeated, and that outlasts any failure."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from fhir_adapter.client.errors import Stopped
from omop_adapter.clock import now
from sequela.server.faults import describe

log = logging.getLogger("sequela.server")

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 60.0
# A request under way is not waited for: nothing is lost if it is cut off.
_STOP_SECONDS = 5


class Duty:
    """A thread that calls `step` again and again. A failure is retried, later each time."""

    name: str

    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self.done_at: datetime | None = None
        self.problem: str | None = None
        self._woken = threading.Event()

    def step(self) -> float:
        """Do what is due, and return how many seconds may pass before the next call."""
        raise NotImplementedError

    def wake(self) -> None:
        self._woken.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._repeat, name=self.name, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.stop.set()
            self.wake()
            thread.join(_STOP_SECONDS)

    def _repeat(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while not self.stop.is_set():
            try:
                seconds = self.step()
            except Stopped:
                return
            except Exception as error:
                self._report(describe(error))
                self.stop.wait(delay)
                delay = min(2 * delay, LONGEST_RETRY_SECONDS)
            else:
                self._report(None)
                self.done_at, delay = now(), FIRST_RETRY_SECONDS
                self._woken.wait(seconds)
                self._woken.clear()

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("FHIR %s failed, and will be tried again. %s", self.name, problem)
        elif self.problem and not problem:
            log.info("FHIR %s works again.", self.name)
        self.problem = problem
