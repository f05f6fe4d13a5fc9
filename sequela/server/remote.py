"""Manages tokens and pulls through a running server, for when it holds the DuckDB file."""

from __future__ import annotations

import ssl
import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

import httpx
import msgspec

from omop_adapter.errors import InputError, SequelaError
from sequela.server.access.tokens import Token
from sequela.server.settings import TOKEN_VARIABLE, secret


class RemoteTokens:
    def __init__(self, url: str) -> None:
        self._url = url

    def add_token(self, name: str, rights: Iterable[str], *, days: float | None = None) -> str:
        return self._ask("POST", "", {"name": name, "rights": list(rights), "days": days}).json()["token"]

    def tokens(self) -> list[Token]:
        return msgspec.json.decode(self._ask("GET", "").content, type=list[Token])

    def revoke_token(self, name: str) -> None:
        self._ask("DELETE", f"/{quote(name, safe='')}")

    def _ask(self, method: str, path: str, content: Any = None) -> httpx.Response:
        return _ask(self._url, method, f"/api/tokens{path}", content)


def pull_through(url: str, asked: dict[str, Any]) -> str:
    """Wait for the pull, and return its outcome in words."""
    _ask(url, "POST", "/api/exchange/pull", asked)
    while (state := _ask(url, "GET", "/api/exchange").json()["pull"])["status"] == "running":
        time.sleep(0.5)
    if state["status"] != "done":
        raise SequelaError(state["outcome"] or "The server was restarted during the pull. Ask again.")
    return state["outcome"]


def _ask(url: str, method: str, path: str, content: Any = None) -> httpx.Response:
    """Call the API of the Sequela at `url`, as its owner."""
    if not (token := secret(TOKEN_VARIABLE)):
        raise InputError(f"Set {TOKEN_VARIABLE} to the owner's token, which the server showed or was given.")
    try:
        answer = httpx.request(
            method,
            f"{url.rstrip('/')}{path}",
            json=content,
            headers={b"Authorization": f"Bearer {token}".encode()},
            timeout=30,
            # The system's certificates include the hospital's own, which httpx's list lacks.
            verify=ssl.create_default_context(),
            # No proxy from the environment may see the token.
            trust_env=False,
        )
    except (httpx.TransportError, httpx.InvalidURL) as error:
        cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise InputError(f"No server answers at {url} ({cause}).") from None
    if answer.is_success and (
        answer.status_code == 204 or answer.headers.get("content-type") == "application/json"
    ):
        return answer
    if answer.headers.get("content-type") == "application/fhir+json":
        raise InputError(answer.json()["issue"][0]["diagnostics"])
    raise InputError(f"{url} answered {answer.status_code}. Is that Sequela's address?")
