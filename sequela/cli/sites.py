"""Commands for those who look after a site's database, and for studies across sites."""

from pathlib import Path
from typing import Annotated

import typer

import sequela as sq
from sequela.cli.options import DatabaseOptions, Files, Out, WritingOptions, option
from sequela.cli.terminal import console
from sequela.outputs import DEFAULT_NETWORK_OUT, MIN_CELL_COUNT


def check(database: WritingOptions) -> None:
    """Say whether the connection, rights, tables and vocabulary will do, and how to fix them."""
    readiness = database.connect().check()
    console.print(readiness)
    raise typer.Exit(0 if readiness.ready else 1)


def dictionary() -> None:
    """Print what every result table and column means, as Markdown."""
    typer.echo(sq.data_dictionary(), nl=False)


def export(
    database: DatabaseOptions,
    out: Out,
    name: Annotated[str, option("NAME", "The study or run to export.")] = "main",
    site: Annotated[str | None, option("NAME", "What to call this site. By default, a digest.")] = None,
    min_cell_count: Annotated[int, option("N", "Hide counts below this, other than 0.")] = MIN_CELL_COUNT,
) -> None:
    """Write aggregates for a network study, in OHDSI's results format."""
    typer.echo(database.connect().export(out, name=name, site=site, min_cell_count=min_cell_count))


def synthesize(
    exports: Annotated[list[Path], typer.Argument(help="The sites' exports: folders or archives.")],
    out: Out = DEFAULT_NETWORK_OUT,
    leaflets: Annotated[Files, option("FILE", "Known pairs, in place of the sites' own. Repeatable.")] = None,
    controls: Annotated[
        Files, option("FILE", "Negative controls, in place of the sites' own. Repeatable.")
    ] = None,
) -> None:
    """Pool several sites' exports into signals, effects and forest plots. Needs no database."""
    typer.echo(sq.synthesize(*exports, out=out, leaflets=leaflets, controls=controls))
