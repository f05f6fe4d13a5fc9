"""Walks the lines and entries of FHIR files, and stages or sets aside each one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import msgspec

from fhir_adapter.batches import Batches, Part
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import instant
from fhir_adapter.mapping.mapper import MAPPERS, map_resource
from fhir_adapter.mapping.references import Namespace, namespace, split_url
from fhir_adapter.mapping.rows import Row, Version
from fhir_adapter.reading.decoding import (
    UNKNOWN_TYPE,
    Json,
    NotJson,
    ResourceDecoder,
    Unreadable,
    parse,
    validate_r4b,
)
from fhir_adapter.reading.documents import JsonFile, open_json
from fhir_adapter.reading.limits import MAX_BUNDLE_DEPTH, MAX_LEADING_BAD_LINES
from fhir_adapter.reading.releases import R5_NOTIFICATION, release_message
from fhir_adapter.reading.resources import BrokenEntry, Bundle, DomainResource, Entry, Resource, Response
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source
from omop_adapter.ids import stable_id

NOT_MAPPED = "is of a type that is not mapped"
_REFERRED_TO = ("Patient", "Encounter", "Medication")
_VERSION_NUMBER = re.compile(r'(?:W/)?"?([0-9]{1,18})"?')


@dataclass(frozen=True)
class Task:
    """A file to read, or one of several shares of its lines or pieces."""

    source: Source
    part_id: int
    share: int = 0
    shares: int = 1


class _Placed(msgspec.Struct, gc=False):
    """A Bundle entry whose key is known, waiting for the keys of the others."""

    number: int
    entry: Entry
    resource: DomainResource
    space: Namespace
    resource_id: str
    key: int


class Intake:
    def __init__(self, batches: Batches, context: Context, source_name: str | None, validate: bool) -> None:
        self._batches, self._context = batches, context
        self._source_name, self._validate = source_name, validate
        self._decoder = ResourceDecoder()
        self._own_space = namespace(source_name, None)

    def read(self, task: Task) -> None:
        with open_json(task.source) as file:
            if file.is_ndjson:
                self._read_lines(task, file)
            else:
                self._read_document(task, file)

    def read_messages(self, source: str, part_id: int, messages: Iterable[bytes]) -> None:
        part = self._batches.open_part(source, "message", part_id)
        for number, message in enumerate(messages, 1):
            try:
                self._read_loose(message, part, number)
            except NotJson as error:
                self._batches.set_aside(part, number, error.record_type, error.reason)
        self._batches.close_part(part)

    def _read_lines(self, task: Task, file: JsonFile) -> None:
        part = self._batches.open_part(task.source.name, "line", task.part_id)
        first_failure, is_json = None, task.share > 0
        for number, line in file.lines(task.share, task.shares):
            try:
                self._read_loose(line, part, number)
                is_json = True
            except NotJson as error:
                first_failure = first_failure or f"line {number} {error.reason}"
                if not is_json and number >= MAX_LEADING_BAD_LINES:
                    break
                self._batches.set_aside(part, number, error.record_type, error.reason)
        if first_failure and not is_json:
            raise InputError(f"{part.source}: no line is valid JSON; {first_failure}")
        self._batches.close_part(part)

    def _read_document(self, task: Task, file: JsonFile) -> None:
        part = self._batches.open_part(task.source.name, "resource", task.part_id)
        try:
            for text, entries_before in islice(file.pieces(), task.share, None, task.shares):
                if text[:64].lstrip().startswith(b"["):
                    for number, raw in enumerate(parse(text, list[msgspec.Raw]), 1):
                        self._read_loose(raw, part, number)
                else:
                    self._read_loose(text, part, 0, entries_before)
        except NotJson as error:
            raise InputError(f"{part.source}: {error.reason}") from None
        self._batches.close_part(part)

    def _read_loose(self, raw: Json, part: Part, number: int, entries_before: int = 0) -> None:
        """Take a resource that is in no Bundle; number 0 is a whole file."""
        record_type = UNKNOWN_TYPE
        try:
            resource = self._decoder.decode(raw)
            record_type = type(resource).__name__
            if isinstance(resource, DomainResource):
                space = self._context.space = self._space_of(resource, None)
                resource_id = resource.id or _content_id(raw)
                self._stage(resource, raw, space.key(record_type, resource_id), part, number or 1)
            elif isinstance(resource, Bundle):
                place = f"{part.place} {number}, entry" if number else "entry"
                self._read_bundle(resource, part.source, place, entries_before, depth=1)
            else:
                self._batches.set_aside(part, number or 1, record_type, NOT_MAPPED)
        except NotJson:
            raise
        except Unreadable as error:
            self._reject(part, number or 1, record_type, error)

    def _read_bundle(self, bundle: Bundle, source: str, place: str, entries_before: int, depth: int) -> None:
        """Keys first, then mapping: an entry may refer to a later one."""
        if depth > MAX_BUNDLE_DEPTH:
            raise Unreadable(f"is nested in more than {MAX_BUNDLE_DEPTH} Bundles", "Bundle")
        part = self._batches.open_part(source, place)
        placed: list[_Placed] = []
        deletions: list[tuple[int, Entry]] = []
        links: dict[str, int] = {}
        shared_ids: set[str] = set()
        for number, entry in enumerate(bundle.entry, entries_before + 1):
            try:
                if entry.request and entry.request.method == "DELETE":
                    deletions.append((number, entry))
                    continue
                resource = self._entry_resource(entry, bundle)
                if isinstance(resource, DomainResource):
                    placed.append(self._place(number, entry, resource, links, shared_ids))
                elif isinstance(resource, Bundle):
                    self._read_bundle(resource, source, f"{place} {number}, entry", 0, depth + 1)
                else:
                    self._batches.set_aside(part, number, type(resource).__name__, NOT_MAPPED)
            except Unreadable as error:
                self._reject(part, number, UNKNOWN_TYPE, error)
        if shared_ids:
            # Of entries with one id, the URL decides which keeps it, and not their order.
            links.clear()
            placed.sort(key=lambda each: each.entry.full_url or "")
            placed = [
                self._place(each.number, each.entry, each.resource, links, shared_ids) for each in placed
            ]
            placed.sort(key=lambda each: each.number)
        self._stage_entries(placed, links, bundle, part)
        spaces = {each.space for each in placed}
        for number, entry in deletions:
            self._stage_deletion(entry, bundle, spaces, part, number)
        self._batches.close_part(part)

    def _entry_resource(self, entry: Entry, bundle: Bundle) -> Resource:
        if not entry.resource:
            reason = entry.reason if isinstance(entry, BrokenEntry) else "carries no resource"
            raise Unreadable(reason, "Bundle entry")
        resource = self._decoder.decode(entry.resource)
        if bundle.type == R5_NOTIFICATION:
            raise Unreadable(release_message("R5"), type(resource).__name__)
        return resource

    def _place(
        self, number: int, entry: Entry, resource: DomainResource, links: dict[str, int], shared_ids: set[str]
    ) -> _Placed:
        """Give an entry its key, and note the references that lead to it."""
        record_type, url = type(resource).__name__, entry.full_url
        relative = f"{record_type}/{resource.id}"
        base, resource_id = None, resource.id
        if (parts := split_url(url)) and parts[1] == record_type:
            base, resource_id = parts[0], parts[2]
        elif not resource_id:
            resource_id = _assigned_id(entry)
        elif url and relative in links and url not in links:
            resource_id = _assigned_id(entry)
            shared_ids.add(relative)
        space = self._space_of(resource, base)
        key = space.key(record_type, resource_id)
        if url:
            links[url] = key
        if base is None or resource_id != resource.id:
            links.setdefault(relative, key)
        return _Placed(number, entry, resource, space, resource_id, key)

    def _stage_entries(
        self, placed: list[_Placed], links: dict[str, int], bundle: Bundle, part: Part
    ) -> None:
        context = self._context
        # An entry without a base of its own refers to the Bundle's server, if there is just one.
        homes = {each.space for each in placed if each.space.base}
        home = homes.pop() if len(homes) == 1 else self._own_space
        context.in_bundle = links
        context.document_date = bundle.timestamp if bundle.type == "document" else None
        for each in placed:
            context.space = each.space if each.space.base else home
            try:
                self._stage(each.resource, each.entry.resource, each.key, part, each.number, _urn_alias(each))
            except Unreadable as error:
                self._reject(part, each.number, type(each.resource).__name__, error)
        context.in_bundle, context.document_date = {}, None

    def _stage(
        self, resource: DomainResource, raw: Json, key: int, part: Part, number: int, alias: int | None = None
    ) -> None:
        if self._validate:
            validate_r4b(raw, type(resource).__name__)
        rows = map_resource(resource, key, self._context, self._decoder)
        if alias:
            rows.append(Row("alias", alias, piece=len(rows)))
        meta = resource.meta
        version = _version(meta.version_id, meta.last_updated) if meta else (None, None)
        self._batches.add(part, number, rows, resource.id, version)

    def _stage_deletion(
        self, entry: Entry, bundle: Bundle, spaces: set[Namespace], part: Part, number: int
    ) -> None:
        assert entry.request is not None
        response = entry.response or Response()
        asked, full = split_url(entry.request.url), split_url(entry.full_url)
        try:
            if bundle.type == R5_NOTIFICATION:
                raise Unreadable(release_message("R5"))
            if not (target := asked or full):
                raise Unreadable("deletes by a search; only deletes by id are applied")
            if target[1] not in MAPPERS:
                raise Unreadable(NOT_MAPPED)
            # A history is written long after its deletes, and perhaps after the resource came back.
            sent_at = None if bundle.type == "history" else bundle.timestamp
            version = _version(response.etag or target[3], response.last_modified or sent_at)
        except Unreadable as error:
            self._reject(part, number, "Deletion", error)
            return
        base = target[0] or (full and full[0]) or (next(iter(spaces)).base if len(spaces) == 1 else None)
        key = self._space_of(bundle, base).key(target[1], target[2])
        self._batches.add(part, number, [Row("deleted", key, record_type="Deletion")], None, version)

    def _space_of(self, resource: Resource, base: str | None) -> Namespace:
        if base is None and resource.meta and resource.meta.source and self._source_name is None:
            # HAPI appends the id of the request that stored the resource.
            base = resource.meta.source.partition("#")[0]
        return namespace(self._source_name, base) if base else self._own_space

    def _reject(self, part: Part, number: int, record_type: str, error: Unreadable) -> None:
        known_type = record_type if error.record_type == UNKNOWN_TYPE else error.record_type
        self._batches.set_aside(part, number, known_type, error.reason)


def _version(version_id: str | None, changed_at: str | None) -> Version:
    number = _VERSION_NUMBER.fullmatch(version_id) if version_id else None
    return int(number[1]) if number else None, instant(changed_at) if changed_at else None


def _assigned_id(entry: Entry) -> str:
    """An id for an entry whose resource has none that is its own."""
    if entry.request and "?" in entry.request.url:
        return entry.request.url
    if entry.request and (updated := split_url(entry.request.url)):
        return updated[2]
    return entry.full_url.removeprefix("urn:uuid:") if entry.full_url else _content_id(entry.resource)


def _content_id(raw: Json) -> str:
    return f"~{stable_id(msgspec.json.encode(parse(raw), order='sorted').decode())}"


def _urn_alias(placed: _Placed) -> int | None:
    """The key under which other Bundles would look for this entry, if it is not the entry's own."""
    url, record_type = placed.entry.full_url, type(placed.resource).__name__
    if record_type in _REFERRED_TO and url and url.startswith("urn:") and url[9:] != placed.resource_id:
        return placed.space.reference_key(url, record_type)
    return None
