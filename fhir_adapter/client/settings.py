"""The `[fhir]` section of the configuration file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from omop_adapter.errors import InputError

TOKEN_VARIABLE = "SEQUELA_FHIR_TOKEN"

_PLAIN_URL = re.compile(
    r"https?://(([\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[0-9a-fA-F:]+\])(:\d+)?(/[!\"$->@-~]*)?", re.ASCII
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Months, as seconds. Far larger numbers overflow timers and dates.
_MOST = 10_000_000


@dataclass(frozen=True)
class FhirServerSettings:
    """One FHIR server. `docs/reference/fhir-exchange.md` describes each setting."""

    url: str
    token_file: Path | None = None
    client_id: str | None = None
    private_key: Path | None = None
    key_id: str | None = None
    token_url: str | None = None
    scope: str | None = None
    ca_file: Path | None = None
    proxy: str | None = None
    allow_http: bool = False
    file_hosts: tuple[str, ...] = ()
    timeout_seconds: float = 60
    retries: int = 5

    types: tuple[str, ...] = ()
    since: datetime | None = None
    page_size: int = 500
    poll_seconds: float = 300
    overlap_seconds: float = 120

    endpoint: str | None = None
    topics: tuple[str, ...] = ()
    content: Literal["full-resource", "id-only", "empty"] = "full-resource"
    heartbeat_seconds: int = 60

    send_findings: bool = False

    def __post_init__(self) -> None:
        for name in ("url", "token_url", "endpoint"):
            if (url := getattr(self, name)) is not None:
                self._check_url(name, url)
        for name in ("timeout_seconds", "page_size", "poll_seconds", "heartbeat_seconds"):
            if not 0 < getattr(self, name) <= _MOST:
                raise InputError(f"The FHIR server's {name} must be above 0, and at most {_MOST:,}.")
        for name in ("retries", "overlap_seconds"):
            if not 0 <= getattr(self, name) <= _MOST:
                raise InputError(f"The FHIR server's {name} must be from 0 to {_MOST:,}.")
        if self.proxy is not None and not is_plain_url(re.sub("(?<=://)[^/@\\s]+@", "", self.proxy, count=1)):
            raise InputError("The FHIR server's proxy must be an http(s) URL.")
        smart = (self.client_id, self.private_key, self.key_id)
        if any(smart) and not all(smart):
            raise InputError("SMART Backend Services needs all of client_id, private_key and key_id.")
        if self.client_id and self.token_file:
            raise InputError("Give the FHIR server a token_file or a client_id, not both.")
        if self.since and not self.since.tzinfo:
            raise InputError("The FHIR server's since needs a time zone, as in 2026-01-31T00:00:00Z.")
        if self.since and not 1900 <= self.since.year < 9999:
            raise InputError("The FHIR server's since must lie between the years 1900 and 9998.")
        if self.topics and not self.endpoint:
            raise InputError("Topics need an endpoint: the URL at which the FHIR server reaches /fhir here.")
        if self.content == "id-only" and not self.topics:
            raise InputError("Only topics send id-only events. Give topics, or another content.")

    @property
    def base(self) -> str:
        return self.url.rstrip("/")

    def _check_url(self, name: str, url: str) -> None:
        if not is_plain_url(url):
            raise InputError(f"The FHIR server's {name} must be an http(s) URL with no password or query.")
        if url.startswith("http:") and not self.allow_http and urlsplit(url).hostname not in _LOOPBACK:
            raise InputError(
                f"The FHIR server's {name} would carry tokens and patient data unencrypted. "
                "Use https, or set allow_http on a network that you trust."
            )


def is_plain_url(url: str) -> bool:
    """Whether it is an http(s) URL with no password, query or fragment."""
    try:
        return bool(_PLAIN_URL.fullmatch(url)) and urlsplit(url).port != 0
    except ValueError:
        return False
