"""Split a file into JSON documents of bounded size: its lines, or the file as a whole."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

import msgspec

from fhir_adapter.reading.bundles import RawBundle
from fhir_adapter.reading.limits import (
    LARGE_JSON_BYTES,
    MAX_DOCUMENT_BYTES,
    MAX_LINE_BYTES,
    MIN_BYTES_PER_VALUE,
)
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source
from omop_adapter.files.streams import BUFFER_BYTES, naming_failures

BUNDLE_PIECE_BYTES = 16 << 20

_NDJSON_SUFFIXES = (".ndjson", ".jsonl")
_SNIFF_BYTES = 1 << 20
_ENTRIES_START = re.compile(rb'"entry"\s*:\s*\[')
_BETWEEN_ENTRIES = re.compile(rb'\}\s*(,)\s*\{\s*"(?:fullUrl|resource|request)"')
_CUTS_TRIED = 8
_SAMPLE_STEP = 1009
_decode_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def is_fhir(source: Source) -> bool:
    """Whether a file is JSON by its name, or opens like a FHIR resource whatever its name."""
    if source.filename.lower().endswith((".json", *_NDJSON_SUFFIXES)):
        return True
    if not source.head.removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"[")):
        return False
    with source.open() as stream:
        return b'"resourceType"' in stream.read(_SNIFF_BYTES)


class JsonFile:
    """An open file. Read it with `lines` if it `is_ndjson`, else with `pieces`."""

    def __init__(self, source: Source, stream: BinaryIO) -> None:
        self._source = source
        self._stream = stream
        self._rest = iter(partial(stream.readline, MAX_LINE_BYTES + 1), b"")
        self._first: list[bytes] = []
        for line in islice(self._rest, 3):
            self._refuse_crowded(line)
            self._first.append(line.removeprefix(BOM_UTF8))
            if len(line) > MAX_LINE_BYTES:
                break

    @property
    def is_ndjson(self) -> bool:
        lines = [line for line in self._first if line.strip()]
        if lines and (lines[0].strip() in (b"{", b"[") or len(lines[0]) > MAX_LINE_BYTES):
            return False
        if self._source.filename.lower().endswith(_NDJSON_SUFFIXES):
            return True
        is_alone = len(lines) == 1 and len(self._first) < 3
        return not is_alone and any("resourceType" in _members(line) for line in lines)

    def lines(self, share: int = 0, shares: int = 1) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank, with their numbers; or every so many of them."""
        large = min(LARGE_JSON_BYTES, MAX_LINE_BYTES)
        for number, line in islice(enumerate(chain(self._first, self._rest), 1), share, None, shares):
            if len(line) > large:
                if len(line) > MAX_LINE_BYTES:
                    raise InputError(
                        f"{self._source.name}: line {number} is longer than {MAX_LINE_BYTES >> 20} MiB"
                    )
                self._refuse_crowded(line)
            if not line.isspace() and line:
                yield number, line

    def pieces(self) -> Iterator[tuple[bytes, int]]:
        """The whole document, or a large Bundle as several, each with the number of entries before it."""
        entries_before = 0
        text = b"".join([*self._first, self._stream.read(BUNDLE_PIECE_BYTES)])
        self._first.clear()
        opening = _bundle_opening(text)
        self._refuse_crowded(text)
        while more := self._stream.read(BUNDLE_PIECE_BYTES):
            self._refuse_crowded(more)
            if opening and (found := _whole_entries(text)):
                piece, entries, rest = found
                yield piece, entries_before
                entries_before += entries
                text = opening + rest
            text += more
            if len(text) > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"{self._source.name}: is not valid JSON, or holds a resource of more than "
                    f"{MAX_DOCUMENT_BYTES >> 20} MiB; export it as NDJSON"
                )
        yield text, entries_before

    def _refuse_crowded(self, text: bytes) -> None:
        # A sample spares sound files the full count.
        if len(text) > LARGE_JSON_BYTES and _is_crowded(text[::_SAMPLE_STEP]) and _is_crowded(text):
            raise InputError(
                f"{self._source.name}: is not FHIR: it has over {LARGE_JSON_BYTES >> 20} MiB of JSON values "
                f"that average under {MIN_BYTES_PER_VALUE} bytes"
            )


def _is_crowded(text: bytes) -> bool:
    return sum(map(text.count, b"{[,")) * MIN_BYTES_PER_VALUE > len(text)


@contextmanager
def open_json(source: Source) -> Iterator[JsonFile]:
    # A plain file needs no guard against expansion, and the guard would copy every byte twice more.
    with (
        naming_failures(source.name),
        source.path.open("rb", BUFFER_BYTES) if source.path else source.open() as stream,
    ):
        yield JsonFile(source, stream)


def _members(text: bytes) -> set[str]:
    """The names in a JSON object; none if the text is not one."""
    try:
        return set(_decode_object(text))
    except (ValueError, RecursionError):
        return set()


def _bundle_opening(text: bytes) -> bytes | None:
    found = _ENTRIES_START.search(text, 0, _SNIFF_BYTES)
    opening = text[: found.end()] if found else b""
    return opening if b'"Bundle"' in opening and _members(opening + b"]}") else None


def _whole_entries(text: bytes) -> tuple[bytes, int, bytes] | None:
    """The start of a Bundle closed after an entry near its end, its number of entries, and the rest.

    A comma that looks like the end of an entry is one if closing the Bundle there gives valid JSON.
    """
    for found in islice(_BETWEEN_ENTRIES.finditer(text, max(len(text) - _SNIFF_BYTES, 0)), _CUTS_TRIED):
        piece = text[: found.start(1)] + b"]}"
        with suppress(ValueError, RecursionError):
            return piece, len(msgspec.json.decode(piece, type=RawBundle).entry), text[found.end(1) :]
    return None
