"""A table as a list of segments: folders of Parquet files that never change."""

from __future__ import annotations

from collections.abc import Iterator
from secrets import randbits

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct

from omop_adapter.database.engines.spark.folders import Place

# Spark turns a folder named `column=value` into a column.
SEGMENT_COLUMN = "sequela_segment"

_BATCH_ROWS = 100_000

ARROW_TYPES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "string": pa.string(),
    "date": pa.date32(),
    "timestamp_ntz": pa.timestamp("us"),
}


class Segment(Struct, frozen=True):
    number: int
    rows: int
    size: int


class Table(Struct, frozen=True):
    columns: dict[str, str]
    """Spark's type for each name. A segment may lack columns, which then read as NULL."""
    segments: tuple[Segment, ...] = ()

    @property
    def rows(self) -> int:
        return sum(segment.rows for segment in self.segments)

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.segments)

    def adding(self, segment: Segment) -> Table:
        return Table(self.columns, (*self.segments, segment)) if segment.rows else self

    def arrow_schema(self) -> pa.Schema:
        return pa.schema((name, ARROW_TYPES[kind]) for name, kind in self.columns.items())


class Shelf:
    """Tables by name, each with a folder for its segments."""

    def __init__(self, folder: Place, tables: dict[str, Table]) -> None:
        self.folder, self.tables = folder, tables

    def place(self, table: str, number: int) -> Place:
        return self.folder / table / f"{SEGMENT_COLUMN}={number}"

    def measure(self, table: str, number: int) -> Segment:
        """A segment that has just been written, from its files' footers."""
        place = self.place(table, number)
        files = place.entries()
        rows = sum(pq.read_metadata(file.path, filesystem=place.system).num_rows for file in files)
        return Segment(number, rows, sum(file.size for file in files))

    def write(self, table: str, number: int, rows: pa.Table) -> Segment:
        content = pa.BufferOutputStream()
        pq.write_table(rows, content)
        size = content.tell()
        (self.place(table, number) / "rows.parquet").write(content.getvalue())
        return Segment(number, rows.num_rows, size)

    def append(self, table: str, rows: pa.Table) -> None:
        stored = self.tables[table]
        fields = pa.schema((name, ARROW_TYPES[stored.columns[name]]) for name in rows.column_names)
        self.tables[table] = stored.adding(self.write(table, new_number(), rows.cast(fields)))

    def read(self, table: str) -> pa.Table:
        columns = self.tables[table].arrow_schema()
        parts = (pa.table(batch) for batch in self.batches(table, _BATCH_ROWS))
        return pa.concat_tables([columns.empty_table(), *parts], promote_options="default").combine_chunks()

    def batches(self, table: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """The rows in the order that they were written."""
        for segment in self.tables[table].segments:
            place = self.place(table, segment.number)
            for file in place.entries():
                with pq.ParquetFile(file.path, filesystem=place.system) as opened:
                    yield from opened.iter_batches(batch_rows)


def new_number() -> int:
    """Random, so that the tasks of an interrupted run can never write into a later run's segment."""
    return 1 << 61 | randbits(61)
