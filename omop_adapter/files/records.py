"""Split delimited text into blocks of text cells, keeping each record's line number.

Arrow parses every block that is well formed. Around a fault the text is read record by record, so that
one broken line costs that line alone.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.csv

from omop_adapter.errors import InputError
from omop_adapter.files.layout import Layout, decode
from omop_adapter.files.limits import MAX_OMITTED_CELLS, MAX_RECORD_BYTES, MIB
from omop_adapter.files.sources import Source

BLOCK_BYTES = 8 * MIB
PIECE_BYTES = 2**16
_QUOTE, _NEWLINE = ord('"'), ord("\n")
_LINE_ENDS = list(b"\r\n")
# What ends a table that was copied from a web page or a chat.
_CODE_FENCE = "```"
_NO_CELLS = pa.array([], pa.string())


@dataclass
class Block:
    """Some records of a file: their columns, the line each starts on, and why others could not be split."""

    columns: list[pa.Array]
    lines: np.ndarray
    broken: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Splitter:
    """Reads the columns at the `wanted` positions. Empty cells are null."""

    source: Source
    layout: Layout
    wanted: Sequence[int]
    pad_short_rows: bool = False

    def blocks(self) -> Iterator[Block]:
        line, pending = self.layout.first_line, b""
        with self.source.open() as stream:
            stream.read(self.layout.skip_bytes)
            while True:
                fresh = stream.read(BLOCK_BYTES)
                pending += fresh
                is_last = len(fresh) < BLOCK_BYTES
                end = (
                    len(pending) if is_last else (pending.rfind(b"\n") + 1 or pending.rfind(b"\r", 0, -1) + 1)
                )
                if end:
                    text = pending[:end]
                    block, size, count = self._in_bulk(text, line, is_last) or self._in_pieces(
                        text, line, is_last
                    )
                    yield block
                    line, pending = line + count, pending[size:]
                if is_last:
                    return
                if len(pending) > MAX_RECORD_BYTES:
                    raise InputError(
                        f"{self.source.name}, line {line}: the record is longer than "
                        f"{MAX_RECORD_BYTES // MIB} MiB; is a closing quote missing?"
                    )

    def _in_pieces(self, text: bytes, line: int, is_last: bool) -> tuple[Block, int, int]:
        """Confine the slow route to the small pieces of a block that need it."""
        blocks, used, end, next_line = [], 0, 0, line
        while end < len(text):
            # A piece that ends inside one long record doubles until it holds the record.
            end = text.find(b"\n", end + max(PIECE_BYTES, end - used)) + 1 or len(text)
            piece = text[used:end], next_line, is_last and end == len(text)
            block, size, count = self._in_bulk(*piece) or self._singly(*piece)
            blocks.append(block)
            used, next_line = used + size, next_line + count
        columns = [
            pa.concat_arrays(parts) for parts in zip(*(block.columns for block in blocks), strict=True)
        ]
        broken = {at: reason for block in blocks for at, reason in block.broken.items()}
        return (
            Block(columns, np.concatenate([block.lines for block in blocks]), broken),
            used,
            next_line - line,
        )

    def _in_bulk(self, text: bytes, line: int, is_last: bool) -> tuple[Block, int, int] | None:
        """The block and the bytes and lines that it used up, or None if it is not well formed."""
        # Lines are counted here by their line feeds.
        if b"\r" in text and text.count(b"\r") != text.count(b"\r\n"):
            return None
        given = len(text)
        if not text.endswith(b"\n"):
            text += b"\n"
        data = np.frombuffer(text, np.uint8)
        newlines = np.flatnonzero(data == _NEWLINE)
        last_lines = np.arange(len(newlines))
        if self.layout.quoted and b'"' in text:
            quotes = np.flatnonzero(data == _QUOTE)
            if not self._quotes_enclose_cells(data, quotes) or (is_last and len(quotes) % 2):
                return None
            last_lines = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
        if not len(last_lines):
            return None
        size = int(newlines[last_lines[-1]]) + 1
        try:
            table = self._parse(pa.py_buffer(text).slice(0, size))
        except pa.ArrowInvalid:
            return None
        lines = line + np.concatenate([[0], last_lines[:-1] + 1])
        if table.num_rows < len(lines):
            starts = np.concatenate([[0], newlines[last_lines[:-1]] + 1])
            lines = lines[~np.isin(data[starts], _LINE_ENDS)]
        if table.num_rows != len(lines):
            return None
        # A block of empty lines gives no chunk.
        block = Block([(column.chunks or [_NO_CELLS])[0] for column in table.columns], lines)
        return block, min(size, given), int(last_lines[-1]) + 1

    def _quotes_enclose_cells(self, data: np.ndarray, quotes: np.ndarray) -> bool:
        is_edge = np.zeros(256, bool)
        is_edge[list(f'{self.layout.separator}"\r\n'.encode())] = True
        # The text ends in a newline, so index -1 serves as the edge before its first byte.
        return bool(is_edge[data[quotes[::2] - 1]].all() and is_edge[data[quotes[1::2] + 1]].all())

    def _parse(self, text: pa.Buffer) -> pa.Table:
        names = [str(position) for position in range(len(self.layout.names))]
        return pyarrow.csv.read_csv(
            text,
            pyarrow.csv.ReadOptions(column_names=names, block_size=text.size + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=self.layout.separator, quote_char=self.layout.quoted and '"'),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in self.wanted],
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _singly(self, text: bytes, line: int, is_last: bool) -> tuple[Block, int, int]:
        lines = io.StringIO(decode(text, self.source, line), newline="").readlines()
        rows, starts, broken, at, failed_at = [], [], {}, 0, 0
        while at < len(lines):
            # A quote opened within a broken record would break where that one did, so it is not followed.
            cells, span = self._record_at(lines, at, at + 1 if at < failed_at else len(lines))
            if cells is None and at + span == len(lines) and not is_last:
                break
            if cells is None:
                failed_at = max(failed_at, at + span - 1)
                broken[line + at], span = "a quote is opened and not closed", 1
            elif "".join(cells).strip() not in ("", _CODE_FENCE):
                if problem := self._width_problem(cells, span):
                    broken[line + at] = problem
                else:
                    rows.append(cells + [""] * (len(self.layout.names) - len(cells)))
                    starts.append(line + at)
            at += span
        columns = [pa.array([row[position] or None for row in rows], pa.string()) for position in self.wanted]
        size = len(text) - len("".join(lines[at:]).encode())
        return Block(columns, np.array(starts, np.int64), broken), size, at

    def _record_at(self, lines: list[str], at: int, end: int) -> tuple[list[str] | None, int]:
        """The cells of the record that starts here (None if its quotes are broken) and the lines read."""
        first = lines[at]
        as_written = first.rstrip("\r\n").split(self.layout.separator)
        if not self.layout.quoted or '"' not in first:
            return as_written, 1
        following = (lines[index] for index in range(at, end))
        reader = csv.reader(following, delimiter=self.layout.separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            # Paired quotes in a row of the right width are part of the text, as in: "Red man" syndrome
            if len(as_written) == len(self.layout.names) and not any(c.count('"') % 2 for c in as_written):
                return as_written, 1
            return None, reader.line_num

    def _width_problem(self, cells: list[str], span: int) -> str | None:
        width = len(self.layout.names)
        is_short = len(cells) < width - MAX_OMITTED_CELLS or (
            not self.pad_short_rows and any(self.layout.names[len(cells) :])
        )
        # Where the last cell is seldom filled, a surplus empty cell can mean that the others have shifted.
        is_long = any(cell.strip() for cell in cells[width:]) or len(cells) > width + self.layout.spare_cells
        if not is_short and not is_long:
            return None
        return f"has {len(cells)} fields where the header has {width}" + (span > 1) * f", over {span} lines"
