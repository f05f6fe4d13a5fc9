"""Runs a checked study inside the caller's transaction: all of it is kept, or nothing."""

from __future__ import annotations

import io
import json
import time
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from omop_adapter import progress
from omop_adapter.errors import InputError, SequelaError
from omop_adapter.runs import published_run
from omop_adapter.schema.results import studies as declared
from omop_adapter.schema.results.network import StudyEffect, StudyProtocol
from omop_adapter.scratch import whole_file
from omop_adapter.write_back.targets import retract_own, write_schema
from sequela.report.formats import counted
from sequela.studies import calls
from sequela.studies.data import Data
from sequela.studies.definition import Step, Study, step_place
from sequela.studies.effects import effects_in
from sequela.studies.outputs import write_output
from sequela.studies.records import Records
from sequela.studies.tables import Snapshot, cells, is_about_patients, returned_tables

if TYPE_CHECKING:
    from sequela.pipeline import Pipeline

MOST_CELLS_PER_STEP = 1_000_000
_DOTS_PER_INCH = 130
_MOST_PIXELS_A_SIDE = 4_000


def run_study(pipeline: Pipeline, study: Study, out: Path, schema: str | None) -> None:
    """Publish the study's results under its name, in place of its last run's."""
    db, log = pipeline.db, pipeline.log
    earlier = published_run(db, declared.StudyTable.step, study.name)
    if published_run(db, "store", study.name) or published_run(db, "adr", study.name) not in (None, earlier):
        raise InputError(f"{study.path}: Other results are kept under the name {study.name}. Choose another.")
    records = Records(db, log.run_id, study.name)
    retract_own(db, study.name)
    # Reading them again could undo the terms or the linker that the site chose.
    if study.reactions and not db.count("results.note_read"):
        pipeline.read_notes([], None)
    described = _run_steps(pipeline, study, study.data, records, out, schema) if study.data else ""
    if study.reactions:
        with _placed(study, "[reactions]"):
            pipeline.date_events(pipeline.select_cohort(study.reactions.cohort))
            pipeline.score_reactions(study.reactions.settings, study.name, schema)
        described = f"{described} Reactions were sought in {db.count('work.subject'):,} persons.".strip()
    elif published_run(db, "adr", study.name):
        log.publish("adr", study.name)

    definition = json.dumps({key: asdict(study)[key] for key in ("steps", "outputs")}, default=str)
    records.add_row(
        declared.Study,
        title=study.title,
        description=study.description,
        data=described,
        definition=definition,
    )
    records.add_row(StudyProtocol, settings=study.protocol)
    log.publish(declared.StudyTable.step, study.name)


def _run_steps(
    pipeline: Pipeline, study: Study, data: Data, records: Records, out: Path, schema: str | None
) -> str:
    """Run the steps, write the outputs, and return a sentence on the data."""
    log = pipeline.log
    with log.step("data") as outcome, _placed(study, "[data]"):
        adata, described = data.load(pipeline)
        outcome(described)

    with log.step("analysis") as outcome:
        steps = _Steps(records, study, adata)
        for number, step in enumerate(study.steps, 1):
            with _placed(study, step_place(number, step.run)), progress.step(step.title or step.run):
                steps.run(number, step)
        gave = f"{counted(steps.tables, 'table')} and {counted(steps.figures, 'plot')}"
        outcome(f"{counted(len(study.steps), 'step')} gave {gave}.")

    for number, output in enumerate(study.outputs, 1):
        with log.step(f"output {number}") as outcome, _placed(study, f"output {number}"):
            outcome(write_output(records, study, output, steps.adata, write_schema(pipeline.db, schema)))
    if study.save_data:
        with _placed(study, "save_data"), whole_file(out / "data.h5ad") as draft:
            steps.adata.write_h5ad(draft, compression="gzip", compression_opts=1)
    return described


@contextmanager
def _placed(study: Study, place: str) -> Iterator[None]:
    try:
        yield
    except SequelaError as error:
        raise InputError(f"{study.path}, {place}: {error}") from None
    except Exception as error:
        # A library's own message could quote a patient's record.
        raise InputError(
            f"{study.path}, {place}: It failed with {type(error).__name__}. Check its parameters, or set "
            "SEQUELA_DEBUG=1 to see more."
        ) from error


class _Steps:
    """The data as they pass from step to step."""

    def __init__(self, records: Records, study: Study, adata: AnnData) -> None:
        self._records, self._study, self.adata = records, study, adata
        self._results: dict[str, Any] = {}
        self.tables = self.figures = 0

    def run(self, number: int, step: Step) -> None:
        started, before = time.perf_counter(), Snapshot(self.adata)
        parameters = calls.seeded(step.run, step.parameters, self._study.seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = calls.call(step.run, parameters, self.adata, self._results)
            # As in statsmodels, ols and glm give a model that is yet to be fitted.
            if hasattr(result, "exog") and hasattr(result, "fit"):
                result = result.fit()
        if step.id is not None:
            self._results[step.id] = self.adata.copy() if result is None else result
        remarks = [str(each.message) for each in caught if _is_for_users(each)]
        if step.run.startswith("pl."):
            self._keep_figure(number, result)
        elif isinstance(result, AnnData):
            self.adata = result.copy() if step.id is not None else result
        else:
            tables = dict(returned_tables(step.run, result)) or dict(before.changes(self.adata))
            remarks += self._keep_tables(number, step.title or step.run, tables)
            effects = effects_in(result, self.adata, self._study.protocol)
            self._records.add(
                StudyEffect, effects.assign(step_number=number, step_title=step.title or step.run)
            )
        self._records.add_row(
            declared.StudyStep,
            step_number=number,
            title=step.title or step.run,
            function_name=step.run,
            parameters=json.dumps(parameters, default=str, ensure_ascii=False),
            row_count=self.adata.n_obs,
            feature_count=self.adata.n_vars,
            remark=" ".join(dict.fromkeys(remarks)) or None,
            seconds=time.perf_counter() - started,
        )

    def _keep_tables(self, number: int, title: str, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
        """Yield a remark for each table that is not stored."""
        room, kept = MOST_CELLS_PER_STEP, []
        for name, table in tables.items():
            if table.empty:
                yield f"The table {name!r} is empty."
            elif is_about_patients(table, self.adata):
                yield f"The table {name!r} is about single patients, and was not stored."
            elif table.size > room:
                yield f"The table {name!r} was not stored: a step may store {MOST_CELLS_PER_STEP:,} cells."
            else:
                room, self.tables = room - table.size, self.tables + 1
                kept.append(cells(table).assign(table_name=name))
        if kept:
            self._records.add(
                declared.StudyValue, pd.concat(kept).assign(step_number=number, step_title=title)
            )

    def _keep_figure(self, number: int, drawn: Any) -> None:
        from matplotlib import pyplot

        figure, picture = drawn.get_figure(root=True), io.BytesIO()
        dpi = min(_DOTS_PER_INCH, _MOST_PIXELS_A_SIDE / max(figure.get_size_inches()))
        figure.savefig(picture, format="png", dpi=dpi)
        pyplot.close(figure)
        self._records.add_row(
            declared.StudyFigure, step_number=number, png=b64encode(picture.getvalue()).decode()
        )
        self.figures += 1


def _is_for_users(warning: warnings.WarningMessage) -> bool:
    return not issubclass(
        warning.category, DeprecationWarning | PendingDeprecationWarning | FutureWarning | ResourceWarning
    )
