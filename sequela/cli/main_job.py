"""`run`, its steps, and what feeds or undoes it."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from sequela.cli.options import (
    FLAG,
    CandidateOptions,
    CohortOptions,
    DatabaseOptions,
    LoadOptions,
    NoteOptions,
    Out,
    ReactionOptions,
    StoreOptions,
    WritingOptions,
    option,
)
from sequela.cli.terminal import console, showing_progress
from sequela.outputs import DEFAULT_OUT

_INPUTS = "FHIR or OMOP files, folders and archives, or an Athena download."
Identifiers = Annotated[bool, option(FLAG, "Show person ids and dates in the report.", "--identifiers")]


def run(
    database: WritingOptions,
    reactions: ReactionOptions,
    candidates: CandidateOptions,
    loading: LoadOptions,
    notes: NoteOptions,
    cohort: CohortOptions,
    inputs: Annotated[
        list[Path] | None, typer.Argument(help=f"{_INPUTS} With none, it works on the CDM in --db.")
    ] = None,
    out: Out = DEFAULT_OUT,
    identifiers: Identifiers = False,
) -> None:
    """Load, read notes, build the store, score reactions, write them back and report."""
    settings = reactions.given() | candidates.given() | loading.given() | notes.given() | cohort.given()
    with showing_progress():
        summary = database.connect().run(inputs, out=out, identifiers=identifiers, **settings)
    console.print(summary)
    if summary.name != "main":
        console.print(f"Kept under the name {summary.name}. Give that as --name to `export` or `report`.")


def load(
    database: DatabaseOptions,
    loading: LoadOptions,
    inputs: Annotated[list[Path], typer.Argument(help=_INPUTS)],
) -> None:
    """Load FHIR or OMOP files into the CDM."""
    with showing_progress():
        summary = database.connect().load(inputs, **loading.given())
    console.print(summary)


def notes(database: DatabaseOptions, reading: NoteOptions, cohort: CohortOptions) -> None:
    """Find symptom and drug mentions in notes."""
    with showing_progress():
        summary = database.connect().notes(**reading.given(), **cohort.given())
    console.print(summary)


def _exportable(path: Path | None) -> Path | None:
    """Refuses a name before the store is built, which may take long."""
    if path:
        from omop_adapter.store.export import FORMATS

        if path.suffix.lower() not in FORMATS:
            raise typer.BadParameter(f"the name must end in one of {', '.join(FORMATS)}.")
    return path


def store(
    database: DatabaseOptions,
    settings: StoreOptions,
    cohort: CohortOptions,
    export: Annotated[
        Path | None, option("FILE", "Also write it as .h5ad, .zarr or .parquet.", callback=_exportable)
    ] = None,
    wide_views: Annotated[bool, option(FLAG, "Add views with a column per feature.", "--wide-views")] = False,
) -> None:
    """Build the visit-by-feature store, its quality metrics and strata."""
    connection = database.connect()
    with showing_progress():
        summary = connection.build_store(**settings.given(), **cohort.given())
    console.print(summary, f"Kept under the name {summary.name}.")
    if export:
        console.print(f"Written to {connection.export_store(export, summary.name)}")
    if wide_views:
        console.print(f"Views: {', '.join(connection.create_wide_views(summary.name))}")


def adr(
    database: WritingOptions, reactions: ReactionOptions, candidates: CandidateOptions, cohort: CohortOptions
) -> None:
    """Score drug-reaction signals and cases, and write highly probable reactions back."""
    settings = reactions.given() | candidates.given() | cohort.given()
    with showing_progress():
        summary = database.connect().adr(**settings)
    console.print(summary)
    naming = "" if summary.name == "main" else f" --name {shlex.quote(summary.name)}"
    console.print(f"Kept under the name {summary.name}. For the report, run `sequela report{naming}`.")


def report(
    database: DatabaseOptions,
    out: Out = DEFAULT_OUT,
    name: Annotated[str, option("NAME", "The name that the results are kept under.")] = "main",
    identifiers: Identifiers = False,
) -> None:
    """Write the HTML report of the published results."""
    console.print(f"Report: {database.connect().report(out, name=name, identifiers=identifiers)}")


def retract(database: DatabaseOptions) -> None:
    """Remove exactly the rows that Sequela wrote back."""
    console.print(database.connect().retract())


def opinions(
    database: DatabaseOptions,
    file: Annotated[Path, typer.Argument(help="A table of opinions on pairs or cases.")],
) -> None:
    """Record experts' opinions, which every later run weighs."""
    recorded = database.connect().import_opinions(file)
    console.print(f"New opinions recorded: {recorded:,}. The next `sequela run` or `adr` weighs them.")
