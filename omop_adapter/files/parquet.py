"""Read Parquet files in the same blocks as delimited text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.errors import InputError
from omop_adapter.files.limits import MAX_PARQUET_RATIO, MIB
from omop_adapter.files.records import BLOCK_BYTES, Block
from omop_adapter.files.sources import Source
from omop_adapter.files.streams import BUFFER_BYTES, Allowance

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_MAX_BLOCK_ROWS = 2**17
_MAX_COLUMN_BYTES = 128 * MIB


def is_parquet(source: Source) -> bool:
    return source.head.startswith(b"PAR1\x15") or source.filename.lower().endswith(".parquet")


def parquet_shape(source: Source) -> tuple[tuple[str, ...], int]:
    """The names of the columns, and the number of rows."""
    with _opened(source) as (file, _):
        return tuple(file.schema_arrow.names), file.metadata.num_rows


def parquet_blocks(source: Source, positions: Sequence[int]) -> Iterator[Block]:
    with _opened(source) as (file, path):
        names = [file.schema_arrow.names[position] for position in positions]
        for position, name in zip(positions, names, strict=True):
            if pa.types.is_nested(file.schema_arrow.field(position).type):
                raise InputError(f"{source.name}: column {name} holds lists or records, not single values")
        first_row = 1
        for batch in _batches(source, file, path, names):
            yield Block([_plain(batch[name]) for name in names], first_row + np.arange(batch.num_rows))
            first_row += batch.num_rows


def parquet_table(source: Source) -> pa.Table:
    """All of a file, with the types that it declares."""
    with _opened(source) as (file, path):
        batches = list(_batches(source, file, path, None))
        return pa.Table.from_batches(batches) if batches else file.schema_arrow.empty_table()


def _batches(
    source: Source, file: ParquetFile, path: Path, names: list[str] | None
) -> Iterator[pa.RecordBatch]:
    allowance = Allowance(source.name, path.stat().st_size, MAX_PARQUET_RATIO)
    size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    allowance.claim(source, size)
    # Fewer rows where they are long, as notes are.
    rows = min(
        _MAX_BLOCK_ROWS,
        1 + BLOCK_BYTES * max(file.metadata.num_rows, 0) // max(size, 1),
        1 + _MAX_COLUMN_BYTES // _longest_shared_text(file, path),
    )
    decoded = 0
    for batch in file.iter_batches(rows, columns=names):
        decoded += batch.nbytes
        allowance.claim(source, decoded)
        batch.validate(full=True)
        yield batch


def _longest_shared_text(file: ParquetFile, path: Path) -> int:
    """A text in a dictionary is stored once, and is as long as this in every row that has it."""
    from pyarrow.parquet import ParquetFile

    longest = 1
    for group in range(file.num_row_groups):
        chunks = map(file.metadata.row_group(group).column, range(file.metadata.num_columns))
        names = [
            chunk.path_in_schema
            for chunk in chunks
            if chunk.physical_type == "BYTE_ARRAY"
            and chunk.total_uncompressed_size * chunk.num_values > _MAX_COLUMN_BYTES
            and any("DICTIONARY" in encoding for encoding in chunk.encodings)
            and not any("DELTA" in encoding for encoding in chunk.encodings)
        ]
        with ParquetFile(
            path, metadata=file.metadata, read_dictionary=names, buffer_size=BUFFER_BYTES
        ) as coded:
            for first_row in islice(coded.iter_batches(1, [group], names), bool(names)):
                texts = [
                    cells.dictionary for cells in first_row.columns if pa.types.is_dictionary(cells.type)
                ]
                longest = max([longest, *(pc.max(pc.binary_length(each)).as_py() or 0 for each in texts)])
    return longest


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    is_text = cells.type in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
    return cells.cast(pa.string()) if is_text else cells


@contextmanager
def _opened(source: Source) -> Iterator[tuple[ParquetFile, Path]]:
    from pyarrow.parquet import ParquetFile

    try:
        # Spark's INT96 timestamps overflow as nanoseconds after the year 2262.
        with source.on_disk() as path, ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            yield file, path
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{source.name}: is not a readable Parquet file ({error})") from error
