"""The Python interface: a method for each command."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omop_adapter.cohorts import Cohort
from omop_adapter.database import Database
from omop_adapter.errors import InputError, SequelaError, TooLittleData
from omop_adapter.files.sources import StrPath
from omop_adapter.installation import reading, recognise, writing
from omop_adapter.runs import MAIN, require_published
from omop_adapter.scratch import whole_file
from sequela.arguments import (
    Paths,
    chosen_medcat,
    input_paths,
    lasting_paths,
    name_for,
    reaction_settings,
    recorded_cohort,
    store_settings,
)
from sequela.outputs import DEFAULT_OUT, MIN_CELL_COUNT, folder_for, make_folder
from sequela.pipeline import running
from sequela.summary import Readiness, Summary

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData
    from pgmpy.models import DiscreteBayesianNetwork

    from analytics.pushdown.stored import Stored
    from dst.adr.paper import Ablation
    from fhir_adapter.findings.files import WrittenFindings
    from sequela.exchange import PullResult
    from sequela.network.exporting import Exported
    from sequela.server.access.tokens import Token

# Where a store with other than the default settings is kept, unless it is given a name.
CUSTOM = "custom"


def connect(
    db: StrPath = "sequela.duckdb",
    *,
    cdm_schema: str = "cdm",
    results_schema: str = "results",
    vocabulary_schema: str | None = None,
    write_schema: str | None = None,
) -> Connection:
    """Point at a DuckDB file or a PostgreSQL URL. It is opened only while a method runs."""
    return Connection(Database(os.fspath(db), cdm_schema, results_schema, vocabulary_schema), write_schema)


class Connection:
    """A hospital's CDM and its results. `docs/reference/commands.md` describes every setting."""

    def __init__(self, db: Database, write_schema: str | None = None) -> None:
        self._db = db
        self._write_schema = write_schema

    def __repr__(self) -> str:
        return f"<Sequela on {self._db}>"

    def run(
        self,
        *inputs: Paths,
        out: StrPath | None = DEFAULT_OUT,
        replace: bool = False,
        source_name: str | None = None,
        validate: bool = False,
        terms: Paths = None,
        medcat: StrPath | bool | None = None,
        cohort: int | StrPath | None = None,
        cohort_table: str | None = None,
        name: str | None = None,
        identifiers: bool = False,
        **adr_settings: Any,
    ) -> Summary:
        """The main job: load, notes, store, strata, reactions, write-back and `out`/report.html.

        With no inputs it works on the CDM that is there. `adr_settings` are those of `adr`.
        """
        from omop_adapter.store import StoreSettings

        files, term_files, model = input_paths(*inputs), lasting_paths(terms), chosen_medcat(medcat)
        limit = Cohort.of(cohort, cohort_table)
        settings, name = reaction_settings(adr_settings, name, limit)
        recorded = asdict(settings) | {"terms": term_files, "medcat": model, "inputs": len(files)}
        # Loading and notes are slow and stand on their own, so each is committed as it ends.
        with running(self._db, "run", name, recorded | recorded_cohort(limit), bool(files)) as pipeline:
            if out is not None:
                make_folder(out)
            if name == MAIN:
                self._check_write_schema()
            if files:
                pipeline.load(files, replace, source_name, validate)
                pipeline.commit()
            persons = pipeline.select_cohort(limit)
            pipeline.read_notes(term_files, model, persons)
            pipeline.commit()
            pipeline.date_events(persons)
            pipeline.build_store(StoreSettings(), name if limit else MAIN, analyses=True, seed=settings.seed)
            pipeline.score_reactions(settings, name, self._write_schema)
        if out is not None:
            pipeline.summary.report = self._report_of_run(out, name, identifiers)
        return pipeline.summary

    def load(
        self, *inputs: Paths, replace: bool = False, source_name: str | None = None, validate: bool = False
    ) -> Summary:
        """Load FHIR or OMOP files, folders and archives, or an Athena download. All of it, or nothing."""
        files = input_paths(*inputs)
        if not files:
            raise InputError("Give at least one file or folder to load.")
        recorded = {
            "inputs": len(files),
            "replace": replace,
            "source_name": source_name,
            "validate": validate,
        }
        with running(self._db, "load", MAIN, recorded, create_cdm=True) as pipeline:
            pipeline.load(files, replace, source_name, validate)
        return pipeline.summary

    def notes(
        self,
        *,
        terms: Paths = None,
        medcat: StrPath | bool | None = None,
        cohort: int | StrPath | None = None,
        cohort_table: str | None = None,
    ) -> Summary:
        """Find symptom and drug mentions in the notes that have not been read yet."""
        term_files, model = lasting_paths(terms), chosen_medcat(medcat)
        limit = Cohort.of(cohort, cohort_table)
        recorded = {"terms": term_files, "medcat": model} | recorded_cohort(limit)
        with running(self._db, "notes", MAIN, recorded) as pipeline:
            pipeline.read_notes(term_files, model, pipeline.select_cohort(limit))
        return pipeline.summary

    def build_store(
        self, *, name: str | None = None, analyses: bool = True, seed: int = 0, **settings: Any
    ) -> Summary:
        """Build the feature store in the database, with eras, quality metrics and strata if `analyses`.

        One with other than the default settings is kept beside the main store, as `name` or "custom".
        """
        chosen = store_settings(settings)
        limit = chosen.chosen_cohort
        name = name_for(name, limit.name if limit else MAIN if chosen.is_default else CUSTOM)
        with running(self._db, "store", name, {"store": chosen.to_json(), "seed": seed}) as pipeline:
            pipeline.date_events(pipeline.select_cohort(limit) or chosen.persons)
            pipeline.build_store(chosen, name, analyses, seed)
        return pipeline.summary

    def store(self, *, name: str | None = None, **settings: Any) -> AnnData:
        """Build the feature store as `build_store` does, and return it as AnnData."""
        building = {key: settings.pop(key) for key in ("analyses", "seed") if key in settings}
        # Strata describe the main store; a store made to order is wanted for its matrix.
        building.setdefault("analyses", store_settings(settings).is_default)
        built = self.build_store(name=name, **building, **settings)
        for step in built.steps:
            if step["step"] == "store" and not step["done"]:
                raise TooLittleData(step["outcome"])
        return self.read_store(built.name)

    def read_store(self, name: str = MAIN, **selection: Any) -> AnnData:
        """A store that was built before. Choose by `per`, `domains`, `statistics`, `min_rows` or `sparse`."""
        from omop_adapter.store import read_store

        with reading(self._db) as db:
            return read_store(db, require_published(db, "store", name), **selection)

    def stored(self, name: str = MAIN, *, per: str | None = None) -> Stored:
        """A store left in the database, for analyses that run there whatever its size."""
        from analytics.pushdown.stored import Stored

        return Stored(partial(reading, self._db), name, per)

    def export_store(self, path: StrPath, name: str = MAIN, **selection: Any) -> Path:
        """Write a store as .h5ad, .zarr or .parquet."""
        from omop_adapter.store import export_store

        with reading(self._db) as db:
            return export_store(db, Path(path), require_published(db, "store", name), **selection)

    def create_wide_views(self, name: str = MAIN, **selection: Any) -> list[str]:
        """Create SQL views of a store with a column per feature, and return their names."""
        from omop_adapter.store import create_wide_views

        with writing(self._db) as db:
            return create_wide_views(db, name, **selection)

    def adr(
        self,
        *,
        cohort: int | StrPath | None = None,
        cohort_table: str | None = None,
        name: str | None = None,
        **settings: Any,
    ) -> Summary:
        """Score signals and cases, and write the highly probable reactions back.

        Settings include `leaflets`, `controls`, `method` and `seed`. A run under another `name`, as one on
        a `cohort` or with `method="paper"` is, stays beside the main one and writes nothing back.
        """
        limit = Cohort.of(cohort, cohort_table)
        chosen, name = reaction_settings(settings, name, limit)
        with running(self._db, "adr", name, asdict(chosen) | recorded_cohort(limit)) as pipeline:
            if name == MAIN:
                self._check_write_schema()
            pipeline.date_events(pipeline.select_cohort(limit))
            pipeline.score_reactions(chosen, name, self._write_schema)
        return pipeline.summary

    def report(self, out: StrPath = DEFAULT_OUT, *, name: str = MAIN, identifiers: bool = False) -> Path:
        """Write `out`/report.html. It names no patient or date unless `identifiers` is set.

        In "sequela-out", results under another `name` get a folder of that name, beside the main report.
        """
        from sequela.report.page import render_report

        with reading(self._db) as db:
            page = render_report(db, name, identifiers)
        if name != MAIN and Path(out) == DEFAULT_OUT:
            out = folder_for(name)
        path = make_folder(out) / "report.html"
        with whole_file(path) as draft:
            draft.write_text(page, encoding="utf-8")
        return path

    def analyze(self, study: StrPath, *, out: StrPath | None = None) -> Summary:
        """Run a study file into the `study` tables and `out`/report.html. All of it, or nothing.

        `out` is by default a folder named after the study, in "sequela-out". See `docs/reference/studies.md`.
        """
        from sequela.studies.definition import read_study
        from sequela.studies.running import run_study

        chosen = read_study(Path(study).expanduser())
        needs_no_cdm = chosen.is_from_file and not chosen.reactions
        with running(self._db, "analyze", chosen.name, {"seed": chosen.seed}, needs_no_cdm) as pipeline:
            folder = make_folder(folder_for(chosen.name) if out is None else out)
            if any(output.observations for output in chosen.outputs):
                self._check_write_schema()
            run_study(pipeline, chosen, folder, self._write_schema)
        pipeline.summary.report = self._report_of_run(folder, chosen.name)
        return pipeline.summary

    def export(
        self, out: StrPath, *, name: str = MAIN, site: str | None = None, min_cell_count: int = MIN_CELL_COUNT
    ) -> Exported:
        """Write a run's aggregates for `sq.synthesize`. See `docs/reference/network.md`."""
        from sequela.network.exporting import export

        with reading(self._db) as db:
            return export(db, out, name, site, min_cell_count)

    def serve(
        self, *, host: str | None = None, port: int | None = None, config: StrPath | None = None
    ) -> None:
        """Serve notifications, the dashboard and the API, until stopped. See `docs/reference/server.md`."""
        from sequela.server.serving import serve
        from sequela.server.settings import read_settings

        serve(self._db, read_settings(config, host=host, port=port, write_schema=self._write_schema))

    def pull(self, url: str | None = None, **settings: Any) -> PullResult:
        """Load what has changed on a FHIR server. See `docs/reference/fhir-exchange.md`."""
        from sequela.exchange import pull

        return pull(self._db, url, **settings)

    def findings(self, out: StrPath) -> list[WrittenFindings]:
        """Write the highly probable reactions as FHIR resources, in NDJSON files."""
        from fhir_adapter.findings.files import write_findings

        with reading(self._db) as db:
            require_published(db, "adr", MAIN)
            return write_findings(db, make_folder(out))

    def send_findings(self, url: str | None = None, **settings: Any) -> Counter[str]:
        """Bring a FHIR server's copy of the highly probable reactions up to date."""
        from sequela.exchange import send_findings

        return send_findings(self._db, url, **settings)

    def add_token(self, name: str, rights: Iterable[str] = ("read",), *, days: float | None = None) -> str:
        """Make a token for the server with some of the rights send, read and review, and return it."""
        from sequela.server.access.tokens import add_token

        with writing(self._db, create_cdm=True, exclusive=False) as db:
            return add_token(db, name, [rights] if isinstance(rights, str) else rights, days)

    def revoke_token(self, name: str) -> None:
        """End a token's rights for good."""
        from sequela.server.access.tokens import revoke_token

        with writing(self._db, exclusive=False) as db:
            revoke_token(db, name)

    def tokens(self) -> list[Token]:
        """The name, rights and state of every token."""
        from sequela.server.access.tokens import list_tokens

        with reading(self._db) as db:
            return list_tokens(db)

    def check(self) -> Readiness:
        """Whether the connection, rights, tables and vocabulary will do for a run. It changes nothing."""
        from omop_adapter.readiness import check_site

        return Readiness(check_site(self._db, self._write_schema))

    def retract(self) -> Summary:
        """Remove exactly the rows that Sequela wrote back."""
        # Where there are no results, writing would install them.
        with self._db.transaction(read_only=True):
            recognise(self._db)
        with running(self._db, "retract", MAIN, {}) as pipeline:
            pipeline.retract()
        return pipeline.summary

    def add_opinion(self, **opinion: Any) -> int:
        """Record an expert's opinion, for the next `adr` to weigh, and return its id.

        Give `drug`, `reaction` or `episode_id`, `author` and `support`; optionally `reliability`,
        `comment` and `date`.
        """
        from dst.adr.knowledge import add_opinion

        with writing(self._db) as db:
            return add_opinion(db, **opinion)

    def import_opinions(self, path: StrPath) -> int:
        """Record the opinions in a table, and return how many were new."""
        from dst.adr.knowledge import import_opinions

        with writing(self._db) as db:
            return import_opinions(db, path)

    def evaluate(
        self, *, cohort: int | StrPath | None = None, cohort_table: str | None = None, **settings: Any
    ) -> Ablation:
        """The paper's ablation on these data, split by patient and out of fold. Takes `adr`'s settings."""
        from dst.adr.engine import evaluate_paper

        limit = Cohort.of(cohort, cohort_table)
        chosen, _ = reaction_settings(settings | {"method": "paper"}, None, limit)
        name = limit.name if limit else MAIN
        with running(self._db, "evaluate", name, asdict(chosen) | recorded_cohort(limit)) as pipeline:
            pipeline.date_events(pipeline.select_cohort(limit))
            ablation = evaluate_paper(pipeline.db, chosen)
            ablation.store(pipeline.db, pipeline.run_id)
            pipeline.log.publish("evaluation", name)
        return ablation

    def network(self) -> DiscreteBayesianNetwork:
        """The main run's Bayesian network as a pgmpy model, for its tables, queries and export."""
        from dst.adr.credibility.export import bayesian_network

        with reading(self._db) as db:
            return bayesian_network(db)

    def table(self, table: str, name: str = MAIN) -> pd.DataFrame:
        """A result table such as "adr_signal", as published under `name`, or a CDM one: "cdm.person"."""
        from omop_adapter.frames import read_frame

        with reading(self._db) as db:
            return read_frame(db, table, name)

    def _report_of_run(self, out: StrPath, name: str, identifiers: bool = False) -> Path:
        try:
            return self.report(out, name=name, identifiers=identifiers)
        except SequelaError as error:
            raise type(error)(f"{error} The results are published; `sequela report` can follow.") from None

    def _check_write_schema(self) -> None:
        from omop_adapter.write_back.access import require_writable

        if self._write_schema:
            require_writable(self._db, self._write_schema)
