"""Reads, writes, searches and histories."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from msgspec import Raw

from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.messages import Bundle, Capabilities, Header, decode
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.client.transport import Transport
from fhir_adapter.mapping.mapper import MAPPERS
from omop_adapter.errors import InputError

# Wider than FHIR's ids, which some vendors exceed, yet never a step out of the type's own path.
_REFERENCE = re.compile(r"([A-Z][A-Za-z]+)/(?!\.+$)[A-Za-z0-9._-]+")


@dataclass(frozen=True)
class Found:
    header: Header
    resource: Raw


class FhirClient:
    """One FHIR R4 server. Use it in a `with` block."""

    def __init__(self, settings: FhirServerSettings, stop: threading.Event | None = None) -> None:
        if unknown := sorted(set(settings.types) - MAPPERS.keys()):
            raise InputError(f"{unknown[0]} is not a type that is loaded. Choose from {', '.join(MAPPERS)}.")
        self.settings = settings
        self.transport = Transport(settings, stop)
        self.refused_histories: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.transport.close()

    @cached_property
    def capabilities(self) -> Capabilities:
        doing = "read the server's CapabilityStatement"
        found = decode(self.transport.request("GET", "metadata", doing).content, Capabilities, doing)
        if not found.fhir_version.startswith("4."):
            raise FhirServerError(f"The server has FHIR {found.fhir_version[:10]}. Only R4 and R4B are read.")
        return found

    @cached_property
    def offered(self) -> dict[str, set[str]]:
        return self.capabilities.interactions()

    @cached_property
    def types(self) -> tuple[str, ...]:
        """The types to load, Patient first: those configured, else all that are mapped and served."""
        served = (MAPPERS.keys() & self.offered.keys()) or MAPPERS.keys()
        return tuple(name for name in MAPPERS if name in (self.settings.types or served))

    def check_reachable(self) -> None:
        """Fail now if the server is away or is not FHIR R4."""
        _ = self.capabilities

    def now(self) -> datetime:
        """The server's time, to the second and never ahead."""
        query = {"_lastUpdated": f"gt{instant_text(datetime.now(UTC))}", "_count": 1}
        try:
            return self.transport.request("GET", self.types[0], "read the time", query=query).sent_at
        except Refused as refusal:
            if not refusal.is_lasting:
                raise
            return refusal.answer.sent_at

    def read(self, reference: str) -> bytes | None:
        """The resource `Type/id`, or None if the server has none."""
        doing = f"read a {_type_in(reference)}"
        try:
            content = self.transport.request("GET", reference, doing).content
        except Refused as refusal:
            if refusal.is_gone:
                return None
            raise
        if decode(content, Header, doing).resource_type != _type_in(reference):
            raise FhirServerError(f"Could not {doing}: the answer is a resource of another type.")
        return content

    def create(self, resource: Mapping[str, Any]) -> None:
        name = resource["resourceType"]
        self.transport.request("POST", name, f"create a {name}", body=resource)

    def update(self, resource: Mapping[str, Any]) -> None:
        reference = f"{resource['resourceType']}/{resource['id']}"
        self.transport.request("PUT", reference, f"write a {_type_in(reference)}", body=resource)

    def delete(self, reference: str) -> None:
        try:
            self.transport.request("DELETE", reference, f"delete a {_type_in(reference)}")
        except Refused as refusal:
            if not refusal.is_gone:
                raise

    def search(self, resource_type: str, query: Mapping[str, Any]) -> Iterator[list[Found]]:
        """The matches, a page at a time."""
        for page in self.pages(resource_type, query, f"search for {resource_type}"):
            yield matches_in(page, resource_type)

    def pages(self, path: str, query: Mapping[str, Any], doing: str) -> Iterator[Bundle]:
        answer = self.transport.request(
            "GET", path, doing, query={"_count": self.settings.page_size, **query}
        )
        followed = set()
        while True:
            page = decode(answer.content, Bundle, doing)
            yield page
            if not page.next_url:
                return
            if page.next_url in followed:
                raise FhirServerError(f"Could not {doing}: the server's pages go round in a circle.")
            followed.add(page.next_url)
            answer = self.transport.request("GET", answer.link(page.next_url), doing)


def matches_in(page: Bundle, resource_type: str) -> list[Found]:
    """Without the outcomes and included resources that a page may also hold."""
    doing = f"search for {resource_type}"
    held = (
        Found(decode(each.resource, Header, doing), each.resource) for each in page.entry if each.resource
    )
    return [found for found in held if found.header.resource_type == resource_type]


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def instant_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _type_in(reference: str) -> str:
    if not (found := _REFERENCE.fullmatch(reference)):
        raise InputError("A resource's id holds characters that FHIR does not allow.")
    return found[1]
