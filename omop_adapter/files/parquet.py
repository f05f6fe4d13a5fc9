"""Read Parquet files in the same blocks as delimited text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from omop_adapter.errors import InputError
from omop_adapter.files.records import BLOCK_BYTES, Block
from omop_adapter.files.sources import Source

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_MAX_BLOCK_ROWS = 2**17


def is_parquet(source: Source) -> bool:
    return source.head.startswith(b"PAR1\x15") or source.filename.lower().endswith(".parquet")


def parquet_shape(source: Source) -> tuple[tuple[str, ...], int]:
    """The names of the columns, and the number of rows."""
    with _opened(source) as file:
        return tuple(file.schema_arrow.names), file.metadata.num_rows


def parquet_blocks(source: Source, positions: Sequence[int]) -> Iterator[Block]:
    with _opened(source) as file:
        names = [file.schema_arrow.names[position] for position in positions]
        for name in names:
            if pa.types.is_nested(file.schema_arrow.field(name).type):
                raise InputError(f"{source.name}: column {name} holds lists or records, not single values")
        first_row = 1
        for batch in file.iter_batches(_block_rows(file), columns=names):
            yield Block([_plain(batch[name]) for name in names], first_row + np.arange(batch.num_rows))
            first_row += batch.num_rows


def _block_rows(file: ParquetFile) -> int:
    """Fewer rows where they are long, as notes are."""
    size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    return min(_MAX_BLOCK_ROWS, 1 + BLOCK_BYTES * file.metadata.num_rows // max(size, 1))


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    is_text = cells.type in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
    return cells.cast(pa.string()) if is_text else cells


@contextmanager
def _opened(source: Source) -> Iterator[ParquetFile]:
    from pyarrow.parquet import ParquetFile

    try:
        # Spark's INT96 timestamps overflow as nanoseconds after the year 2262.
        with source.on_disk() as path, ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source.name}: is not a readable Parquet file ({error})") from error
