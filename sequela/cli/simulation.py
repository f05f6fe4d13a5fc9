"""Commands that make up their own patients."""

import shlex
from pathlib import Path
from typing import Annotated

import sequela as sq
from sequela.cli.options import Out, option
from sequela.cli.terminal import console, showing_progress

Patients = Annotated[int, option("N", "How many patients.")]
Seed = Annotated[int, option("N", "The same seed gives the same hospital.")]


def demo(out: Out = Path("sequela-demo"), patients: Patients = 3000, seed: Seed = 0) -> None:
    """Run the main job on a small simulated hospital, and see what it finds."""
    with showing_progress():
        result = sq.demo(out, patients, seed)
    console.print(result.summary)
    _suggest("Dashboard:", "serve", "--db", out / "demo.duckdb")
    marks = result.marks
    console.print(
        f"Found {marks.found} of {marks.planted} planted reactions, with {marks.false} false signals."
    )


def simulate(
    out: Out = Path("hospital"),
    patients: Patients = 20_000,
    seed: Seed = 0,
    world: Annotated[str, option("WORLD", "How drugs harm: adds, scales, mixed or null.")] = "mixed",
    drugs: Annotated[int | None, option("N", "How many ingredients.", show_default="48")] = None,
    symptoms: Annotated[int | None, option("N", "How many symptoms.", show_default="20")] = None,
    strength: Annotated[
        float | None, option("FACTOR", "Multiplies every drug's excess hazard.", show_default="1.0")
    ] = None,
    notes: Annotated[
        float | None, option("SHARE", "The share of uneventful visits with a note.", show_default="0.15")
    ] = None,
    note_bytes: Annotated[int | None, option("N", "Pad notes to about this length.")] = None,
    file_format: Annotated[
        str | None, option("FORMAT", "parquet or csv.", "--format", show_default="parquet")
    ] = None,
) -> None:
    """Write a simulated OMOP hospital, with leaflets and the true cause of every symptom."""
    chosen = {name: value for name, value in locals().items() if value is not None}
    with showing_progress():
        hospital = sq.simulate(chosen.pop("out"), **chosen)
    console.print(f"{sum(hospital.rows.values()):,} rows written.")
    _suggest("Next:", "run", hospital.cdm, "--leaflets", hospital.leaflets, "--controls", hospital.controls)


def _suggest(lead: str, *arguments: str | Path) -> None:
    console.print(lead, "sequela", shlex.join(map(str, arguments)), soft_wrap=True)
