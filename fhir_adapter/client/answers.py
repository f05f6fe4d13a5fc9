"""The parts of a server's answers that the client reads. Resources stay as the bytes that were sent."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

from fhir_adapter.client.errors import FhirServerError

Instant = Annotated[datetime, msgspec.Meta(tz=True)]
T = TypeVar("T")


class Element(Struct, rename="camel", frozen=True):
    pass


class Meta(Element, frozen=True):
    version_id: str | None = None
    last_updated: str | None = None


class Header(Element, frozen=True):
    """What identifies one version of any resource."""

    resource_type: str
    id: str | None = None
    meta: Meta = Meta()

    def is_version_since(self, moment: datetime) -> bool:
        """False without a version id, since two versions may then look alike."""
        written_at = moment_in(self.meta.last_updated)
        return bool(self.meta.version_id and written_at and written_at >= moment)


class Link(Element, frozen=True):
    relation: str
    url: str


class Linked(Element, frozen=True, kw_only=True):
    link: tuple[Link, ...] = ()

    @property
    def next_url(self) -> str | None:
        return next((link.url for link in self.link if link.relation == "next"), None)


class Request(Element, frozen=True):
    method: str = ""
    url: str = ""


class Response(Element, frozen=True, omit_defaults=True):
    status: str = ""
    etag: str | None = None
    last_modified: str | None = None


class Entry(Element, frozen=True):
    full_url: str | None = None
    resource: Raw = Raw()
    request: Request = Request()
    response: Response = Response()


class Bundle(Linked, frozen=True):
    resource_type: Literal["Bundle"]
    total: int | None = None
    entry: tuple[Entry, ...] = ()


class ExportFile(Element, frozen=True):
    url: str
    type: str = ""
    count: int | None = None


class Manifest(Linked, frozen=True):
    transaction_time: Instant
    requires_access_token: bool = False
    output: tuple[ExportFile, ...] = ()
    deleted: tuple[ExportFile, ...] = ()
    error: tuple[ExportFile, ...] = ()
    outcome: tuple[ExportFile, ...] = ()


class Issue(Element, frozen=True):
    severity: str = "error"
    code: str = "unknown"

    @property
    def is_error(self) -> bool:
        return self.severity in ("error", "fatal")

    @property
    def kind(self) -> str:
        """The issue type, unless the server put free text in its place."""
        return self.code if re.fullmatch(r"[a-z_-]{1,25}", self.code) else "unknown"


class Outcome(Element, frozen=True):
    """An OperationOutcome, or the `error` of an OAuth server."""

    issue: tuple[Issue, ...] = ()
    error: Any = None

    @property
    def kinds(self) -> frozenset[str]:
        issues = (*self.issue, Issue(code=self.error)) if isinstance(self.error, str) else self.issue
        return frozenset(issue.kind for issue in issues)


class Named(Element, frozen=True):
    code: str = ""
    name: str = ""


class ResourceCapability(Element, frozen=True):
    type: str
    interaction: tuple[Named, ...] = ()
    update_create: bool = True


class Rest(Element, frozen=True):
    mode: str = "server"
    resource: tuple[ResourceCapability, ...] = ()
    interaction: tuple[Named, ...] = ()


class Capabilities(Element, frozen=True):
    resource_type: Literal["CapabilityStatement"]
    fhir_version: str = "4.0.1"
    software: Named = Named()
    rest: tuple[Rest, ...] = ()

    def is_product(self, name: str) -> bool:
        return name in self.software.name.lower()

    def assigns_ids(self, resource_type: str) -> bool:
        """Whether the server says that a client may not choose a new resource's id."""
        listed = (each for rest in self.rest if rest.mode == "server" for each in rest.resource)
        return any(each.type == resource_type and not each.update_create for each in listed)

    def interactions(self) -> dict[str, set[str]]:
        """What the server offers for each resource type that it lists, and under "" for the whole system."""
        served = [rest for rest in self.rest if rest.mode == "server"]
        offered = {each.type: {i.code for i in each.interaction} for rest in served for each in rest.resource}
        return offered | {"": {each.code for rest in served for each in rest.interaction}}


def decode(content: bytes | Raw, shape: type[T], doing: str) -> T:
    """Not strict, as some servers send numbers and flags as text."""
    try:
        return msgspec.json.decode(str(content, "utf-8"), type=shape, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise FhirServerError(
            f"Could not {doing}: the answer is not the JSON that FHIR R4 defines."
        ) from None


def moment_in(text: str | None) -> datetime | None:
    """None unless the text is an instant with its zone."""
    try:
        return msgspec.convert(text, Instant)
    except msgspec.ValidationError:
        return None


def bundle_of(kind: str, entries: list[dict[str, Any]]) -> bytes:
    return msgspec.json.encode({"resourceType": "Bundle", "type": kind, "entry": entries})
