"""One function per command. Each calls the Python API and prints what it returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

import sequela as sq
from omop_adapter.progress import shown_on
from sequela.cli.options import (
    CandidateOptions,
    CohortOptions,
    DatabaseOptions,
    LoadOptions,
    NoteOptions,
    ReactionOptions,
    StoreOptions,
    WritingOptions,
    with_groups,
)
from sequela.outputs import DEFAULT_OUT, make_folder

app = typer.Typer(
    help="Which drug caused which reaction, from FHIR or OMOP data. Try `sequela demo`.\n\n"
    "Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
console = Console(markup=False, highlight=False, emoji=False)

INPUTS = "FHIR or OMOP files, folders and archives, or an Athena download."
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Identifiers = Annotated[bool, typer.Option("--identifiers", help="Show person ids and dates in the report.")]
Patients = Annotated[int, typer.Option(help="How many patients.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same hospital.")]


@contextmanager
def showing_progress() -> Iterator[None]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with shown_on(
        Progress(*columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False)
    ):
        yield


def _show_version(asked: bool) -> None:
    if asked:
        console.print(sq.__version__)
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None: ...


@app.command()
@with_groups
def run(
    database: WritingOptions,
    reactions: ReactionOptions,
    loading: LoadOptions,
    notes: NoteOptions,
    cohort: CohortOptions,
    inputs: Annotated[list[Path] | None, typer.Argument(help=f"{INPUTS} With none, the CDM in --db.")] = None,
    out: Out = DEFAULT_OUT,
    identifiers: Identifiers = False,
) -> None:
    """The main job: load, notes, store, strata, reactions, write-back and a report."""
    settings = reactions.given() | loading.given() | notes.given() | cohort.given()
    with showing_progress():
        summary = sq.connect(**database.given()).run(inputs, out=out, identifiers=identifiers, **settings)
    console.print(summary)


@app.command()
def demo(out: Out = Path("sequela-demo"), patients: Patients = 3000, seed: Seed = 0) -> None:
    """Run the main job on a small simulated hospital, and see what it finds."""
    with showing_progress():
        result = sq.demo(out, patients, seed)
    console.print(result.summary)
    marks = result.marks
    console.print(
        f"Found {marks.found} of {marks.planted} planted reactions, with {marks.false} false signals."
    )


@app.command()
@with_groups
def load(
    database: DatabaseOptions,
    loading: LoadOptions,
    inputs: Annotated[list[Path], typer.Argument(help=INPUTS)],
) -> None:
    """Load FHIR or OMOP files into the CDM."""
    with showing_progress():
        summary = sq.connect(**database.given()).load(inputs, **loading.given())
    console.print(summary)


@app.command()
@with_groups
def notes(database: DatabaseOptions, reading: NoteOptions, cohort: CohortOptions) -> None:
    """Find symptom and drug mentions in notes."""
    with showing_progress():
        summary = sq.connect(**database.given()).notes(**reading.given(), **cohort.given())
    console.print(summary)


@app.command()
@with_groups
def store(
    database: DatabaseOptions,
    settings: StoreOptions,
    cohort: CohortOptions,
    export: Annotated[Path | None, typer.Option(help="Also write it as .h5ad, .zarr or .parquet.")] = None,
    wide_views: Annotated[
        bool, typer.Option("--wide-views", help="Add views with a column per feature.")
    ] = False,
) -> None:
    """Build the visit-by-feature store, its quality metrics and strata."""
    connection = sq.connect(**database.given())
    with showing_progress():
        summary = connection.build_store(**settings.given(), **cohort.given())
    console.print(summary, f"Kept under the name {summary.name}.")
    if export:
        console.print(f"Written to {connection.export_store(export, summary.name)}")
    if wide_views:
        console.print(f"Views: {', '.join(connection.create_wide_views(summary.name))}")


@app.command()
@with_groups
def adr(database: WritingOptions, reactions: ReactionOptions, cohort: CohortOptions) -> None:
    """Score drug-reaction signals and cases, and write probable reactions back."""
    with showing_progress():
        summary = sq.connect(**database.given()).adr(**reactions.given(), **cohort.given())
    console.print(summary)


@app.command()
@with_groups
def report(
    database: DatabaseOptions,
    out: Out = DEFAULT_OUT,
    name: Annotated[str, typer.Option(help="The name that the results are kept under.")] = "main",
    identifiers: Identifiers = False,
) -> None:
    """Write the HTML report of the published results."""
    console.print(f"Report: {sq.connect(**database.given()).report(out, name=name, identifiers=identifiers)}")


@app.command()
@with_groups
def analyze(
    database: WritingOptions,
    study: Annotated[Path, typer.Argument(help="A TOML file that declares the data, steps and outputs.")],
    out: Annotated[Path | None, typer.Option(help="The folder to write to; else sequela-out/NAME.")] = None,
) -> None:
    """Run a declared study into result tables and a report."""
    with showing_progress():
        summary = sq.connect(**database.given()).analyze(study, out=out)
    console.print(summary)


@app.command()
@with_groups
def retract(database: DatabaseOptions) -> None:
    """Remove exactly the rows that Sequela wrote back."""
    console.print(sq.connect(**database.given()).retract())


@app.command()
@with_groups
def opinions(
    database: DatabaseOptions,
    file: Annotated[Path, typer.Argument(help="A table of opinions on pairs or cases.")],
) -> None:
    """Record experts' opinions, which every later run weighs."""
    recorded = sq.connect(**database.given()).import_opinions(file)
    console.print(f"{recorded:,} new opinions recorded. Run `sequela adr` to weigh them.")


