"""Commands for those who look after a site's database."""

import typer

import sequela as sq
from sequela.cli.commands import app, console
from sequela.cli.options import WritingOptions, with_groups


@app.command()
@with_groups
def check(database: WritingOptions) -> None:
    """Say whether the connection, rights, tables and vocabulary will do, and how to fix them."""
    readiness = sq.connect(**database.given()).check()
    console.print(readiness)
    raise typer.Exit(0 if readiness.ready else 1)


@app.command()
def dictionary() -> None:
    """Print what every result table and column means, as Markdown."""
    typer.echo(sq.data_dictionary(), nl=False)
