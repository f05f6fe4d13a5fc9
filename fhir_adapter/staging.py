"""Collects staging rows into Arrow batches, and stores each while the next is being read."""

from __future__ import annotations

from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from types import TracebackType
from zlib import crc32

import msgspec
import pyarrow as pa
from msgspec.structs import astuple

from fhir_adapter.mapping.codes import CodeBook
from fhir_adapter.mapping.rows import Row, Version
from omop_adapter.database import Database
from omop_adapter.ids import stable_id
from omop_adapter.ledger import LoadLedger
from omop_adapter.schema.results.fhir import FhirCoding, FhirPart, FhirRecord

BATCH_RECORDS = 50_000
BATCH_BYTES = 128 << 20

_ROW_SCHEMA = pa.schema(FhirRecord.arrow_schema().field(name) for name in Row.__struct_fields__)
_pack = msgspec.msgpack.Encoder().encode


@dataclass
class Part:
    """A row of `results.fhir_part`."""

    part_id: int
    load_id: int
    source: str
    place: str
    folder_id: int
    has_patients: bool = False
    has_others: bool = False
    variant: int = 0


class Staging:
    """One load's way into the staging tables. Inside its `with` block, nothing else may use the database."""

    def __init__(self, db: Database, ledger: LoadLedger, codes: CodeBook, source_name: str | None) -> None:
        self._db, self._ledger, self._codes, self._source_name = db, ledger, codes, source_name
        (last,) = db.fetch("fhir/last_ids").to_pylist()
        self.load_id: int = last["load_id"] + 1
        self._part_id: int = last["part_id"]
        self._record_id: int = last["record_id"]
        self._closed_parts: list[Part] = []
        self._folder_ids: dict[Path, int] = {}
        self._read: Counter[tuple[str, str]] = Counter()
        # Rows of one type fill the same few columns, and the empty ones cost nothing to convert.
        self._rows: defaultdict[str | None, list[Row]] = defaultdict(list)
        self._rejected: list[tuple[str, str, str, str]] = []
        self._batch_records = self._batch_bytes = 0
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        db.upload("work.fhir_coding", FhirCoding.arrow_schema().empty_table())

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._writer:
            if error is None:
                self._flush()
                self._wait()
                for (source, record_type), read in self._read.items():
                    self._ledger.count(source, record_type, read=read)

    def open_part(self, source: str, place: str) -> Part:
        folder = Path(source).parent
        if folder not in self._folder_ids:
            self._folder_ids[folder] = stable_id(self._source_name or ascii(folder.resolve()))
        self._part_id += 1
        return Part(self._part_id, self.load_id, source, place, self._folder_ids[folder])

    def close_part(self, part: Part) -> None:
        if part.has_patients or part.has_others:
            self._closed_parts.append(part)

    def add(
        self, part: Part, number: int, rows: list[Row], resource_id: str | None, version: Version
    ) -> None:
        """Stage one version of a resource."""
        head = rows[0]
        content = _pack(rows)
        head.digest, head.resource_id = crc32(content), resource_id
        head.version_number, head.updated_at = version
        self._record_id += 1
        for row in rows:
            row.record_id, row.resource_key = self._record_id, head.row_key
            row.part_id, row.place_number = part.part_id, number
            if row.record_type:
                self._read[part.source, row.record_type] += 1
        if head.record_type == "Patient":
            part.has_patients = True
        else:
            part.has_others = True
        self._rows[head.record_type] += rows
        self._batch_bytes += len(content)
        self._batch_records += 1
        if self._batch_records >= BATCH_RECORDS or self._batch_bytes >= BATCH_BYTES:
            self._flush()

    def set_aside(self, part: Part, number: int, record_type: str, reason: str) -> None:
        self._read[part.source, record_type] += 1
        self._rejected.append((part.source, record_type, f"{part.place} {number}", reason))
        if len(self._rejected) >= BATCH_RECORDS:
            self._flush()

    def _flush(self) -> None:
        tables = {
            "results.fhir_record": self._record_table(),
            "results.fhir_part": pa.Table.from_pylist(
                [asdict(part) for part in self._closed_parts], FhirPart.arrow_schema()
            ),
            "work.fhir_coding": self._codes.take_new(),
        }
        fields = [(name, pa.string()) for name in ("source", "record_type", "place", "reason")]
        rejected = pa.Table.from_struct_array(pa.array(self._rejected, pa.struct(fields)))
        self._rows.clear()
        self._closed_parts, self._rejected = [], []
        self._batch_records = self._batch_bytes = 0
        self._wait()
        self._writing = self._writer.submit(self._write, tables, rejected)

    def _record_table(self) -> pa.Table:
        batches = [_as_batch(rows) for rows in self._rows.values()]
        table = pa.Table.from_batches(batches, _ROW_SCHEMA)
        for name, value in (("load_id", self.load_id), ("variant", 0), ("superseded", False)):
            table = table.append_column(name, pa.repeat(value, table.num_rows))
        return table

    def _write(self, tables: dict[str, pa.Table], rejected: pa.Table) -> None:
        for name, rows in tables.items():
            self._db.append(name, rows)
        self._ledger.set_aside(rejected)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def _as_batch(rows: list[Row]) -> pa.RecordBatch:
    nothing = (None,) * len(rows)
    columns = [
        pa.nulls(len(rows), field.type) if values == nothing else pa.array(values, field.type)
        for field, values in zip(_ROW_SCHEMA, zip(*map(astuple, rows), strict=True), strict=True)
    ]
    return pa.record_batch(columns, schema=_ROW_SCHEMA)
