"""Reads, writes, searches and histories."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from msgspec import Raw

from fhir_adapter.client.addresses import is_reference
from fhir_adapter.client.answers import Bundle, Capabilities, Header, Outcome, decode
from fhir_adapter.client.connection.answer import Answer
from fhir_adapter.client.connection.transport import Transport
from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.mapping.mapper import MAPPERS
from omop_adapter.errors import InputError

# Issue types by which even a warning says that a search left matches out.
_CUT_SHORT = ("incomplete", "too-costly", "timeout")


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

    def tells_deletes(self, resource_type: str) -> bool:
        """Whether the server offers a history in which the type's deletes are listed."""
        return "history-type" in self.offered.get(resource_type, ()) or "history-system" in self.offered[""]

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
        try:
            return self.fetch(reference)
        except Refused as refusal:
            if refusal.is_gone:
                return None
            raise

    def fetch(self, reference: str) -> bytes:
        doing = f"read a {_type_in(reference)}"
        content = self.transport.request("GET", reference, doing).content
        if decode(content, Header, doing).resource_type != _type_in(reference):
            raise FhirServerError(f"Could not {doing}: the answer is a resource of another type.")
        return content

    def create(self, resource: Mapping[str, Any]) -> Answer:
        name = resource["resourceType"]
        return self.transport.request("POST", name, f"create a {name}", body=resource)

    def update(self, resource: Mapping[str, Any], version: str | None = None) -> None:
        """With `version`, the server refuses if another has been written since."""
        reference = f"{resource['resourceType']}/{resource['id']}"
        doing, condition = f"write a {_type_in(reference)}", {"If-Match": f'W/"{version}"'} if version else {}
        self.transport.request("PUT", reference, doing, body=resource, headers=condition)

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
    held = [
        Found(decode(each.resource, Header, doing), each.resource) for each in page.entry if each.resource
    ]
    for found in held:
        if found.header.resource_type == "OperationOutcome":
            _require_whole(decode(found.resource, Outcome, doing), doing)
    return [found for found in held if found.header.resource_type == resource_type]


def _require_whole(outcome: Outcome, doing: str) -> None:
    for issue in outcome.issue:
        if issue.is_error or (issue.severity == "warning" and issue.kind in _CUT_SHORT):
            raise FhirServerError(f"Could not {doing}: the server gave only some matches ({issue.kind}).")


def instant_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _type_in(reference: str) -> str:
    if not is_reference(reference):
        raise InputError("A resource's id holds characters that FHIR does not allow.")
    return reference.partition("/")[0]
