"""The server's settings: flags over a TOML file over defaults. Secrets come only from the environment."""

from __future__ import annotations

import os
import tomllib
from dataclasses import dataclass, field
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from fhir_adapter.client.settings import FhirServerSettings
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from sequela.server.cds_hooks.settings import CdsHooksSettings
from sequela.server.live.settings import LiveSettings

TOKEN_VARIABLE = "SEQUELA_TOKEN"
SIGNING_KEY_VARIABLE = "SEQUELA_SIGNING_KEY"

Positive = Annotated[float, Field(ge=1e-9, le=1e9, allow_inf_nan=False)]


def _proxy_address(text: str) -> str:
    """uvicorn takes anything else, such as a host's name, without a word, and then trusts no proxy."""
    try:
        return text if text == "*" else str(ip_network(text))
    except ValueError:
        raise ValueError("give an IP address, or a network such as 10.0.0.0/24") from None


@dataclass(frozen=True)
class Limits:
    body_megabytes: Positive = 32
    body_seconds: Positive = 60
    # The JSON parsers give up at about 1,000 levels.
    nesting: Annotated[int, Field(ge=1, le=500)] = 100
    # Several times what the server can take in, so that no honest FHIR server is turned away.
    notifications_per_second: Positive = 50_000
    requests_per_second: Positive = 200
    failed_sign_ins_per_minute: Positive = 20
    session_idle_minutes: Positive = 30
    session_hours: Positive = 12


@dataclass(frozen=True)
class ServerSettings:
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    # Addresses or networks whose X-Forwarded-For and X-Forwarded-Proto are believed.
    trusted_proxies: tuple[Annotated[str, AfterValidator(_proxy_address)], ...] = ()
    # Where highly probable reactions are written back; by default, where the batch job puts them.
    write_schema: str | None = None
    limits: Limits = field(default_factory=Limits)
    live: LiveSettings = field(default_factory=LiveSettings)
    fhir: FhirServerSettings | None = None
    cds_hooks: CdsHooksSettings = field(default_factory=CdsHooksSettings)

    def __post_init__(self) -> None:
        if self.tls_key and not self.tls_certificate:
            raise ValueError("tls_key needs tls_certificate")


def read_settings(config: StrPath | None = None, **flags: Any) -> ServerSettings:
    """The settings in a TOML file, overridden by the flags that are not None."""
    given = {name: value for name, value in flags.items() if value is not None}
    declared = _read_toml(config) if config else {}
    try:
        return TypeAdapter(ServerSettings).validate_python(declared | given, extra="forbid")
    except ValidationError as error:
        # Pydantic's own message quotes the value, which could be a secret put there by mistake.
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        cause = "there is no such setting" if first["type"].startswith("unexpected") else first["msg"]
        place = [] if name in given or not config else [os.fspath(config)]
        raise InputError(": ".join(filter(None, [*place, name, cause])) + ".") from None


def _read_toml(config: StrPath) -> dict[str, Any]:
    try:
        declared = tomllib.loads(Path(config).expanduser().read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{config}: is not valid TOML ({error}).") from None
    if "\\x00" in repr(declared):
        raise InputError(f"{config}: no setting may hold the character NUL.")
    return declared


def secret(variable: str) -> str | None:
    """A secret from the variable, or from the file that `<variable>_FILE` names."""
    file = os.environ.get(f"{variable}_FILE")
    try:
        text = Path(file).read_text(encoding="utf-8-sig") if file else os.environ.get(variable, "")
    except UnicodeDecodeError:
        raise InputError(f"{file}, which {variable}_FILE names, is not UTF-8 text.") from None
    return text.strip() or None
