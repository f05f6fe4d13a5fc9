"""Reads subscription notifications, in each form that FHIR servers send, as a list of changes."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from fhir_adapter.client.addresses import ID, TYPE, is_reference
from fhir_adapter.mapping.references import split_url
from fhir_adapter.reading.bundles import Entry
from fhir_adapter.reading.decoding import Json, Unreadable, parse
from fhir_adapter.subscription_status import Status, read_status

_is_type = re.compile(TYPE).fullmatch
_address = re.compile(rf"(?:({TYPE})(?:/({ID})(?:/_history/({ID}))?)?)?").fullmatch
# Bare, or as an ETag. Other versions, such as UUIDs, have no order.
_version_number = re.compile(r'(?:W/)?"?([0-9]{1,18})"?').fullmatch


class Message(NamedTuple):
    """One change: a `resource` in `body`, a `delete` or `fetch` of `reference`, or a call to `poll`."""

    kind: str
    reference: str | None = None
    body: str | None = None


POLL = Message("poll")


@dataclass(frozen=True, slots=True)
class Notification:
    messages: list[Message]
    # Only a topic notification has one.
    status: Status | None = None
    is_bundle: bool = False


class _Identity(msgspec.Struct, rename="camel"):
    resource_type: str = ""
    id: str | None = None


class _Entries(msgspec.Struct):
    entry: list[msgspec.Raw] = []


def read_notification(method: str, path: str, body: bytes, base: str | None) -> Notification:
    """What a request says. `path` is the part after the endpoint, and `base` that of the FHIR server."""
    if not (address := _address(path.strip("/"))):
        raise Unreadable("goes to an address other than the endpoint, or Type/id under it")
    named_type, named_id, version = address.groups()
    reference = f"{named_type}/{named_id}" if named_id else None
    if method == "DELETE":
        if not reference:
            raise Unreadable("deletes without naming Type/id")
        return Notification([_deletion(reference, version)])
    body = body.removeprefix(BOM_UTF8)
    if not body or body.isspace():
        return Notification([Message("fetch", reference) if reference else POLL])
    found = _identity(body)
    if found.resource_type == "Bundle":
        return replace(_read_bundle(body, base), is_bundle=True)
    if named_type not in (None, found.resource_type) or named_id not in (None, found.id):
        raise Unreadable("holds another type or id than its address names")
    if status := read_status(found.resource_type, body):
        return _read_topic(status, [], base)
    return Notification([_resource(found, body)])


def _identity(raw: Json) -> _Identity:
    found = parse(raw, _Identity)
    if not _is_type(found.resource_type):
        raise Unreadable("is not a FHIR resource: it has no resourceType")
    return found


def _resource(found: _Identity, raw: Json) -> Message:
    reference = f"{found.resource_type}/{found.id}"
    return Message("resource", reference if found.id and is_reference(reference) else None, _text(raw))


def _text(raw: Json) -> str:
    try:
        return str(raw, "utf-8")
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8 text") from None


def _deletion(reference: str, version: str | None) -> Message:
    number = _version_number(version or "")
    return Message("delete", f"{reference}/_history/{number[1]}" if number else reference)


def _read_bundle(body: Json, base: str | None) -> Notification:
    raws = parse(body, _Entries).entry
    entries = [entry for raw in raws if (entry := _or_none(raw, Entry))]
    types = [(_or_none(entry.resource, _Identity) or _Identity()).resource_type for entry in entries[:2]]
    if types == ["MessageHeader", "Bundle"] and len(raws) == 2:
        wrapped = _read_bundle(entries[1].resource, base)
        if wrapped.status:
            return wrapped
    if types and (status := read_status(types[0], entries[0].resource)):
        if len(entries) < len(raws):
            raise Unreadable("has a malformed Bundle entry")
        return _read_topic(status, entries[1:], base)
    if any(_is_foreign(url, base) for entry in entries for url in _addresses(entry)):
        raise Unreadable("holds entries of another FHIR server than the configured one")
    # The loader takes it whole, since its entries may refer to each other. It counts malformed ones.
    return Notification([Message("resource", None, _text(body))] if raws else [])


def _or_none(raw: Json, shape: Any) -> Any:
    try:
        return parse(raw, shape)
    except Unreadable:
        return None


def _read_topic(status: Status, entries: list[Entry], base: str | None) -> Notification:
    messages = [_read_entry(entry, base) for entry in entries]
    covered = {entry.full_url for entry in entries}
    covered |= {_local_reference(message.reference, None) for message in messages if message.reference}
    for url in status.references:
        if url not in covered and _local_reference(url, None) not in covered - {None}:
            messages.append(_fetch(url, base))
    if status.has_empty_event or status.reports_error:
        messages.append(POLL)
    return Notification(list(dict.fromkeys(messages)), status)


def _read_entry(entry: Entry, base: str | None) -> Message:
    urls = list(_addresses(entry))
    if any(_is_foreign(url, base) for url in urls):
        return POLL
    named = next(filter(None, (_local_reference(url, base) for url in urls)), None)
    if entry.request and entry.request.method == "DELETE":
        return _deletion(named, entry.response.etag if entry.response else None) if named else POLL
    if entry.resource:
        return _resource(_identity(entry.resource), entry.resource)
    return _fetch(named, base)


def _addresses(entry: Entry) -> Iterator[str]:
    return filter(None, (entry.full_url, entry.request.url if entry.request else None))


def _fetch(url: str | None, base: str | None) -> Message:
    """Only a type and id are kept of a URL. Any other is ignored, and the configured server asked instead."""
    reference = _local_reference(url, base)
    return Message("fetch", reference) if reference else POLL


def _local_reference(url: str | None, base: str | None) -> str | None:
    parts = split_url(url)
    reference = f"{parts[1]}/{parts[2]}" if parts else ""
    return reference if is_reference(reference) and not _is_foreign(url, base) else None


def _is_foreign(url: str | None, base: str | None) -> bool:
    """With no server configured nothing is ever fetched, and no base is foreign."""
    parts = split_url(url)
    return bool(base and parts and parts[0] and _place(parts[0]) != _place(base))


def _place(base: str) -> tuple[str, str]:
    """A base without its scheme and default port, which a proxy in front of a server may change."""
    host, _, path = base.partition("://")[2].partition("/")
    return re.sub(r":(80|443)$", "", host.lower()), path.rstrip("/")
