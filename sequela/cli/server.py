"""The commands that run the server and manage its tokens."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sequela.cli.options import DatabaseOptions, WritingOptions, option
from sequela.cli.terminal import console

if TYPE_CHECKING:
    from sequela.api import Connection
    from sequela.server.remote import RemoteTokens

Name = Annotated[str, typer.Argument(help="Who or what holds the token, as the audit trail names them.")]
Server = Annotated[
    str | None,
    option("URL", "Ask the Sequela that is serving there, in place of --db. Needs SEQUELA_TOKEN."),
]


def serve(
    database: WritingOptions,
    port: Annotated[
        int | None, option("PORT", "The port to listen on. 0 takes a free one.", show_default="8000")
    ] = None,
    host: Annotated[str | None, option("HOST", "The address to listen on.", show_default="127.0.0.1")] = None,
    config: Annotated[
        Path | None, option("FILE", "A TOML file of settings. --port and --host override it.")
    ] = None,
) -> None:
    """Receive FHIR notifications, and serve the dashboard, CDS Hooks and the API."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("sequela").setLevel(logging.INFO)
    database.connect().serve(host=host, port=port, config=config)


def add_token(
    database: DatabaseOptions,
    name: Name,
    rights: Annotated[
        list[str], option("RIGHTS", "Some of send, read and review, with commas.", "--rights", "--scope")
    ] = ["read"],  # noqa: B006 (typer never changes it)
    days: Annotated[float | None, option("DAYS", "Let it expire after this many days.")] = None,
    server: Server = None,
) -> None:
    """Make a token and print it. Only its hash is kept."""
    listed = ",".join(rights).replace(",", " ").split()
    print(_keeper(database, server).add_token(name, listed, days=days))


def list_tokens(database: DatabaseOptions, server: Server = None) -> None:
    """Show each token's name, rights and state."""
    from sequela.summary import as_table

    rows = [
        {
            "name": token.name,
            "rights": ", ".join(token.rights),
            "made": f"{token.created_at:%Y-%m-%d}",
            "expires": f"{token.expires_at:%Y-%m-%d}" if token.expires_at else "never",
            "state": "revoked" if token.revoked_at else "valid" if token.is_valid else "expired",
        }
        for token in _keeper(database, server).tokens()
    ]
    console.print(as_table(rows, **{name: name for name in rows[0]}) if rows else "There are no tokens.")


def revoke_token(database: DatabaseOptions, name: Name, server: Server = None) -> None:
    """Stop a token, and the sessions that were begun with it."""
    _keeper(database, server).revoke_token(name)
    console.print(f"Revoked {name}.")


def _keeper(database: DatabaseOptions, server: str | None) -> "Connection | RemoteTokens":
    if not server:
        return database.connect()
    from sequela.server.remote import RemoteTokens

    return RemoteTokens(server)
