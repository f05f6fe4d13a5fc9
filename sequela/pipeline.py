"""The steps of the main job. Each imports what it needs when it runs, to keep single steps quick."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from omop_adapter.cohorts import Cohort, select_cohort
from omop_adapter.cohorts.persons import Persons
from omop_adapter.database import Database, Name
from omop_adapter.database.memory import megabytes_for
from omop_adapter.errors import InputError, TooLittleData
from omop_adapter.files.sources import Source, StrPath, walk
from omop_adapter.installation import require_own_cdm, writing
from omop_adapter.progress import step
from omop_adapter.record_counts import LoadLedger, commonest_reasons
from omop_adapter.runs import MAIN, RunLog
from sequela.report.formats import counted
from sequela.summary import Summary

if TYPE_CHECKING:
    from dst.adr.settings import AdrSettings
    from omop_adapter.store import StoreSettings

_REASONS_SHOWN = 8
_SIGNALS_SHOWN = 5
_UNREAD_NOTES = "unread notes"


@contextmanager
def running(
    db: Database, command: str, name: str, settings: dict[str, Any], create_cdm: bool = False
) -> Iterator[Pipeline]:
    """One recorded run, committed when the block ends."""
    with writing(db, create_cdm):
        log = RunLog(db, command, name, settings)
        yield Pipeline(db, log)
        log.save(finished=True)


class Pipeline:
    """One run's steps, inside the caller's transaction."""

    def __init__(self, db: Database, log: RunLog) -> None:
        self.db, self.log, self.run_id = db, log, log.run_id
        self.summary = Summary(log.run_id, log.name, steps=log.steps)

    def commit(self) -> None:
        """Keep the steps so far, whatever becomes of the later ones."""
        self.log.save(finished=False)
        self.db.commit()

    def load(self, inputs: Sequence[Path], replace: bool, source_name: str | None, validate: bool) -> None:
        from fhir_adapter import is_fhir, load_fhir, remap
        from omop_adapter.loading import is_omop, load_omop
        from omop_adapter.schema.cdm import VOCABULARY_TABLES
        from omop_adapter.write_back import retract_orphans

        require_own_cdm(self.db)
        with self.log.step("load") as outcome:
            omop: list[Source] = []
            fhir: list[Source] = []
            for source in walk(inputs):
                if is_omop(source):
                    omop.append(source)
                elif is_fhir(source):
                    fhir.append(source)
                else:
                    self.summary.ignored_files.append(source.name)
            self._check_inputs(inputs, found=[*omop, *fhir])
            ledger = LoadLedger(self.db, self.run_id)
            if replace and not omop:
                raise InputError("--replace is for OMOP tables. FHIR records are replaced by newer versions.")
            supplied = load_omop(self.db, omop, ledger, replace=replace) if omop else set()
            # Emptying a table also took the rows that came from FHIR.
            if replace or supplied & VOCABULARY_TABLES:
                remap(self.db)
            load_fhir(self.db, fhir, ledger, source_name, validate)
            self.summary.records = ledger.close().to_pylist()
            self.summary.reasons = commonest_reasons(self.db, _REASONS_SHOWN, since_run=self.run_id)
            orphans = retract_orphans(self.db)
            retracted = f" {orphans:,} written-back rows lost their records, and were removed."
            outcome(f"{len(omop):,} OMOP and {len(fhir):,} FHIR files read." + (retracted if orphans else ""))
        if omop:
            self.check_integrity()

    def _check_inputs(self, inputs: Sequence[Path], found: Sequence[Source]) -> None:
        for path in inputs:
            if not any(Path(source.name).is_relative_to(path) for source in found):
                raise InputError(
                    f"{path} holds no OMOP table and no FHIR resource. OMOP files are named after their "
                    "table, such as person.csv, and FHIR files are JSON or NDJSON."
                )

    def check_integrity(self) -> None:
        from omop_adapter.loading import check_integrity

        if any(done["step"] == "integrity" for done in self.log.steps):
            return
        with self.log.step("integrity") as outcome, step("Checking keys"):
            found = check_integrity(self.db).rename_columns(["table_name", "finding", "row_count"])
            run_ids = pa.repeat(self.run_id, found.num_rows)
            self.db.append("results.all_integrity_finding", found.append_column("run_id", run_ids))
            self.summary.integrity = found.to_pylist()
            flaws = f"{found.num_rows} kinds of broken key or missing value; see integrity_finding."
            outcome(flaws if found.num_rows else "No key is broken, and no required value is missing.")
        self.log.publish("integrity")

    def select_cohort(self, cohort: Cohort | None) -> Name | None:
        """The table of its entries; without a cohort None, which the other steps read as everyone."""
        if cohort is None:
            return None
        with self.log.step("cohort") as outcome:
            persons = select_cohort(self.db, cohort)
            outcome(f"{self.db.count('work.cohort'):,} entries of {persons:,} persons.")
        return Name("work.cohort")

    def read_notes(
        self, terms: Sequence[Path], medcat: StrPath | bool | None, persons: Persons = None
    ) -> None:
        from omop_adapter.notes.reading import read_notes

        with self.log.step("notes") as outcome:
            found = read_notes(self.db, terms, medcat, persons)
            if not found["notes"]:
                raise TooLittleData("There are no notes.")
            outcome(
                "{mentions:,} mentions in {notes:,} notes ({notes_read:,} newly read): "
                "{affirmed:,} affirmed, {negated:,} negated.".format(**found)
            )

    def date_events(self, persons: Persons = None) -> None:
        from omop_adapter.events import build_events

        with self.log.step("events") as outcome:
            build_events(self.db, persons)
            outcome(
                f"{self.db.count('work.event'):,} dated events of {self.db.count('work.subject'):,} persons."
            )
        if not any(done["step"] in ("notes", _UNREAD_NOTES) for done in self.log.steps):
            self._tell_of_unread_notes()

    def _tell_of_unread_notes(self) -> None:
        from omop_adapter.notes.reading import count_never_read

        if unread := count_never_read(self.db):
            with self.log.step(_UNREAD_NOTES):
                raise TooLittleData(
                    f"These results lack the symptoms in {counted(unread, 'note')} not read yet. "
                    "Run `sequela notes`, then this command again."
                )

    def build_store(self, settings: StoreSettings, name: str, analyses: bool, seed: int) -> None:
        from omop_adapter.events import store_coverage
        from omop_adapter.store.build import build_store

        built = []
        store_coverage(self.db, self.run_id)
        with self.log.step("store") as outcome:
            built = build_store(self.db, self.run_id, settings)
            outcome(
                " ".join(f"{m['row_count']:,} {m['per']}s by {m['feature_count']:,} features." for m in built)
            )
        if built and analyses:
            with self.db.memory_limited(megabytes_for(built[0]["events_read"])):
                self._analyse_store(seed)
        self.log.publish("store", name)

    def _analyse_store(self, seed: int) -> None:
        from analytics.quality import assess_quality
        from analytics.strata import find_strata
        from omop_adapter.events import store_eras

        self.check_integrity()
        with self.log.step("eras") as outcome, step("Merging eras"):
            outcome("{:,} drug and {:,} condition eras.".format(*store_eras(self.db, self.run_id)))
        with self.log.step("quality") as outcome:
            findings = assess_quality(self.db, self.run_id)
            kinds = ", ".join(sorted(findings)).replace("_", " ")
            flaws = f"Some values are {kinds}; see quality_finding."
            outcome(flaws if findings else "No flaw found in the records.")
        with self.log.step("strata") as outcome:
            strata = find_strata(self.db, self.run_id, seed)
            outcome(f"{len(strata)} strata of {strata[0]['per']}s.")

    def score_reactions(self, settings: AdrSettings, name: str, write_schema: str | None) -> None:
        self.fit_reactions(settings)
        self.publish_reactions(name, write_schema)

    def fit_reactions(self, settings: AdrSettings) -> None:
        from dst.adr.cases.naranjo import assess_cases
        from dst.adr.engine import score_reactions
        from sequela.report.queries import knowledge, leading_pairs

        with self.log.step("reactions") as outcome:
            if not self.db.count("work.subject"):
                raise TooLittleData("The PERSON table is empty, so no record can be used.")
            score_reactions(self.db, self.run_id, settings)
            with step("Explaining cases"):
                assess_cases(self.db, self.run_id)
            (totals,) = self.db.fetch("report/reaction_totals", run_id=self.run_id).to_pylist()
            found = "{signals:,} signals among {pairs:,} pairs, from {episodes:,} episodes.".format(**totals)
            is_uncalibrated = totals["pairs"] and not totals["calibrated"] and settings.method == "default"
            outcome(found + (" Uncalibrated, for lack of enough --controls." if is_uncalibrated else ""))
            self.summary.knowledge = knowledge(self.db, self.run_id)
            self.summary.signals = leading_pairs(self.db, self.run_id, signals=True, most=_SIGNALS_SHOWN)
            if not self.summary.signals:
                self.summary.nearest = leading_pairs(self.db, self.run_id, signals=False, most=_SIGNALS_SHOWN)

    def publish_reactions(self, name: str, write_schema: str | None) -> None:
        self.log.publish("adr", name)
        if name == MAIN:
            self._write_back(write_schema)

    def _write_back(self, schema: str | None) -> None:
        from omop_adapter.write_back import write_back

        with self.log.step("write-back") as outcome, step("Writing back"):
            written, schema = write_back(self.db, self.run_id, schema)
            outcome(f"{written:,} highly probable reactions written to schema {schema}.")

    def retract(self) -> None:
        from omop_adapter.write_back import retract

        with self.log.step("retract") as outcome:
            reactions = counted(self.db.scalar("write_back/count_reactions"), "highly probable reaction")
            result = retract(self.db)
            changed = f" {result.changed:,} had been edited or deleted by others, and were left as they are."
            removed = f"{reactions} had been written back. {result.removed:,} rows removed."
            outcome(removed + (changed if result.changed else ""))