@app.command()
@with_groups
def evaluate(
    database: DatabaseOptions,
    candidates: CandidateOptions,
    cohort: CohortOptions,
    heart: Annotated[
        Path | None, typer.Option(help="Run the heart experiment on UCI's processed.cleveland.data instead.")
    ] = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Repeat the DEP-DST paper's experiments, out of fold."""
    from sequela.summary import as_table

    with showing_progress():
        if heart:
            tables = {"heart": sq.heart_experiment(heart, seed=candidates.seed or 0)}
        else:
            ablation = sq.connect(**database.given()).evaluate(**candidates.given(), **cohort.given())
            tables = {"ablation": ablation.scores, "confusion": ablation.confusion}
    scores = next(iter(tables.values()))
    console.print(as_table(scores.to_dict("records"), **{name: name.replace("_", " ") for name in scores}))
    out = make_folder(out)
    for name, table in tables.items():
        table.to_csv(out / f"{name}.csv", index=False)
        console.print(f"Written to {out / name}.csv")


@app.command()
def simulate(
    out: Out = Path("hospital"),
    patients: Patients = 20_000,
    seed: Seed = 0,
    world: Annotated[str, typer.Option(help="How drugs harm: adds, scales, mixed or null.")] = "mixed",
    drugs: Annotated[int | None, typer.Option(help="How many ingredients.")] = None,
    symptoms: Annotated[int | None, typer.Option(help="How many symptoms.")] = None,
    strength: Annotated[float | None, typer.Option(help="Multiplies every drug's excess hazard.")] = None,
    notes: Annotated[float | None, typer.Option(help="The share of quiet visits with a note.")] = None,
    note_bytes: Annotated[int | None, typer.Option(help="Pad notes to about this length.")] = None,
    file_format: Annotated[str | None, typer.Option("--format", help="parquet or csv.")] = None,
) -> None:
    """Write a simulated OMOP hospital, with leaflets and the true cause of every symptom."""
    chosen = {name: value for name, value in locals().items() if value is not None}
    with showing_progress():
        hospital = sq.simulate(chosen.pop("out"), **chosen)
    console.print(f"{sum(hospital.rows.values()):,} rows written. Next:")
    files = f"{hospital.cdm} --leaflets {hospital.leaflets} --controls {hospital.controls}"
    console.print(f"  sequela run {files}", soft_wrap=True)
