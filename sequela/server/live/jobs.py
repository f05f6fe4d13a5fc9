"""Runs refits one at a time, on request and on a schedule, and keeps `results.job`."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import pyarrow as pa

from dst.adr.live.lookups import read_lookups
from omop_adapter.clock import now
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.runs import published_run
from omop_adapter.schema.results.live import Job
from sequela.server.faults import describe
from sequela.server.live.refits import Refit, discard_run

if TYPE_CHECKING:
    from sequela.server.hospital import Hospital
    from sequela.server.live.worker import Worker

log = logging.getLogger("sequela.server")

REFIT = "refit"
SCHEDULE = "schedule"
INTERRUPTED = "It was interrupted, and the results from before it stand."
_LONGEST_SLEEP_SECONDS = 60.0


class Jobs:
    def __init__(self, hospital: Hospital, worker: Worker) -> None:
        self._hospital, self._worker = hospital, worker
        self._period = timedelta(hours=hospital.settings.live.refit_hours)
        self._db = hospital.db.twin()
        self._submitting = threading.Lock()
        self._woken = threading.Event()
        self._last_unchanged_at = datetime.min

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._serve, name="sequela-jobs", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._db.is_interrupted = True
            self._woken.set()
            thread.join()

    def submit(self, kind: str, requested_by: str) -> int:
        """A refit that is still queued will see the same data, so it serves a second request too."""
        if kind != REFIT:
            raise InputError(f"There is no job of kind {kind!r}. The only kind is {REFIT}.")
        with self._submitting, self._hospital.appending() as db:
            queued = [job for job in db.fetch("live/jobs/open").to_pylist() if job["status"] == "queued"]
            job_id: int = queued[0]["job_id"] if queued else db.scalar("live/jobs/next_id")
            if not queued:
                row = {"job_id": job_id, "kind": kind, "status": "queued", "requested_by": requested_by}
                db.append(
                    "results.job", pa.Table.from_pylist([row | {"submitted_at": now()}], Job.arrow_schema())
                )
        self._woken.set()
        return job_id

    def _serve(self) -> None:
        sleep = min(self._period.total_seconds() or _LONGEST_SLEEP_SECONDS, _LONGEST_SLEEP_SECONDS)
        has_slept = False
        while not self._db.is_interrupted:
            self._woken.clear()
            try:
                if has_slept and self._is_due():
                    self.submit(REFIT, SCHEDULE)
                self._do_open_jobs()
            except Exception as error:
                log.warning("Jobs wait. %s", describe(error))
            has_slept = not self._db.is_interrupted and not self._woken.wait(sleep)

    def _is_due(self) -> bool:
        """Whether a period has passed since the last fit, and the records or opinions have changed."""
        if not self._period or now() - self._last_unchanged_at < self._period:
            return False
        with self._hospital.reading() as db:
            run_id = published_run(db, "adr")
            fitted_at = db.scalar("live/jobs/last_fit", run_id=run_id)
            if fitted_at and now() - fitted_at < self._period:
                return False
            census = db.fetch("live/census")
            if not census["records"][0].as_py():
                return False
            fitted = read_lookups(db, run_id).get("census") if run_id else None
        if fitted is not None and fitted.equals(census):
            self._last_unchanged_at = now()
            return False
        return True

    def _do_open_jobs(self) -> None:
        with self._hospital.reading() as db:
            jobs = db.fetch("live/jobs/open").to_pylist()
        for job in jobs:
            # One that is running here and now was left so by a server that died, or by a lost database.
            if job["status"] == "running":
                self._fail(job["job_id"], job["run_id"], INTERRUPTED)
            elif not self._db.is_interrupted:
                self._refit(job["job_id"])

    def _refit(self, job_id: int) -> None:
        refit = Refit(self._db, self._worker, job_id, self._hospital.settings.write_schema)
        try:
            refit.run()
        except Exception as error:
            is_stopping = self._db.is_interrupted and isinstance(error, DatabaseError)
            outcome = INTERRUPTED if is_stopping else describe(error)
            log.warning("Refit %d failed. %s", job_id, outcome)
            self._fail(job_id, refit.run_id, outcome)

    def _fail(self, job_id: int, run_id: int | None, outcome: str) -> None:
        with self._hospital.appending() as db:
            # A commit can take effect and still be reported as failed, if the connection is lost then.
            if run_id is not None and run_id == published_run(db, "adr"):
                return
            if run_id is not None:
                discard_run(db, run_id)
            db.execute("live/jobs/finish", job_id=job_id, status="failed", outcome=outcome, now=now())
