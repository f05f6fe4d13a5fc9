"""Collects one reader's rows, and hands them on as Arrow tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from zlib import crc32

import msgspec
import pyarrow as pa
from msgspec.structs import astuple

from fhir_adapter.mapping.codes import CodeBook
from fhir_adapter.mapping.rows import Row, Version
from omop_adapter.ids import stable_id
from omop_adapter.schema.results.fhir import FhirPart, FhirRecord

BATCH_ROWS = 20_000
BATCH_BYTES = 32 << 20

# Takes the name of a kind of rows, and the rows.
Emit = Callable[[str, pa.Table], None]

_ROW_SCHEMA = pa.schema(FhirRecord.arrow_schema().field(name) for name in Row.__struct_fields__)
_REJECTED = pa.schema((name, pa.string()) for name in ("source", "record_type", "place", "reason"))
_COUNTS = pa.schema([("source", pa.string()), ("record_type", pa.string()), ("read", pa.int64())])
_pack = msgspec.msgpack.Encoder().encode


class Part(msgspec.Struct):
    """A row of `results.fhir_part`."""

    part_id: int
    load_id: int
    source: str
    place: str
    folder_id: int
    has_patients: bool = False
    has_others: bool = False
    variant: int = 0


class Batches:
    def __init__(
        self, emit: Emit, codes: CodeBook, load_id: int, ids: Iterator[int], source_name: str | None
    ) -> None:
        self._emit, self._codes, self._load_id, self._ids = emit, codes, load_id, ids
        self._source_name = source_name
        self._folder_ids: dict[Path, int] = {}
        self._parts: list[Part] = []
        self._read: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._rejected: list[tuple[str, str, str, str]] = []
        # Rows of one type fill the same few columns, and the others need not be sent.
        self._rows: defaultdict[str | None, list[Row]] = defaultdict(list)
        self._bytes_held = 0

    def open_part(self, source: str, place: str, part_id: int | None = None) -> Part:
        folder = Path(source).parent
        if folder not in self._folder_ids:
            name = self._source_name
            self._folder_ids[folder] = stable_id(ascii(folder.resolve()) if name is None else name)
        return Part(part_id or next(self._ids), self._load_id, source, place, self._folder_ids[folder])

    def close_part(self, part: Part) -> None:
        if part.has_patients or part.has_others:
            self._parts.append(part)

    def add(
        self, part: Part, number: int, rows: list[Row], resource_id: str | None, version: Version
    ) -> None:
        """Stage one version of a resource."""
        head = rows[0]
        content = _pack(rows)
        head.digest, head.resource_id = crc32(content), resource_id
        head.version_number, head.updated_at = version
        record_id = next(self._ids)
        for row in rows:
            row.record_id, row.resource_key = record_id, head.row_key
            row.part_id, row.place_number = part.part_id, number
            if row.record_type:
                self._read[part.source, row.record_type] += 1
        if head.record_type == "Patient":
            part.has_patients = True
        else:
            part.has_others = True
        batch = self._rows[head.record_type]
        batch += rows
        self._bytes_held += len(content)
        if len(batch) >= BATCH_ROWS:
            self._emit("records", _as_table(self._rows.pop(head.record_type)))
        elif self._bytes_held >= BATCH_BYTES:
            self.flush()

    def set_aside(self, part: Part, number: int, record_type: str, reason: str) -> None:
        self._read[part.source, record_type] += 1
        self._rejected.append((part.source, record_type, f"{part.place} {number}", reason))
        if len(self._rejected) >= BATCH_ROWS:
            self._flush_rejected()

    def flush(self) -> None:
        for rows in self._rows.values():
            self._emit("records", _as_table(rows))
        self._emit("parts", _from_tuples(list(map(astuple, self._parts)), FhirPart.arrow_schema()))
        self._emit("codings", self._codes.take_new())
        self._emit("counts", _from_tuples([(*key, read) for key, read in self._read.items()], _COUNTS))
        self._flush_rejected()
        self._rows.clear()
        self._parts.clear()
        self._read.clear()
        self._bytes_held = 0

    def _flush_rejected(self) -> None:
        self._emit("rejected", _from_tuples(self._rejected, _REJECTED))
        self._rejected.clear()


def _from_tuples(rows: list[tuple], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))


def _as_table(rows: list[Row]) -> pa.Table:
    """The columns that have any value."""
    nothing = (None,) * len(rows)
    columns = zip(_ROW_SCHEMA, zip(*map(astuple, rows), strict=True), strict=True)
    return pa.table(
        {field.name: _as_column(values, field.type) for field, values in columns if values != nothing}
    )


def _as_column(values: tuple, kind: pa.DataType) -> pa.Array:
    column = pa.array(values, kind)
    # PostgreSQL cannot store NUL, and every engine is to hold the same text.
    if kind == pa.string() and b"\0" in column.buffers()[2].to_pybytes():
        return pa.array([text and text.replace("\0", " ") for text in values], kind)
    return column
