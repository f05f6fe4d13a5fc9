"""Fits the model again beside the worker, which goes on scoring by the old one until the new is published."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, TypeVar

from dst.adr.settings import AdrSettings
from omop_adapter.clock import now
from omop_adapter.database import Database, Name
from omop_adapter.errors import SequelaError, WriterBusy
from omop_adapter.runs import MAIN, RunLog, published_run
from omop_adapter.schema.all_results import RUN_TABLES
from omop_adapter.store import StoreSettings
from omop_adapter.write_back import retract_orphans
from sequela.pipeline import Pipeline
from sequela.server.live.published import State, note_settings, reaction_settings

if TYPE_CHECKING:
    from sequela.server.live.worker import Worker

T = TypeVar("T")


class _HeldBackLog(RunLog):
    """Publishes nothing before `release`, since only the writer may remove what readers see."""

    _held: tuple[str, ...] | None = ()

    def publish(self, step: str, name: str = MAIN) -> None:
        if self._held is None:
            super().publish(step, name)
        else:
            self._held += (step,)

    def release(self) -> None:
        held, self._held = self._held or (), None
        for step in held:
            self.publish(step)


class Refit:
    def __init__(self, db: Database, worker: Worker, job_id: int, write_schema: str | None) -> None:
        self._db, self._worker, self._job_id, self._write_schema = db, worker, job_id, write_schema
        # Known once the run's row is committed.
        self.run_id: int | None = None
        self._replaced_run_id: int | None = None
        self._changed_meanwhile: set[int] = set()

    def run(self) -> None:
        """Only the first and last step hold the worker up. The fit reads a snapshot and adds its own rows."""
        self._worker.listeners.append(self._note_changes)
        try:
            with self._db.connected():
                log, settings = self._as_writer(self._begin)
                pipeline = Pipeline(self._db, log)
                with self._db.transaction(exclusive=False):
                    pipeline.date_events()
                    pipeline.build_store(StoreSettings(), MAIN, analyses=True, seed=settings.seed)
                    pipeline.fit_reactions(settings)
                self._as_writer(lambda: self._publish(pipeline, log))
        finally:
            self._worker.listeners.remove(self._note_changes)

    def _as_writer(self, work: Callable[[], T]) -> T:
        """Each try waits a few seconds for a command that holds the lock."""
        while True:
            with suppress(WriterBusy):
                return self._worker.in_turn(work)

    def _note_changes(self, persons: Sequence[int] | None) -> None:
        self._changed_meanwhile.update(persons or ())

    def _begin(self) -> tuple[_HeldBackLog, AdrSettings]:
        db = self._db
        with db.transaction():
            state = State.of(db)
            settings, notes = reaction_settings(db, state.run_id), note_settings(db, state.notes_run_id)
            log = _HeldBackLog(db, "refit", MAIN, asdict(settings) | notes._asdict())
            Pipeline(db, log).read_notes(*notes)
            log.save(finished=False)
            db.execute("live/jobs/start", job_id=self._job_id, run_id=log.run_id, now=now())
        self.run_id, self._replaced_run_id = log.run_id, state.run_id
        return log, settings

    def _publish(self, pipeline: Pipeline, log: _HeldBackLog) -> None:
        """Readers go from the old results to the new, with all that came meanwhile, in one commit."""
        db, scorer, outcome = self._db, self._worker.scorer, log.steps[-1]["outcome"]
        with scorer.transaction(db):
            if published_run(db, "adr") != self._replaced_run_id:
                raise SequelaError("Another command published its results meanwhile, and those stand.")
            log.release()
            pipeline.publish_reactions(MAIN, self._write_schema)
            log.save(finished=True)
            scorer.update(db, scorer.follow(db) | self._changed_meanwhile)
            retract_orphans(db)
            db.execute("live/jobs/finish", job_id=self._job_id, status="done", outcome=outcome, now=now())
        self._worker.announce(None)


def discard_run(db: Database, run_id: int) -> None:
    """Remove the rows of a refit that was never published."""
    for model in RUN_TABLES.values():
        db.execute("runs/remove_rows", stored=Name(f"results.{model.stored_name()}"), run_id=run_id)
