"""Turns resources and the references to them into equal keys."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import unquote

from fhir_adapter.reading.datatypes import Identifier, Reference
from omop_adapter.ids import stable_id

_RESTFUL = re.compile(r"(?:(https?://[^?]+)/|/)?([A-Z][A-Za-z]+)/([^/?]+)(?:/_history/([^/]+))?")
_CONDITIONAL = re.compile(r"(?:(https?://[^?]+)/)?([A-Z][A-Za-z]+)\?identifier=([^&]+)")
_is_uuid = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}").fullmatch


def split_url(url: str | None) -> tuple[str | None, str, str, str | None] | None:
    """The base, type, id and version in a RESTful URL."""
    found = _RESTFUL.fullmatch(url) if url and not url.startswith("urn:") else None
    return found.groups() if found else None  # type: ignore[return-value]


class Namespace:
    """The ids of one source, known by the name that the user gave it or else by its base URL.

    The empty name is that of the unnamed source, when base URLs are not to split it.
    """

    def __init__(self, name: str | None, base: str | None) -> None:
        self.name = name
        self.base = base
        self.source = re.sub(r"^https?://", "", base or "").rstrip("/") if name is None else name

    def key(self, resource_type: str, resource_id: str) -> int:
        # A UUID is the same resource wherever it is seen, which joins bundles to the server's exports.
        is_global = self.source and self.name is None and _is_uuid(resource_id)
        return stable_id(f"{'' if is_global else self.source}|{resource_type}/{resource_id}")

    def identifier_key(self, resource_type: str, identifier: Identifier) -> int:
        token = f"{identifier.system}|{identifier.value}" if identifier.system else identifier.value
        return self._search_key(resource_type, token)

    def reference_key(self, reference: str, expected_type: str) -> int:
        if reference.startswith("urn:"):
            return self.key(expected_type, reference.removeprefix("urn:uuid:"))
        if parts := split_url(reference):
            return self._at(parts[0]).key(parts[1], parts[2])
        if found := _CONDITIONAL.fullmatch(reference):
            return self._at(found[1])._search_key(found[2], unquote(found[3]).removeprefix("|"))
        return self.key(expected_type, reference)

    def _search_key(self, resource_type: str, token: str | None) -> int:
        return stable_id(f"{self.source}|{resource_type}?identifier={token}")

    def _at(self, base: str | None) -> Namespace:
        """Where an absolute reference leads. A named source whose base is unknown takes it as its own."""
        if base is None or (self.name is not None and self.base in (None, base)):
            return self
        return namespace(None, base)


namespace = lru_cache(maxsize=1 << 10)(Namespace)
_reference_key = lru_cache(maxsize=1 << 17)(Namespace.reference_key)


class Links:
    """Resolves the references of one resource: to what it contains, within its Bundle, or beyond."""

    def __init__(self, space: Namespace) -> None:
        self.space = space
        self.in_bundle: dict[str, int] = {}
        self.container_key = 0

    def key(self, reference: Reference | None, expected_type: str) -> int | None:
        if reference is None:
            return None
        text = reference.reference
        if not text:
            identifier = reference.identifier
            if identifier and identifier.value:
                return self.space.identifier_key(expected_type, identifier)
            return None
        if text[0] == "#":
            return self.contained_key(text[1:]) if len(text) > 1 else self.container_key
        return self.in_bundle.get(text) or _reference_key(self.space, text, expected_type)

    def contained_key(self, contained_id: str) -> int:
        return stable_id(f"{self.container_key}#{contained_id}")


def piece_key(key: int, piece: int) -> int:
    """The key of a resource's further rows, such as an Observation's components."""
    return stable_id(f"{key}/{piece}") if piece else key
