"""Scores a few patients as a finished run would have, without learning anything from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pyarrow as pa

from dst.adr.candidates import build_histories, choose_terms
from dst.adr.cases.attribution import reattribute_episodes, store_cases
from dst.adr.cases.naranjo import assess_cases
from dst.adr.credibility import recall_credibility
from dst.adr.credibility.links import load_lab_links
from dst.adr.engine import candidate_settings
from dst.adr.live.lookups import CODE_LOOKUPS, LOOKUPS, RECORDED_DOMAINS, Lookups, named_reactions
from dst.adr.settings import AdrSettings
from omop_adapter.database import Database, Name, subquery
from omop_adapter.events import date_facts, derive_spans, describe_codes
from omop_adapter.runs import read_rows
from omop_adapter.schema.all_results import RUN_TABLES
from omop_adapter.standard_concepts import INPATIENT_VISITS
from omop_adapter.terms.concepts import upload_ids
from omop_adapter.terms.matching import recorded_as

_SCORED_TABLES = ("adr_episode", "adr_case", "adr_assessment")


class Rescorer:
    """A run's model, held in an extract. See `omop_adapter.cohorts.extract`."""

    def __init__(
        self, db: Database, extract: Database, run_id: int, settings: AdrSettings, lookups: Lookups
    ) -> None:
        self._extract, self._run_id, self._settings, self._lookups = extract, run_id, settings, lookups
        self._rules = candidate_settings(settings, named_reactions(lookups))
        # Rows about codes that came after the run, by the table that they belong in.
        self._added: dict[str, pa.Table] = {}
        for name, model in RUN_TABLES.items():
            is_about_patients = {"person_id", "episode_id"} & model.model_fields.keys()
            if model.step == "adr" and not is_about_patients and name != "adr_lookup":
                extract.append(f"results.all_{name}", read_rows(db, name, run_id))
        for name in LOOKUPS:
            extract.upload(f"work.{name}", lookups[name])
        extract.execute("live/restore_fitted_pairs")
        extract.append(
            "cdm.concept_ancestor", db.fetch("live/kinds_of_stay", inpatient_visits=INPATIENT_VISITS)
        )
        for table, rows in _vocabulary_of(db, lookups["concept"]["concept_id"].to_pylist()).items():
            extract.append(table, rows)
        extract.commit()

    def rescore(self, db: Database, persons: Sequence[int], opinions: pa.Table) -> None:
        """Replace the episodes, cases and assessments of the patients whom the extract now holds."""
        extract, run_id = self._extract, self._run_id
        for table, rows in self._added.items():
            extract.append(table, rows)
        extract.upload("work.opinion", opinions)
        date_facts(extract)
        extract.materialize("work.new_code_use", "live/new_code_uses", uses=subquery("live/code_uses"))
        if extract.count("work.new_code_use"):
            self._learn_codes(db)
        derive_spans(extract)
        build_histories(extract, self._rules)
        reattribute_episodes(extract, run_id)
        recall_credibility(extract, run_id, self._settings.risk_days)
        store_cases(extract, run_id)
        assess_cases(extract, run_id)

        forget_scores(db, run_id, persons)
        for name in _SCORED_TABLES:
            db.append(f"results.all_{name}", read_rows(extract, name, run_id))

    def _learn_codes(self, db: Database) -> None:
        """Look new codes up in the hospital's vocabulary. They get the ids that the model knows."""
        extract = self._extract
        for table in ("work.subject", "work.visit", "work.event", "work.coding"):
            db.upload(table, extract.read(table))
        with recorded_as({domain: self._lookups[domain] for domain in RECORDED_DOMAINS}):
            describe_codes(db)
            choose_terms(db, self._rules)
            load_lab_links(db, self._settings.lab_links)
        found = {"work.code_use": extract.read("work.new_code_use")}
        for name, key in CODE_LOOKUPS.items():
            known = extract.read(f"work.{name}")
            found[f"work.{name}"] = (
                db.read(f"work.{name}").cast(known.schema).join(known, key, join_type="left anti")
            )
        found |= _vocabulary_of(db, found["work.concept"]["concept_id"].to_pylist())
        for table, rows in found.items():
            extract.append(table, rows)
            self._added[table] = pa.concat_tables([self._added.get(table, rows[:0]), rows]).combine_chunks()


def forget_scores(db: Database, run_id: int, persons: Sequence[int]) -> None:
    db.execute("live/forget_scores", run_id=run_id, persons=persons)


def _vocabulary_of(db: Database, concept_ids: Iterable[int]) -> dict[str, pa.Table]:
    upload_ids(db, "work.asked_concept", concept_ids)
    return {
        table: db.fetch("live/concepts_by_id", table=Name(table))
        for table in ("cdm.concept", "results.local_concept")
    }
