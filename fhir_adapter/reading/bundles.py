"""Bundle and its entries. An entry's resource is decoded on its own, so that a bad one costs no other."""

from __future__ import annotations

from msgspec import Raw

from fhir_adapter.reading.datatypes import Element
from fhir_adapter.reading.resources import Resource


class Request(Element, frozen=True):
    method: str = ""
    url: str = ""


class Response(Element, frozen=True):
    etag: str | None = None
    last_modified: str | None = None


class Entry(Element, frozen=True):
    full_url: str | None = None
    resource: Raw = Raw()
    request: Request | None = None
    response: Response | None = None


class BrokenEntry(Entry, frozen=True):
    """Stands in for an entry that could not be decoded."""

    reason: str = ""


class Bundle(Resource, frozen=True):
    type: str | None = None
    timestamp: str | None = None
    entry: tuple[Entry, ...] = ()


class RawBundle(Resource, frozen=True, tag="Bundle"):
    """A Bundle whose entries are yet to be decoded."""

    type: str | None = None
    timestamp: str | None = None
    entry: tuple[Raw, ...] = ()
