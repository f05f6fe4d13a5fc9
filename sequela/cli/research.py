"""Declared studies, and the DEP-DST paper's experiments."""

from pathlib import Path
from typing import Annotated

import typer

import sequela as sq
from omop_adapter.scratch import whole_files
from sequela.cli.options import CandidateOptions, CohortOptions, DatabaseOptions, Out, WritingOptions, option
from sequela.cli.terminal import console, showing_progress
from sequela.outputs import DEFAULT_OUT, make_folder


def analyze(
    database: WritingOptions,
    study: Annotated[Path, typer.Argument(help="A TOML file that declares the data, steps and outputs.")],
    out: Annotated[
        Path | None, option("DIR", "The folder to write to. By default the study's name, in sequela-out.")
    ] = None,
) -> None:
    """Run a declared study into result tables and a report."""
    with showing_progress():
        summary = database.connect().analyze(study, out=out)
    console.print(summary)


def evaluate(
    database: DatabaseOptions,
    candidates: CandidateOptions,
    cohort: CohortOptions,
    heart: Annotated[
        Path | None, option("FILE", "Run the heart experiment instead, on UCI's processed.cleveland.data.")
    ] = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Repeat the DEP-DST paper's experiments, on patients that the models have not seen."""
    from sequela.summary import as_table

    with showing_progress():
        if heart:
            tables = {"heart": sq.heart_experiment(heart, seed=candidates.seed or 0)}
        else:
            ablation = database.connect().evaluate(**candidates.given(), **cohort.given())
            tables = {"ablation": ablation.scores, "confusion": ablation.confusion}
    scores = next(iter(tables.values()))
    console.print(as_table(scores.to_dict("records"), **{name: name.replace("_", " ") for name in scores}))
    out = make_folder(out)
    with whole_files(out) as drafts:
        for name, table in tables.items():
            table.to_csv(drafts / f"{name}.csv", index=False)
    console.print(f"Written to {out}: {', '.join(f'{name}.csv' for name in tables)}")
