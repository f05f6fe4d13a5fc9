"""The commands that exchange data with a FHIR server."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from omop_adapter.errors import InputError, SequelaError
from sequela.cli.groups import OptionGroup
from sequela.cli.options import FLAG, DatabaseOptions, option
from sequela.cli.terminal import console, showing_progress

_fhir = partial(option, rich_help_panel="FHIR server")
_CONFIG = "The TOML file that `serve` takes. Its fhir section is read."


@dataclass
class FhirOptions(OptionGroup):
    config: Annotated[Path | None, _fhir("FILE", _CONFIG)] = None
    source_name: Annotated[
        str | None, _fhir("NAME", "The name that this system's data are loaded under.")
    ] = None
    token_file: Annotated[Path | None, _fhir("FILE", "A bearer token, in place of SEQUELA_FHIR_TOKEN.")] = (
        None
    )
    client_id: Annotated[str | None, _fhir("ID", "The client's id, for SMART Backend Services.")] = None
    private_key: Annotated[Path | None, _fhir("FILE", "The client's RSA or P-384 key, in PEM form.")] = None
    key_id: Annotated[str | None, _fhir("KID", "The id of that key.")] = None
    token_url: Annotated[str | None, _fhir("URL", "The token endpoint, if it is on another host.")] = None
    allow_http: Annotated[bool | None, _fhir(FLAG, "Allow plain HTTP beyond loopback.", "--allow-http")] = (
        None
    )


def pull(
    database: DatabaseOptions,
    fhir: FhirOptions,
    url: Annotated[
        str | None, typer.Argument(help="The FHIR server's base URL, unless --config has it.")
    ] = None,
    method: Annotated[str, option("METHOD", "export, search, or auto: export if it is offered.")] = "auto",
    everything: Annotated[
        bool, option(FLAG, "Read everything, not only what has changed.", "--everything")
    ] = False,
    group: Annotated[str | None, option("ID", "Export only the members of this Group.")] = None,
    type_filter: Annotated[list[str] | None, option("QUERY", "An export's _typeFilter. Repeatable.")] = None,
    types: Annotated[
        list[str] | None, option("TYPE", "Only this type of resource. Repeatable.", "--type")
    ] = None,
    file_host: Annotated[list[str] | None, _fhir("HOST", "Another host of export files. Repeatable.")] = None,
    server: Annotated[
        str | None, option("URL", "Ask the Sequela that is serving there to pull. Needs SEQUELA_TOKEN.")
    ] = None,
) -> None:
    """Load from a FHIR server, by Bulk Data export or by search."""
    asked = {"method": method, "everything": everything, "group": group, "type_filters": type_filter or []}
    if server:
        from sequela.server.remote import pull_through

        if url or types or file_host or fhir.given():
            raise InputError(
                "With --server, the FHIR server's settings are those that Sequela is serving with."
            )
        console.print(pull_through(server, asked))
        return
    with showing_progress():
        result = database.connect().pull(url, types=types, file_hosts=file_host, **asked, **fhir.given())
    console.print(result.loaded or "Nothing has changed.")
    console.print(f"Read by {result.method}, up to {result.until:%Y-%m-%d %H:%M:%S %z}.")


def findings(
    database: DatabaseOptions,
    fhir: FhirOptions,
    out: Annotated[Path | None, option("DIR", "Write them to this folder, as NDJSON.")] = None,
    send: Annotated[bool, option(FLAG, "Send them to the FHIR server.", "--send")] = False,
    withdraw: Annotated[bool, option(FLAG, "Withdraw all that were sent there.", "--withdraw")] = False,
    url: Annotated[str | None, _fhir("URL", "The FHIR server's base URL, unless --config has it.")] = None,
) -> None:
    """Write or send the highly probable reactions as FHIR resources."""
    if (send and withdraw) or not (out or send or withdraw):
        raise InputError("Give --out, or one of --send and --withdraw.")
    connection = database.connect()
    for each in connection.findings(out) if out else []:
        console.print(f"{each.standing:,} findings, and {each.withdrawn:,} withdrawn, in {each.folder}")
    if send or withdraw:
        counts = connection.send_findings(url, withdraw=withdraw, **fhir.given())
        console.print(f"{counts['sent']:,} sent, {counts['withdrawn']:,} withdrawn.")
        if counts["refused"]:
            raise SequelaError(f"{counts['refused']:,} were refused. The table sent_finding says why.")


def unsubscribe(config: Annotated[Path, option("FILE", _CONFIG)]) -> None:
    """Delete the subscriptions that `serve` registered on the FHIR server."""
    from sequela import exchange

    console.print(f"{exchange.unsubscribe(config):,} subscriptions deleted.")
