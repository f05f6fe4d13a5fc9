"""Walks the entries of a Bundle."""

from __future__ import annotations

import msgspec

from fhir_adapter.intake.records import NO_VERSION, NOT_MAPPED, Recorder, content_id, version_of
from fhir_adapter.mapping.mapper import MAPPERS
from fhir_adapter.mapping.references import Namespace, split_url
from fhir_adapter.mapping.rows import Row, Version
from fhir_adapter.reading.bundles import BrokenEntry, Bundle, Entry, Response
from fhir_adapter.reading.decoding import UNKNOWN_TYPE, Unreadable
from fhir_adapter.reading.limits import MAX_BUNDLE_DEPTH
from fhir_adapter.reading.releases import R5_NOTIFICATION, release_message
from fhir_adapter.reading.resources import DomainResource

_REFERRED_TO = ("Patient", "Encounter", "Medication")


class _Keyed(msgspec.Struct, gc=False):
    """An entry whose key is known, waiting for the keys of the others."""

    number: int
    entry: Entry
    resource: DomainResource
    space: Namespace
    resource_id: str
    key: int


class BundleReader:
    """Reads one Bundle. Keys come first and mapping after, as an entry may refer to a later one."""

    def __init__(self, recorder: Recorder, bundle: Bundle, source: str, place: str, depth: int = 1) -> None:
        if depth > MAX_BUNDLE_DEPTH:
            raise Unreadable(f"is nested in more than {MAX_BUNDLE_DEPTH} Bundles", "Bundle")
        self._recorder, self._bundle, self._depth = recorder, bundle, depth
        self._part = recorder.batches.open_part(source, place)
        self._keyed: list[_Keyed] = []
        self._deletions: list[tuple[int, Entry]] = []
        # The key that each reference within the Bundle leads to.
        self._links: dict[str, int] = {}
        self._has_shared_ids = False

    def read(self, entries_before: int = 0) -> None:
        for number, entry in enumerate(self._bundle.entry, entries_before + 1):
            try:
                self._take(number, entry)
            except Unreadable as error:
                self._recorder.reject(self._part, number, UNKNOWN_TYPE, error)
        if self._has_shared_ids:
            self._key_again_by_url()
        self._stage_resources()
        self._stage_deletions()
        self._recorder.batches.close_part(self._part)

    def _take(self, number: int, entry: Entry) -> None:
        if entry.request and entry.request.method == "DELETE":
            self._deletions.append((number, entry))
            return
        if not entry.resource:
            reason = entry.reason if isinstance(entry, BrokenEntry) else "carries no resource"
            raise Unreadable(reason, "Bundle entry")
        resource = self._recorder.decoder.decode(entry.resource)
        if self._bundle.type == R5_NOTIFICATION:
            raise Unreadable(release_message("R5"), type(resource).__name__)
        if isinstance(resource, DomainResource):
            self._keyed.append(self._with_key(number, entry, resource))
        elif isinstance(resource, Bundle):
            place = f"{self._part.place} {number}, entry"
            BundleReader(self._recorder, resource, self._part.source, place, self._depth + 1).read()
        else:
            self._recorder.batches.set_aside(self._part, number, type(resource).__name__, NOT_MAPPED)

    def _with_key(self, number: int, entry: Entry, resource: DomainResource) -> _Keyed:
        """Give an entry its key, and note the references that lead to it."""
        record_type, url, links = type(resource).__name__, entry.full_url, self._links
        relative = f"{record_type}/{resource.id}"
        base, resource_id = None, resource.id
        if (parts := split_url(url)) and parts[1] == record_type:
            base, resource_id = parts[0], parts[2]
        elif not resource_id:
            resource_id = _assigned_id(entry)
        elif url and relative in links and url not in links:
            resource_id = _assigned_id(entry)
            self._has_shared_ids = True
        space = self._recorder.space_of(resource, base)
        key = space.key(record_type, resource_id)
        if url:
            links[url] = key
        if base is None or resource_id != resource.id:
            links.setdefault(relative, key)
        return _Keyed(number, entry, resource, space, resource_id, key)

    def _key_again_by_url(self) -> None:
        """Of entries with one id, the URL decides which keeps it, and not their order."""
        self._links.clear()
        by_url = sorted(self._keyed, key=lambda each: each.entry.full_url or "")
        self._keyed = [self._with_key(each.number, each.entry, each.resource) for each in by_url]
        self._keyed.sort(key=lambda each: each.number)

    def _stage_resources(self) -> None:
        recorder, context, part = self._recorder, self._recorder.context, self._part
        # An entry without a base of its own refers to the Bundle's server, if there is just one.
        homes = {each.space for each in self._keyed if each.space.base}
        home = homes.pop() if len(homes) == 1 else recorder.own_space
        context.in_bundle = self._links
        context.document_date = self._bundle.timestamp if self._bundle.type == "document" else None
        for each in self._keyed:
            context.space = each.space if each.space.base else home
            raw, response = each.entry.resource, each.entry.response
            try:
                version = version_of(response.etag, response.last_modified) if response else NO_VERSION
                recorder.stage(each.resource, raw, each.key, part, each.number, _urn_alias(each), version)
            except Unreadable as error:
                recorder.reject(part, each.number, type(each.resource).__name__, error)
        context.in_bundle, context.document_date = {}, None

    def _stage_deletions(self) -> None:
        spaces = {each.space for each in self._keyed} if self._deletions else set()
        usual_base = spaces.pop().base if len(spaces) == 1 else None
        for number, entry in self._deletions:
            try:
                key, version = self._deleted_by(entry, usual_base)
            except Unreadable as error:
                self._recorder.reject(self._part, number, "Deletion", error)
            else:
                rows = [Row("deleted", key, record_type="Deletion")]
                self._recorder.batches.add(self._part, number, rows, None, version)

    def _deleted_by(self, entry: Entry, usual_base: str | None) -> tuple[int, Version]:
        assert entry.request is not None
        if self._bundle.type == R5_NOTIFICATION:
            raise Unreadable(release_message("R5"))
        full = split_url(entry.full_url)
        target = split_url(entry.request.url) or full
        if not target:
            raise Unreadable("deletes by a search; only deletes by id are applied")
        base, record_type, resource_id, version_id = target
        if record_type not in MAPPERS:
            raise Unreadable(NOT_MAPPED)
        space = self._recorder.space_of(self._bundle, base or (full and full[0]) or usual_base)
        response = entry.response or Response()
        version = version_of(response.etag or version_id, response.last_modified or _sent_at(self._bundle))
        return space.key(record_type, resource_id), version


def _sent_at(bundle: Bundle) -> str | None:
    # A history is written long after its deletes, and perhaps after the resource came back.
    if bundle.type == "history":
        return None
    return bundle.timestamp or (bundle.meta.last_updated if bundle.meta else None)


def _assigned_id(entry: Entry) -> str:
    """An id for an entry whose resource has none that is its own."""
    if entry.request and "?" in entry.request.url:
        return entry.request.url
    if entry.request and (updated := split_url(entry.request.url)):
        return updated[2]
    return entry.full_url.removeprefix("urn:uuid:") if entry.full_url else content_id(entry.resource)


def _urn_alias(keyed: _Keyed) -> int | None:
    """The key under which other Bundles would look for this entry, if it is not the entry's own."""
    url, record_type = keyed.entry.full_url, type(keyed.resource).__name__
    if record_type not in _REFERRED_TO or not url or not url.startswith("urn:"):
        return None
    is_own = url.removeprefix("urn:uuid:") == keyed.resource_id
    return None if is_own else keyed.space.reference_key(url, record_type)
