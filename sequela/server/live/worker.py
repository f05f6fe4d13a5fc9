"""The one thread that writes the CDM and the results, and the loop that feeds it from the inbox."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from omop_adapter.database import Database
from omop_adapter.errors import WriterBusy
from omop_adapter.runs import MAIN, RunLog
from sequela.pipeline import Pipeline
from sequela.server.faults import describe
from sequela.server.live.applying import Applier
from sequela.server.live.jobs import Jobs
from sequela.server.live.published import State
from sequela.server.live.scoring import Scorer
from sequela.server.storage.inbox import pending
from sequela.summary import Summary

if TYPE_CHECKING:
    from sequela.server.hospital import Hospital

log = logging.getLogger("sequela.server")

KINDS = ("resource", "delete")
# How soon the worker notices what a command in another process has published.
IDLE_SECONDS = 2.0
FOLLOW_SECONDS = 15.0
RETRY_SECONDS = (0.2, 0.5, 1.0, 2.0, 5.0)

T = TypeVar("T")


@contextmanager
def running(hospital: Hospital) -> Iterator[None]:
    hospital.worker = Worker(hospital)
    with hospital.worker.running():
        yield


class Worker:
    def __init__(self, hospital: Hospital) -> None:
        # Each is called after a commit, with the patients whose results it changed, or None for all.
        self.listeners: list[Callable[[Sequence[int] | None], None]] = []
        self.scorer = Scorer(hospital.settings)
        self._hospital = hospital
        self._db = hospital.db.twin()
        self._db.writes_little = True
        self._applier = Applier(self._db, self.scorer, hospital.settings.live, self.announce)
        self._jobs = Jobs(hospital, self)
        self._writer = ThreadPoolExecutor(1, "sequela-writer")
        self._stopping, self._woken = threading.Event(), threading.Event()
        hospital.inbox.wake_on(KINDS, self._woken)

    @contextmanager
    def running(self) -> Iterator[None]:
        feeder = threading.Thread(target=self._feed, name="sequela-inbox", daemon=True)
        with ExitStack() as parts:
            parts.enter_context(self._db.connected())
            parts.callback(self.scorer.close)
            parts.enter_context(self._writer)
            parts.enter_context(self._jobs.running())
            feeder.start()
            parts.callback(feeder.join)
            parts.callback(self._woken.set)
            parts.callback(self._stopping.set)
            yield

    def submit(self, kind: str, requested_by: str = "request") -> int:
        """Queue a job, and return its id in `results.job`."""
        return self._jobs.submit(kind, requested_by)

    def in_turn(self, work: Callable[[], T]) -> T:
        """Do some work between two batches, on the writer's thread."""
        return self._writer.submit(work).result()

    def run(self, write: Callable[[Database], T]) -> T:
        """Call a function in a transaction of the writer's, on a connection that is set up for bulk work."""

        def work() -> T:
            db = self._hospital.db.twin()
            with db.transaction():
                return write(db)

        return self.in_turn(work)

    def load(self, paths: Iterable[Path]) -> Summary:
        """Load files as `sequela load` does, into the notifications' source. A refit then scores them."""
        files = list(paths)

        def load(db: Database) -> Summary:
            source_name = self._applier.source_name(db)
            run = RunLog(db, "load", MAIN, {"inputs": len(files), "source_name": source_name})
            pipeline = Pipeline(db, run)
            pipeline.load(files, replace=False, source_name=source_name, validate=False)
            run.save(finished=True)
            return pipeline.summary

        return self.run(load)

    def follow(self) -> None:
        """Return once the results show every stored opinion, unless a pull holds the writer too long."""
        try:
            self._writer.submit(self._applier.apply, []).result(FOLLOW_SECONDS)
        except TimeoutError:
            raise WriterBusy("The server is busy loading.") from None

    def drain(self) -> None:
        """Return once the inbox holds no resource and no delete."""
        while not self._stopping.is_set() and self.in_turn(self._take_batch):
            self._hospital.inbox.let_burst_pass()

    def announce(self, persons: Sequence[int] | None) -> None:
        for listener in list(self.listeners):
            try:
                listener(persons)
            except Exception as error:
                log.error("A listener failed: %s", describe(error))

    def _take_batch(self) -> bool:
        # Looking takes no lock, so an idle server is in no command's way.
        with self._db.transaction(read_only=True):
            messages = pending(self._db, KINDS, self._hospital.settings.live.batch_messages)
            has_news = bool(messages) or State.of(self._db) != self.scorer.followed
        if has_news:
            self._applier.apply(messages)
        return bool(messages)

    def _feed(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            try:
                self.drain()
            except Exception as error:
                if not failures:
                    level = logging.INFO if isinstance(error, WriterBusy) else logging.WARNING
                    log.log(level, "Notifications wait in the inbox. %s", describe(error))
                self._stopping.wait(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
                failures += 1
            else:
                failures = 0
                self._woken.wait(IDLE_SECONDS)
                self._woken.clear()
