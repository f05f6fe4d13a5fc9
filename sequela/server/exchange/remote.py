"""Asks a running Sequela to pull, for when it holds the DuckDB file."""

from __future__ import annotations

import time
from typing import Any

from omop_adapter.errors import SequelaError
from sequela.server.remote import ask


def pull_through(url: str, asked: dict[str, Any]) -> str:
    """Wait for the pull, and return its outcome in words."""
    ask(url, "POST", "/api/exchange/pull", asked)
    while (state := ask(url, "GET", "/api/exchange").json()["pull"])["status"] == "running":
        time.sleep(0.5)
    if state["status"] != "done":
        raise SequelaError(state["outcome"] or "The server was restarted during the pull. Ask again.")
    return state["outcome"]
