"""Decode one resource, or say why it cannot be."""

from __future__ import annotations

import operator
import re
from functools import reduce
from typing import Any

import msgspec

from fhir_adapter.reading.bundles import BrokenEntry, Bundle, Entry, RawBundle
from fhir_adapter.reading.releases import other_release, release_message
from fhir_adapter.reading.resources import MAPPED_TYPES, Resource

UNKNOWN_TYPE = "(unreadable)"
MODIFIED = "has a modifier extension, which may change its meaning"
TOO_DEEP = "is nested deeper than the JSON parser allows (about 1,000 levels)"

_TYPE_NAME = re.compile(r"[A-Z][A-Za-z]{1,63}")
_MAX_TYPES = 300

Json = bytes | msgspec.Raw


class Unreadable(Exception):
    """A record that cannot be used. The reason names elements, never their values."""

    def __init__(self, reason: str, record_type: str = UNKNOWN_TYPE) -> None:
        self.reason = reason
        self.record_type = record_type


class NotJson(Unreadable):
    """Bytes that are no JSON at all."""


class ResourceDecoder:
    """Decodes mapped types in full, and any other type as far as its id."""

    def __init__(self) -> None:
        self._types: dict[str, type[Resource]] = {}
        self._learn(Bundle, *MAPPED_TYPES)

    def decode(self, raw: Json) -> Resource:
        try:
            return self._decode(raw)
        except (ValueError, RecursionError):
            return _salvaged_bundle(raw) or self._decode_with_care(raw)

    def _learn(self, *types: type[Resource]) -> None:
        self._types |= {resource_type.__name__: resource_type for resource_type in types}
        self._decode = msgspec.json.Decoder(reduce(operator.or_, self._types.values())).decode

    def _decode_with_care(self, raw: Json) -> Resource:
        content = parse(raw)
        name = content.get("resourceType") if isinstance(content, dict) else None
        if not (isinstance(name, str) and _TYPE_NAME.fullmatch(name)):
            raise Unreadable("is not a FHIR resource: it has no resourceType")
        if release := other_release(content):
            raise Unreadable(release_message(release), name)
        if name not in self._types and len(self._types) < _MAX_TYPES:
            self._learn(msgspec.defstruct(name, [], bases=(Resource,)))  # type: ignore[arg-type]
        if name not in self._types:
            raise Unreadable("is not a FHIR R4 resource type")
        try:
            return self._decode(msgspec.json.encode(_without_nulls(content)))
        except msgspec.ValidationError as error:
            is_modified = str(error).endswith(".modifierExtension`")
            raise Unreadable(MODIFIED if is_modified else f"is malformed: {error}", name) from None
        except RecursionError:
            raise Unreadable(TOO_DEEP, name) from None


def _salvaged_bundle(raw: Json) -> Bundle | None:
    """A Bundle decoded entry by entry, so that a bad one does not take the others with it."""
    try:
        bundle = msgspec.json.decode(raw, type=RawBundle)
    except (ValueError, RecursionError):
        return None
    if not bundle.entry:
        return None
    return Bundle(bundle.id, bundle.meta, bundle.type, bundle.timestamp, tuple(map(_entry, bundle.entry)))


def _entry(raw: Json) -> Entry:
    try:
        return msgspec.json.decode(raw, type=Entry)
    except (ValueError, RecursionError) as error:
        return BrokenEntry(reason=f"is a malformed Bundle entry: {error}")


def parse(raw: Json, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(raw, type=shape)
    except msgspec.ValidationError as error:
        raise Unreadable(f"is malformed: {error}") from None
    except msgspec.DecodeError as error:
        raise NotJson(f"is not valid JSON ({error})") from None
    except UnicodeDecodeError:
        raise NotJson("is not UTF-8 text") from None
    except RecursionError:
        raise NotJson(TOO_DEEP) from None


def _without_nulls(value: Any) -> Any:
    """FHIR leaves out what it does not know, but data-frame tools write null."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value


def validate_r4b(raw: Json, resource_type: str) -> None:
    """Check a resource against fhir.resources' model of it."""
    from fhir.resources.R4B import get_fhir_model_class
    from pydantic import ValidationError

    try:
        get_fhir_model_class(resource_type).model_validate_json(bytes(raw))
    except ValidationError as error:
        # Pydantic's own message quotes the input.
        first = error.errors()[0]
        element = ".".join(map(str, first["loc"]))
        raise Unreadable(f"is not valid FHIR R4B: {element} ({first['type']})", resource_type) from None
    except (KeyError, ValueError):
        raise Unreadable("is not valid FHIR R4B", resource_type) from None
