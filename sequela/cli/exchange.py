"""The commands that exchange data with a FHIR server."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import sequela as sq
from omop_adapter.errors import InputError, SequelaError
from sequela.cli.commands import app, console, showing_progress
from sequela.cli.options import DatabaseOptions, Options, with_groups


def _fhir(text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel="FHIR server")


@dataclass
class FhirOptions(Options):
    config: Annotated[Path | None, _fhir("The server's TOML file, whose section fhir is read.")] = None
    source_name: Annotated[str | None, _fhir("The name that this system's data are loaded under.")] = None
    token_file: Annotated[Path | None, _fhir("A file with a bearer token; else SEQUELA_FHIR_TOKEN.")] = None
    client_id: Annotated[str | None, _fhir("The client's id, for SMART Backend Services.")] = None
    private_key: Annotated[Path | None, _fhir("Its RSA or P-384 key, in PEM form.")] = None
    key_id: Annotated[str | None, _fhir("That key's kid.")] = None
    token_url: Annotated[str | None, _fhir("The token endpoint, if on another host.")] = None
    allow_http: Annotated[bool | None, _fhir("Allow plain HTTP beyond loopback.", "--allow-http")] = None


@app.command()
@with_groups
def pull(
    database: DatabaseOptions,
    fhir: FhirOptions,
    url: Annotated[str | None, typer.Argument(help="The FHIR server's base URL; else from --config.")] = None,
    method: Annotated[str, typer.Option(help="export, search, or auto: export if offered.")] = "auto",
    everything: Annotated[bool, typer.Option("--everything", help="Not only what changed.")] = False,
    group: Annotated[str | None, typer.Option(help="Export only the members of this Group.")] = None,
    type_filter: Annotated[
        list[str] | None, typer.Option(help="An export's _typeFilter. Repeatable.")
    ] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only this type. Repeatable.")] = None,
    file_host: Annotated[list[str] | None, _fhir("Another host of export files. Repeatable.")] = None,
    server: Annotated[
        str | None, typer.Option(help="Have the running Sequela at this URL pull, with SEQUELA_TOKEN.")
    ] = None,
) -> None:
    """Load from a FHIR server, by Bulk Data export or by search."""
    asked = {"method": method, "everything": everything, "group": group, "type_filters": type_filter or []}
    if server:
        from sequela.server.exchange.remote import pull_through

        if url or types or file_host or fhir.given():
            raise InputError(
                "With --server, the FHIR server's settings are those that Sequela is serving with."
            )
        console.print(pull_through(server, asked))
        return
    with showing_progress():
        result = sq.connect(**database.given()).pull(
            url, types=types, file_hosts=file_host, **asked, **fhir.given()
        )
    console.print(result.loaded or "Nothing has changed.")
    console.print(f"Read by {result.method}, up to {result.until:%Y-%m-%d %H:%M:%S %z}.")


@app.command()
@with_groups
def findings(
    database: DatabaseOptions,
    fhir: FhirOptions,
    out: Annotated[Path | None, typer.Option(help="Write them to this folder, as NDJSON.")] = None,
    send: Annotated[bool, typer.Option("--send", help="Send them to the FHIR server.")] = False,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Withdraw all that were sent there.")] = False,
    url: Annotated[str | None, _fhir("Its base URL; else from --config.")] = None,
) -> None:
    """Give out the probable reactions as DetectedIssue, AdverseEvent, RiskAssessment and Provenance."""
    if (send and withdraw) or not (out or send or withdraw):
        raise InputError("Give --out, or one of --send and --withdraw.")
    connection = sq.connect(**database.given())
    for each in connection.findings(out) if out else []:
        console.print(f"{each.standing:,} findings, and {each.withdrawn:,} withdrawn, in {each.folder}")
    if send or withdraw:
        counts = connection.send_findings(url, withdraw=withdraw, **fhir.given())
        console.print(f"{counts['sent']:,} sent, {counts['withdrawn']:,} withdrawn.")
        if counts["refused"]:
            raise SequelaError(f"{counts['refused']:,} were refused. The table sent_finding says why.")


@app.command()
def unsubscribe(config: Annotated[Path, typer.Option(help="The server's TOML file.")]) -> None:
    """Delete the subscriptions that `serve` registered on the FHIR server."""
    from sequela import exchange

    console.print(f"{exchange.unsubscribe(config):,} subscriptions deleted.")
