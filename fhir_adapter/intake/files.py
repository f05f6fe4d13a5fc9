"""Walks the lines or JSON documents of a file, or a server's messages."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import msgspec

from fhir_adapter.intake.batches import Part
from fhir_adapter.intake.bundles import BundleReader
from fhir_adapter.intake.records import NOT_MAPPED, Recorder, content_id
from fhir_adapter.reading.bundles import Bundle
from fhir_adapter.reading.decoding import UNKNOWN_TYPE, Json, NotJson, Unreadable, parse
from fhir_adapter.reading.documents import JsonFile, open_json
from fhir_adapter.reading.limits import MAX_LEADING_BAD_LINES
from fhir_adapter.reading.resources import DomainResource
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source


@dataclass(frozen=True)
class Task:
    """A file to read, or one of several shares of its lines or pieces."""

    source: Source
    part_id: int
    share: int = 0
    shares: int = 1


class FileReader:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._batches = recorder, recorder.batches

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
        recorder, record_type = self._recorder, UNKNOWN_TYPE
        try:
            resource = recorder.decoder.decode(raw)
            record_type = type(resource).__name__
            if isinstance(resource, DomainResource):
                space = recorder.context.space = recorder.space_of(resource, None)
                resource_id = resource.id or content_id(raw)
                recorder.stage(resource, raw, space.key(record_type, resource_id), part, number or 1)
            elif isinstance(resource, Bundle):
                place = f"{part.place} {number}, entry" if number else "entry"
                BundleReader(recorder, resource, part.source, place).read(entries_before)
            else:
                self._batches.set_aside(part, number or 1, record_type, NOT_MAPPED)
        except NotJson:
            raise
        except Unreadable as error:
            recorder.reject(part, number or 1, record_type, error)
