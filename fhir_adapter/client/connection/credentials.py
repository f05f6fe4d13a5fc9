"""The client's access token: a fixed one, or one from SMART Backend Services."""

from __future__ import annotations

import os
import re
import threading
import time
import uuid
from collections.abc import Callable
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct

from fhir_adapter.client.errors import FhirServerError, Unavailable
from fhir_adapter.client.settings import TOKEN_VARIABLE, FhirServerSettings
from fhir_adapter.findings.identity import FINDING_TYPES
from omop_adapter.errors import InputError

# SMART allows five minutes; the rest is room for clocks that differ.
_ASSERTION_SECONDS = 240
_SHARE_OF_LIFETIME_USED = 0.8
# RFC 7518, 3.3.
_LEAST_RSA_BITS = 2048
_TOKEN = "[!-~]+"


class Grant(Struct):
    access_token: Annotated[str, Meta(pattern=rf"\A{_TOKEN}\Z")]
    token_type: str = "bearer"
    expires_in: float = 300


class TokenServer(Struct):
    """A SMART configuration."""

    token_endpoint: str
    capabilities: frozenset[str] = frozenset()


# Makes a token request's form, anew for each attempt.
Form = Callable[[TokenServer], dict[str, str]]


class Credentials(Protocol):
    def token(self) -> str | None: ...

    def discard(self) -> bool:
        """Forget a token that was refused. Returns whether another can be had."""


class FixedToken:
    def __init__(self, settings: FhirServerSettings) -> None:
        self._file = settings.token_file

    def token(self) -> str | None:
        """Read at each use, so that a file can be replaced while the server runs."""
        token = (self._file.read_text("utf-8") if self._file else os.environ.get(TOKEN_VARIABLE, "")).strip()
        if (token or self._file) and not re.fullmatch(_TOKEN, token):
            raise InputError(f"{self._file or TOKEN_VARIABLE} must hold one token and nothing else.")
        return token or None

    def discard(self) -> bool:
        return False


class BackendServices:
    """`request_grant` posts a form to the token endpoint."""

    def __init__(self, settings: FhirServerSettings, request_grant: Callable[[Form], Grant]) -> None:
        self._settings, self._request_grant = settings, request_grant
        self._key, self._algorithm = _signing_key(settings)
        self._lock = threading.Lock()
        self._token: str | None = None
        self._renew_at = 0.0

    def token(self) -> str | None:
        with self._lock:
            if (now := time.monotonic()) >= self._renew_at:
                try:
                    grant = self._request_grant(self._form)
                except FhirServerError as error:
                    raise (Unavailable(str(error)) if error.is_lasting else error) from None
                if grant.token_type.lower() != "bearer":
                    raise Unavailable("Could not get an access token: the one given is no bearer token.")
                self._token = grant.access_token
                self._renew_at = now + grant.expires_in * _SHARE_OF_LIFETIME_USED
            return self._token

    def discard(self) -> bool:
        self._renew_at = 0.0
        return True

    def _form(self, server: TokenServer) -> dict[str, str]:
        import jwt

        settings = self._settings
        claims = {
            "iss": settings.client_id,
            "sub": settings.client_id,
            "aud": server.token_endpoint,
            "exp": int(time.time()) + _ASSERTION_SECONDS,
            "jti": str(uuid.uuid4()),
        }
        return {
            "grant_type": "client_credentials",
            "scope": settings.scope or _least_scope(settings, server),
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": jwt.encode(claims, self._key, self._algorithm, {"kid": settings.key_id}),
        }


def _least_scope(settings: FhirServerSettings, server: TokenServer) -> str:
    only_v2 = server.capabilities & {"permission-v1", "permission-v2"} == {"permission-v2"}
    read, write = ("rs", "cud") if only_v2 else ("read", "write")
    written = ["Subscription"] * bool(settings.endpoint) + list(FINDING_TYPES) * settings.send_findings
    return " ".join([f"system/*.{read}", *(f"system/{name}.{write}" for name in written)])


def _signing_key(settings: FhirServerSettings) -> tuple[Any, str]:
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    assert settings.private_key is not None
    try:
        key = load_pem_private_key(settings.private_key.read_bytes(), password=None)
    except (ValueError, TypeError):
        raise InputError(f"{settings.private_key} is not an unencrypted private key in PEM form.") from None
    if isinstance(key, rsa.RSAPrivateKey) and key.key_size >= _LEAST_RSA_BITS:
        return key, "RS384"
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP384R1):
        return key, "ES384"
    raise InputError(
        f"{settings.private_key} must be an RSA key of {_LEAST_RSA_BITS} bits or more, or on P-384."
    )
