"""Every command, under the headings and in the order that `sequela --help` shows."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

import sequela as sq
from sequela.cli import exchange, main_job, research, server, simulation, sites
from sequela.cli.groups import with_groups
from sequela.cli.options import FLAG, option

_SERVING = "The server and FHIR"
_SECTIONS: dict[str, list[Any]] = {
    "The main job": [main_job.run, main_job.retract, main_job.opinions],
    "Its steps": [main_job.load, main_job.notes, main_job.store, main_job.adr, main_job.report],
    "Simulated patients": [simulation.demo, simulation.simulate],
    "Research": [research.analyze, research.evaluate],
    "Sites and networks": [sites.check, sites.dictionary, sites.export, sites.synthesize],
    _SERVING: [server.serve, exchange.pull, exchange.findings, exchange.unsubscribe],
}
_TOKEN_COMMANDS: dict[str, Callable[..., None]] = {
    "add": server.add_token,
    "list": server.list_tokens,
    "revoke": server.revoke_token,
}

app = typer.Typer(
    help="Which drug caused which reaction, from FHIR or OMOP data. Try `sequela demo`.\n\n"
    "Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _heading, _commands in _SECTIONS.items():
    for _command in _commands:
        app.command(rich_help_panel=_heading)(with_groups(_command))

_tokens = typer.Typer(help="Add, list and revoke the server's tokens.", no_args_is_help=True)
for _name, _command in _TOKEN_COMMANDS.items():
    _tokens.command(_name)(with_groups(_command))
app.add_typer(_tokens, name="token", rich_help_panel=_SERVING)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(sq.__version__)
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[bool, option(FLAG, "Show the version.", "--version", callback=_show_version)] = False,
) -> None: ...
