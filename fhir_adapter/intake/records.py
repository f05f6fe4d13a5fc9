"""Maps one resource or deletion, and stages it under its version."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from fhir_adapter.intake.batches import Batches, Emit, Part
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import instant
from fhir_adapter.mapping.mapper import map_resource
from fhir_adapter.mapping.references import Namespace, namespace
from fhir_adapter.mapping.rows import Row, Version
from fhir_adapter.reading.decoding import UNKNOWN_TYPE, Json, ResourceDecoder, Unreadable, parse, validate_r4b
from fhir_adapter.reading.resources import DomainResource, Resource
from omop_adapter.ids import stable_id

NOT_MAPPED = "is of a type that is not mapped"
NO_VERSION: Version = (None, None)

_VERSION_NUMBER = re.compile(r'(?:W/)?"?([0-9]{1,18})"?')


class Recorder:
    """One reader's state. `ids` numbers its records and Bundles; no other reader uses the same numbers."""

    def __init__(
        self, emit: Emit, load_id: int, ids: Iterator[int], source_name: str | None, validate: bool = False
    ) -> None:
        self._source_name, self._validate = source_name, validate
        self.own_space = namespace(source_name, None)
        self.decoder = ResourceDecoder()
        self.context = Context(self.own_space)
        self.batches = Batches(emit, self.context.codes, load_id, ids, source_name)

    def stage(
        self,
        resource: DomainResource,
        raw: Json,
        key: int,
        part: Part,
        number: int,
        alias: int | None = None,
        version: Version = NO_VERSION,
    ) -> None:
        """`version` is what the Bundle entry says, which counts where the resource itself is silent."""
        if self._validate:
            validate_r4b(raw, type(resource).__name__)
        rows = map_resource(resource, key, self.context, self.decoder)
        if alias:
            rows.append(Row("alias", alias, piece=len(rows)))
        meta = resource.meta
        if meta and (meta.version_id or meta.last_updated):
            version = version_of(meta.version_id, meta.last_updated)
        self.batches.add(part, number, rows, resource.id, version)

    def reject(self, part: Part, number: int, record_type: str, error: Unreadable) -> None:
        known_type = record_type if error.record_type == UNKNOWN_TYPE else error.record_type
        self.batches.set_aside(part, number, known_type, error.reason)

    def space_of(self, resource: Resource, base: str | None) -> Namespace:
        if base is None and resource.meta and resource.meta.source and self._source_name is None:
            # HAPI appends the id of the request that stored the resource.
            base = resource.meta.source.partition("#")[0]
        return namespace(self._source_name, base) if base else self.own_space


def version_of(version_id: str | None, changed_at: str | None) -> Version:
    number = _VERSION_NUMBER.fullmatch(version_id) if version_id else None
    return int(number[1]) if number else None, instant(changed_at) if changed_at else None


def content_id(raw: Json) -> str:
    """An id for a resource that has none, the same however its JSON is laid out."""
    return f"~{stable_id(msgspec.json.encode(parse(raw), order='sorted').decode())}"
