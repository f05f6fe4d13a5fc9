"""The one reader for tables that users save or type: CSV, TSV, Parquet and workbooks."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.errors import InputError
from omop_adapter.files.columns import ARROW_TYPES, Column, Kind
from omop_adapter.files.conversion import Converted, as_text, convert
from omop_adapter.files.habits import FileHabits
from omop_adapter.files.layout import SEPARATORS, Layout, find_layout, name_key
from omop_adapter.files.limits import MAX_LIST_ROWS
from omop_adapter.files.parquet import is_parquet, parquet_blocks, parquet_shape
from omop_adapter.files.records import Block, Splitter
from omop_adapter.files.sources import Source, StrPath, walk
from omop_adapter.files.spellings import Ambiguous
from omop_adapter.files.workbooks import is_workbook, sheet_as_csv

__all__ = ["Batch", "Column", "Kind", "TableFile", "one_source", "read_rows", "read_table"]

log = logging.getLogger("sequela")

# How alike two names must be for one to pass as a slip of the other.
_MISSPELT = 0.87


@dataclass(frozen=True)
class Batch:
    """Typed rows, the line (in Parquet, the row) of each, and the reason for each line that was refused."""

    rows: pa.Table
    lines: np.ndarray
    refused: dict[int, str]

    def refusing(self, reasons: dict[int, str]) -> Batch:
        """This batch with the rows at these positions refused too."""
        if not reasons:
            return self
        keep = np.ones(len(self.lines), bool)
        keep[list(reasons)] = False
        refused = self.refused | {int(self.lines[row]): reason for row, reason in reasons.items()}
        return Batch(self.rows.filter(keep), self.lines[keep], refused)


class TableFile:
    """A table whose header has been found, to be read in batches of bounded size.

    `expected` helps to find the header below any title rows. `layout` is for formats with no header.
    A workbook with `expected` columns may hold only one table, unless `sheet` says which to read.
    """

    def __init__(
        self,
        source: Source,
        expected: Iterable[Column] = (),
        layout: Layout | None = None,
        sheet: str | int | None = None,
    ) -> None:
        keys = {key for column in expected for key in column.keys}
        self.is_workbook = is_workbook(source)
        if self.is_workbook:
            source = sheet_as_csv(source, sheet, must_be_alone=bool(keys))
        self.source = source
        self.layout: Layout | None = None
        # Some writers leave out or misname the columns of a Parquet file that has no rows.
        self.is_bare = False
        if not self.is_workbook and is_parquet(source):
            self.names, row_count = parquet_shape(source)
            self.is_bare = not row_count
        else:
            self.layout = layout or find_layout(source, keys, [","] if self.is_workbook else SEPARATORS)
            self.names = self.layout.names
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            self._positions[name_key(name)].append(position)
        self.habits = FileHabits(self._scan)
        self._found: dict[Column, int] = {}

    @property
    def points_may_group(self) -> bool:
        """Where commas mark decimals they do not separate cells, and 1.234 may be a thousand and more."""
        return self.layout is not None and self.layout.separator != ","

    def ignore_quotes(self) -> None:
        self.layout = self.layout and replace(self.layout, quoted=False)

    def place(self, line: int) -> str:
        return f"line {line}" if self.layout else f"row {line}"

    def position(self, column: Column) -> int | None:
        """Where a column is in the header, under the first of its names that is there."""
        for alike in filter(None, map(self._positions.get, column.keys)):
            chosen = alike if len(alike) == 1 else [at for at in alike if self.names[at] == column.name]
            if len(chosen) == 1:
                return chosen[0]
            raise InputError(f"{self.source.name}: has more than one column named {column.name}")
        return None

    def has(self, column: Column) -> bool:
        return self.position(column) is not None

    def select(self, columns: Sequence[Column]) -> None:
        """Choose the columns to read."""
        self._found = {column: at for column in columns if (at := self.position(column)) is not None}
        absent = [column for column in columns if column.required and column not in self._found]
        if absent or not self._found:
            names = ", ".join(column.name for column in absent or columns)
            raise InputError(f"{self.source.name}: the header has no column named {names}")

    def warn_of_slips(self, columns: Sequence[Column]) -> None:
        """A misspelt optional column would otherwise be passed over in silence."""
        absent = {key: column for column in columns if not self.has(column) for key in column.keys}
        for key in self._positions.keys() - {key for column in columns for key in column.keys}:
            for near in get_close_matches(key, absent, 1, _MISSPELT):
                given, meant = self.names[self._positions[key][0]], absent[near].name
                log.warning("%s: column %s is not read. Did you mean %s?", self.source.name, given, meant)

    def batches(self, *, pad_short_rows: bool = False) -> Iterator[Batch]:
        """The selected columns that the file has. Empty rows are no records, and are skipped."""
        for block in self._blocks(list(self._found.values()), pad_short_rows):
            yield self._typed(_without_empty_rows(block))

    def _blocks(self, positions: list[int], pad_short_rows: bool = True) -> Iterator[Block]:
        if self.layout is None:
            return parquet_blocks(self.source, positions)
        return Splitter(self.source, self.layout, positions, pad_short_rows).blocks()

    def _scan(self, kinds: Iterable[Kind]) -> Iterator[pa.Array]:
        positions = [at for column, at in self._found.items() if column.kind in kinds]
        if not positions:
            yield pa.array([], pa.string())
            return
        for block in self._blocks(positions):
            yield pa.concat_arrays([as_text(cells).drop_null() for cells in block.columns])

    def _typed(self, block: Block) -> Batch:
        values, reasons = {}, dict[int, str]()
        for column, cells in zip(self._found, block.columns, strict=True):
            converted = convert(cells, column.kind, self.habits, points_may_group=self.points_may_group)
            self._refuse_to_guess(column, cells, converted, block.lines)
            values[column.name] = converted.values
            for row, error in converted.errors.items():
                reasons.setdefault(row, f"{column.name} {error}")
            if column.required and converted.values.null_count:
                for row in pc.indices_nonzero(converted.values.is_null()).to_pylist():
                    reasons.setdefault(row, f"{column.name} is missing")
        return Batch(pa.table(values), block.lines, block.broken).refusing(reasons)

    def _refuse_to_guess(
        self, column: Column, cells: pa.Array, converted: Converted, lines: np.ndarray
    ) -> None:
        """A stray ambiguous value is a bad record. Where it is the column's habit, the file is at fault."""
        rows = [row for row, error in converted.errors.items() if isinstance(error, Ambiguous)]
        if len(rows) > (len(cells) - cells.null_count) / 4:
            place = self.place(lines[rows[0]])
            raise InputError(f"{self.source.name}, {place}: {column.name} {converted.errors[rows[0]]}")


