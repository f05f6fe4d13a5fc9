"""Find the header row and the separator of a delimited text file."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from omop_adapter.errors import InputError
from omop_adapter.files.limits import MAX_COLUMNS, MAX_HEADER_BYTES, MAX_HEADER_LINE, MAX_RECORD_BYTES, MIB
from omop_adapter.files.sources import Source

SEPARATORS = (",", "\t", ";", "|")
_NUMBER = re.compile(r"-?\d[\d.,/-]*")

# The default of 128 KiB is too short for a note. Records are limited where they are split.
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. Its records start after `skip_bytes`, on line `first_line`.

    `spare_cells` counts the separators that every record ends with and the header does not.
    """

    names: tuple[str, ...]
    separator: str
    quoted: bool = True
    quoted_header: bool = False
    skip_bytes: int = 0
    first_line: int = 1
    spare_cells: int = 0


def name_key(name: str) -> str:
    """What `Person ID`, `personId` and `person_id` have in common."""
    return re.sub(r"[\W_]+", "", name.casefold())


def decode(raw: bytes, source: Source, first_line: int) -> str:
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError as error:
        line = first_line + raw.count(b"\n", 0, error.start)
        raise InputError(f"{source.name}, line {line}: is not UTF-8 text; save it as CSV UTF-8") from None


def headerless_layout(source: Source, names: Sequence[str], separator: str) -> Layout:
    """The layout of a published format that has no header and no quoting."""
    skipped = len(codecs.BOM_UTF8) if source.head.startswith(codecs.BOM_UTF8) else 0
    return Layout(tuple(names), separator, quoted=False, skip_bytes=skipped)


def find_layout(source: Source, expected: Collection[str], separators: Sequence[str] = SEPARATORS) -> Layout:
    """The header is the line with most of the `expected` name keys, or else the first full row."""
    with source.open() as stream:
        opening = stream.read(MAX_HEADER_BYTES)
    raw_lines = opening.splitlines(keepends=True)
    if len(opening) == MAX_HEADER_BYTES:
        raw_lines.pop()
        if not raw_lines:
            raise InputError(f"{source.name}: the first line is longer than {MAX_HEADER_BYTES // MIB} MiB")
    raw_lines = raw_lines[:MAX_HEADER_LINE]
    lines = [decode(raw, source, number).lstrip("\ufeff") for number, raw in enumerate(raw_lines, 1)]
    if not "".join(lines).strip():
        raise InputError(
            f"{source.name}: is empty; a table needs a header in its first {MAX_HEADER_LINE} lines"
        )

    rows = {separator: _rows(lines, separator) for separator in separators}
    splits = {separator: [cells for cells, _ in each] for separator, each in rows.items()}
    separator, index = _by_names(splits, expected) or _by_shape(splits)
    names, last_line = rows[separator][index]
    if not any(names):
        raise InputError(f"{source.name}: is empty; it holds only separators")
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{source.name}: has more than {MAX_COLUMNS:,} columns")
    surplus = [len(cells) - len(names) for cells in splits[separator][index + 1 :] if any(cells)]
    return Layout(
        tuple(names),
        separator,
        quoted_header='"' in lines[last_line - 1],
        skip_bytes=sum(map(len, raw_lines[:last_line])),
        first_line=last_line + 1,
        spare_cells=max(min(surplus), 0) if len(surplus) > 1 else 0,
    )


def _rows(lines: list[str], separator: str) -> list[tuple[list[str], int]]:
    """Each row's cells, and the line that it ends on. A spreadsheet's header may wrap within its cells."""
    rows, at = [], 0
    while at < len(lines):
        reader = csv.reader(lines[at:], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader, [])
        except csv.Error:
            reader = csv.reader(lines[at : at + 1], delimiter=separator, skipinitialspace=True)
            cells = next(reader, [])
        at += reader.line_num
        rows.append(([" ".join(map(str.strip, cell.splitlines())).strip() for cell in cells], at))
    return rows


def _by_names(splits: dict[str, list[list[str]]], expected: Collection[str]) -> tuple[str, int] | None:
    def known(cells: list[str]) -> int:
        return len({key for key in map(name_key, cells) if key in expected})

    found = {
        (separator, index): (known(cells), -index, len(cells))
        for separator, rows in splits.items()
        for index, cells in enumerate(rows)
    }
    best = max(found, key=found.__getitem__)
    return best if found[best][0] else None


def _by_shape(splits: dict[str, list[list[str]]]) -> tuple[str, int]:
    def usual_shape(separator: str) -> tuple[int, int]:
        """How many rows have the commonest width, and that width."""
        widths = Counter(len(cells) for cells in splits[separator] if any(cells))
        total = widths.total()
        wide = [(rows, width) for width, rows in widths.items() if width > 1 and widths[1] <= 0.8 * total]
        return max(wide, default=(0, 1))

    # On a tie the comma loses, as it also turns up inside text and numbers.
    separator = max(splits, key=lambda each: (usual_shape(each)[0], each != ","))
    width = usual_shape(separator)[1]
    if width == 1:
        separator = ","
    filled = [sum(map(bool, cells)) for cells in splits[separator]]
    # One name may be blank: R and pandas leave their index column unnamed.
    enough = min(max(width - 1, min(width, 2)), max(filled))
    has_number = [any(map(_NUMBER.fullmatch, cells)) for cells in splits[separator]]

    def is_header(index: int) -> bool:
        # One that leaves more names blank is known by its words, which stand right above numbers.
        heads_numbers = has_number[index : index + 2] == [False, True]
        return filled[index] >= enough or (heads_numbers and filled[index] >= max(3, width / 2))

    return separator, next(filter(is_header, range(len(filled))))
