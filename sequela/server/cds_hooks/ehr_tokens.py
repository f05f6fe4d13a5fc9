"""Checks the JWT that an EHR signs for each call. Keys come from a file; a token's `jku` is never fetched."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from omop_adapter.errors import InputError
from sequela.server.access.keyring import INVALID_TOKEN
from sequela.server.access.tokens import Caller
from sequela.server.cds_hooks.protocol import PREFIX
from sequela.server.cds_hooks.settings import CdsHooksSettings
from sequela.server.hospital import Hospital

if TYPE_CHECKING:
    from jwt import PyJWK

log = logging.getLogger("sequela.server")

LEEWAY_SECONDS = 30
LONGEST_LIFE_SECONDS = 3600

_ALGORITHMS: dict[str | None, list[str]] = {
    "RSA": ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    "EC": ["ES256", "ES384", "ES512"],
}


class EhrTokens:
    """Called on the event loop alone."""

    def __init__(self, settings: CdsHooksSettings) -> None:
        assert settings.keys and settings.url
        self._issuer, self._url = settings.issuer, settings.url.rstrip("/")
        self._key_file = settings.keys
        self._keys = _keys_in(self._key_file.read_bytes(), self._key_file)
        # Each jti that was accepted, in that order, and when it may be forgotten.
        self._used: dict[str, float] = {}

    def __call__(self, request: Request, bearer: str) -> Caller | None:
        """None for what is no JWT, which may be one of Sequela's own tokens."""
        import jwt

        try:
            header = jwt.get_unverified_header(bearer)
        except jwt.PyJWTError:
            return None
        self._follow_key_file()
        if (key := self._keys.get(header.get("kid"))) is None:
            raise _refused("names no configured key")
        try:
            claims = jwt.decode(
                bearer,
                key.key,
                _ALGORITHMS[key.key_type],
                audience=self._url + request.scope["path"],
                issuer=self._issuer,
                leeway=LEEWAY_SECONDS,
                options={"require": ["iss", "aud", "exp", "iat", "jti"]},
            )
        except jwt.PyJWTError as error:
            raise _refused(f"is not valid ({type(error).__name__})") from None
        self._use_once(claims)
        return Caller(f"EHR {self._issuer}", frozenset({"read"}))

    def _follow_key_file(self) -> None:
        """An EHR rotates its keys. While the file is being replaced, the last ones read still hold."""
        try:
            self._keys = _keys_in(self._key_file.read_bytes(), self._key_file)
        except (OSError, InputError) as error:
            log.warning("The EHR's earlier keys still hold. %s", error)

    def _use_once(self, claims: dict[str, Any]) -> None:
        now, expiry = time.time(), float(claims["exp"])
        if expiry > now + LONGEST_LIFE_SECONDS:
            raise _refused("lasts over an hour")
        while self._used and self._used[oldest := next(iter(self._used))] < now:
            del self._used[oldest]
        if claims["jti"] in self._used:
            raise _refused("was used before")
        self._used[claims["jti"]] = expiry + LEEWAY_SECONDS


@contextmanager
def accepting(hospital: Hospital) -> Iterator[None]:
    if hospital.settings.cds_hooks.keys:
        hospital.other_bearers[PREFIX] = EhrTokens(hospital.settings.cds_hooks)
    yield


@lru_cache(maxsize=1)
def _keys_in(content: bytes, file: Path) -> dict[str | None, PyJWK]:
    import jwt

    try:
        listed = jwt.PyJWKSet.from_json(content.decode()).keys
    except (jwt.PyJWTError, ValueError, AttributeError):
        raise InputError(f"{file} is not a JSON Web Key Set.") from None
    for_signing = [key for key in listed if key.public_key_use in (None, "sig")]
    keys = {key.key_id: key for key in for_signing if key.key_type in _ALGORITHMS}
    if not keys or not all(hasattr(each.key, "verify") for each in keys.values()):
        raise InputError(f"{file} must hold public RSA or elliptic-curve keys.")
    return keys


def _refused(reason: str) -> HTTPException:
    return HTTPException(401, f"The JWT {reason}.", INVALID_TOKEN)