def _without_empty_rows(block: Block) -> Block:
    if any(cells.null_count == 0 for cells in block.columns):
        return block
    has_value = reduce(pc.or_, (cells.is_valid() for cells in block.columns))
    lines = block.lines[has_value.to_numpy(zero_copy_only=False)]
    return Block([cells.filter(has_value) for cells in block.columns], lines, block.broken)


def one_source(path: StrPath | Source) -> Source:
    """The single file that a path holds, be it plain, compressed or alone in an archive."""
    sources = [path] if isinstance(path, Source) else list(walk(path))
    if len(sources) != 1:
        raise InputError(f"{path}: holds {len(sources)} files where one table is expected")
    return sources[0]


def read_table(
    path: StrPath | Source | TableFile,
    columns: Sequence[Column | str],
    *,
    line_column: str | None = None,
    most_rows: int | None = None,
) -> pa.Table:
    """A whole table. The first value that cannot be read raises `InputError` with its line and the cause.

    The result has exactly `columns`, where a plain name stands for an optional text column.
    `line_column` names an extra column for each row's line number.
    """
    wanted = [Column(column) if isinstance(column, str) else column for column in columns]
    file = _table_file(path, wanted)
    file.select(wanted)
    schema = pa.schema([(column.name, ARROW_TYPES[column.kind]) for column in wanted])
    parts, lines, count = [schema.empty_table()], [np.empty(0, np.int64)], 0
    for batch in file.batches(pad_short_rows=True):
        if batch.refused:
            line = min(batch.refused)
            raise InputError(f"{file.source.name}, {file.place(line)}: {batch.refused[line]}")
        count += len(batch.lines)
        if most_rows is not None and count > most_rows:
            raise InputError(f"{file.source.name}: has more than {most_rows:,} rows")
        parts.append(batch.rows)
        lines.append(batch.lines)
    table = pa.concat_tables(parts, promote_options="default")
    return table.append_column(line_column, [np.concatenate(lines)]) if line_column else table


def read_rows(
    path: StrPath | Source | TableFile, columns: Sequence[Column]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The rows of a list that someone keeps by hand, each with its file and line for messages."""
    file = _table_file(path, columns)
    file.warn_of_slips(columns)
    table = read_table(file, columns, line_column="line", most_rows=MAX_LIST_ROWS)
    if not table.num_rows:
        log.warning("%s: has no rows under its header.", file.source.name)
    for batch in table.to_batches(max_chunksize=10_000):
        for row in batch.to_pylist():
            yield f"{file.source.name}, {file.place(row.pop('line'))}", row


def _table_file(path: StrPath | Source | TableFile, columns: Sequence[Column]) -> TableFile:
    return path if isinstance(path, TableFile) else TableFile(one_source(path), columns)
