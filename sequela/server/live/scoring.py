"""Keeps patients' mentions, cases and written rows in step with their records and the published run."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from dst.adr.knowledge.opinions import latest_opinions
from dst.adr.live.alerts import review_alerts
from dst.adr.live.lookups import Lookups, read_lookups
from dst.adr.live.rescoring import Rescorer, forget_scores
from dst.adr.live.revision import revise_pairs
from omop_adapter.clock import now
from omop_adapter.cohorts.extract import NOTE_TABLES, copy_patients, empty_extract, holding, remove_patients
from omop_adapter.database import Database
from omop_adapter.notes.reader import Reader
from omop_adapter.notes.reading import open_reader, update_mentions
from omop_adapter.write_back.findings import retract_patients, write_patients
from omop_adapter.write_back.targets import ledger_totals, write_schema
from sequela.server.live.published import State, note_settings, reaction_settings
from sequela.server.settings import ServerSettings

log = logging.getLogger("sequela.server")

# Bounds the memory of an extract, when one Medication changes for all who take it.
PATIENTS_AT_ONCE = 2000

_NOTHING = State(None, None, 0)


class Scorer:
    """For the writer's thread alone. The model is loaded when the first patient needs it."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._opened = ExitStack()
        # As of the last commit, and as of the transaction under way.
        self.followed: State | None = None
        self._state = _NOTHING
        self._lookups: Lookups = {}
        self._opinions = latest_opinions([])
        self._written_schemas: set[str] = set()
        self._extract: Database | None = None
        self._rescorer: Rescorer | None = None
        self._reader: Reader | None = None

    def close(self) -> None:
        self._opened.close()
        self._extract = self._rescorer = None

    @contextmanager
    def transaction(self, db: Database) -> Iterator[None]:
        """The writer's transaction. What `follow` did in it counts only once it is committed."""
        with db.transaction():
            yield
        self.followed = self._state

    def follow(self, db: Database) -> set[int]:
        """Take in a newly published run and new opinions. Returns the patients whom those are about."""
        state = State.of(db)
        if state == self._state == self.followed:
            return set()
        if state.run_id != self._state.run_id:
            self._adopt(db, state.run_id)
        if state.notes_run_id != self._state.notes_run_id:
            self._reader = None
        self._state = state
        if state.run_id is None:
            return set()
        review_alerts(db, state.run_id, self._settings.live.false_alert_rate, now())
        applied = (
            self.followed.last_opinion_id if self.followed and self.followed.run_id == state.run_id else 0
        )
        return self._apply_opinions(db, state.run_id, applied) if self._lookups else set()

    def update(self, db: Database, persons: Collection[int]) -> None:
        """Read these patients' new notes, and score them again if there is a model."""
        ordered = sorted(persons)
        for start in range(0, len(ordered), PATIENTS_AT_ONCE):
            self._update(db, ordered[start : start + PATIENTS_AT_ONCE])

    def withdraw(self, db: Database, persons: Collection[int]) -> None:
        """Remove the results of patients who cannot be scored, since those may be wrong by now."""
        if self._state.run_id is not None:
            forget_scores(db, self._state.run_id, list(persons))
            retract_patients(db, list(persons), self._written_schemas)

    def _adopt(self, db: Database, run_id: int | None) -> None:
        self.close()
        self._state, self._lookups = _NOTHING, {}
        self._lookups = read_lookups(db, run_id) if run_id else {}
        if run_id and not self._lookups:
            log.warning("The published run has no model for single patients. They wait for a refit.")
        written = ledger_totals(db, "results.written_row")
        self._written_schemas = {each["schema_name"] for each in written if each["table_name"] == "note"}
        self._written_schemas.add(write_schema(db, self._settings.write_schema))

    def _apply_opinions(self, db: Database, run_id: int, applied: int) -> set[int]:
        weighed = self._lookups["census"]["last_opinion_id"][0].as_py()
        later = db.fetch("live/later_opinions", run_id=run_id, last_opinion_id=weighed).to_pylist()
        self._opinions = latest_opinions(self._lookups["opinion"].to_pylist() + later)
        new = [opinion for opinion in later if opinion["opinion_id"] > applied]
        if any(opinion["episode_id"] is None for opinion in new):
            revise_pairs(db, run_id, self._lookups["pair_basis"], self._opinions)
        return {opinion["person_id"] for opinion in new} - {None}

    def _update(self, db: Database, persons: list[int]) -> None:
        run_id = self._state.run_id
        extract = self._extract or self._open_extract(db)
        with holding(extract, db, persons):
            if extract.count("cdm.note") or extract.count("results.note_read"):
                self._read_notes(db, extract, persons)
            if self._rescorer and run_id:
                self._rescorer.rescore(db, persons, self._opinions)
                retract_patients(db, persons, self._written_schemas)
                write_patients(db, extract, run_id, self._settings.write_schema)
            else:
                self.withdraw(db, persons)

    def _open_extract(self, db: Database) -> Database:
        self.close()
        extract, run_id = self._opened.enter_context(empty_extract()), self._state.run_id
        if self._lookups and run_id:
            self._rescorer = Rescorer(db, extract, run_id, reaction_settings(db, run_id), self._lookups)
        self._extract = extract
        return extract

    def _read_notes(self, db: Database, extract: Database, persons: list[int]) -> None:
        self._reader = self._reader or open_reader(db, *note_settings(db, self._state.notes_run_id))
        if update_mentions(extract, self._reader).has_changed:
            remove_patients(db, NOTE_TABLES, persons)
            copy_patients(extract, db, NOTE_TABLES, persons)
