"""Commands for a study across several sites."""

from pathlib import Path
from typing import Annotated

import typer

import sequela as sq
from sequela.cli.commands import app
from sequela.cli.options import DatabaseOptions, Files, with_groups
from sequela.outputs import DEFAULT_OUT


@app.command()
@with_groups
def export(
    database: DatabaseOptions,
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    name: Annotated[str, typer.Option(help="The study or run to export.")] = "main",
    site: Annotated[str | None, typer.Option(help="What to call this site; else a digest names it.")] = None,
    min_cell_count: Annotated[int, typer.Option(help="Counts below this, bar 0, are hidden.")] = 5,
) -> None:
    """Write aggregates for a network study, in OHDSI's results format."""
    typer.echo(
        sq.connect(**database.given()).export(out, name=name, site=site, min_cell_count=min_cell_count)
    )


@app.command()
def synthesize(
    exports: Annotated[list[Path], typer.Argument(help="The sites' exports: folders or archives.")],
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = DEFAULT_OUT / "network",
    leaflets: Annotated[
        Files, typer.Option(help="Known pairs, in place of the sites' own. Repeatable.")
    ] = None,
    controls: Annotated[Files, typer.Option(help="Negative controls, likewise. Repeatable.")] = None,
) -> None:
    """Pool several sites' exports into signals, effects and forest plots. Needs no database."""
    typer.echo(sq.synthesize(*exports, out=out, leaflets=leaflets, controls=controls))
