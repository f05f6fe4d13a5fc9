"""A script that writes one sheet of the workbook on its input as CSV. `workbooks.py` runs it.

It imports nothing of Sequela's, so that it starts quickly.
"""

from __future__ import annotations

import csv
import json
import sys
from datetime import timedelta
from itertools import islice
from typing import NoReturn

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

REFUSED = 3
# A spreadsheet keeps 15 digits. With an exponent, a longer id shows that it has lost some.
_ROUNDED_FROM = 1e15


def main(memory_bytes: int, sheet: str | int | None, must_be_alone: bool) -> None:
    _limit_memory(memory_bytes)
    try:
        book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
        chosen = _first_table(book, must_be_alone) if sheet is None else _named(book, sheet)
    except CalamineError as error:
        _refuse(f"cannot be read as a workbook ({error})")
    if chosen.start is None:
        _refuse(f"sheet {chosen.name!r} is empty")
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        csv.writer(output).writerows(map(_spelt, row) for row in chosen.iter_rows())


def _limit_memory(most: int) -> None:
    if sys.platform == "linux":
        import resource

        inherited = [limit for limit in resource.getrlimit(resource.RLIMIT_AS) if limit >= 0]
        resource.setrlimit(resource.RLIMIT_AS, (min([most, *inherited]),) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _named(book: CalamineWorkbook, sheet: str | int) -> CalamineSheet:
    name = sheet if isinstance(sheet, str) else dict(enumerate(book.sheet_names)).get(sheet)
    if name not in book.sheet_names:
        _refuse(f"has no sheet {sheet!r}; choose from {', '.join(map(repr, book.sheet_names))}")
    return book.get_sheet_by_name(str(name), load_merged_cells=False)


def _first_table(book: CalamineWorkbook, must_be_alone: bool) -> CalamineSheet:
    """A sheet of notes has one column, so it is taken only where there is no other."""
    sheets = (
        _named(book, each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    )
    tables = list(islice((each for each in sheets if each.width > 1), 1 + must_be_alone))
    if len(tables) > 1:
        _refuse(f"has tables on sheets {tables[0].name!r} and {tables[1].name!r}; save each as a file")
    return tables[0] if tables else _named(book, 0)


def _spelt(cell: object) -> object:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if not isinstance(cell, float):
        return cell
    return f"{cell:.14e}" if abs(cell) >= _ROUNDED_FROM else repr(cell).removesuffix(".0")


def _refuse(reason: str) -> NoReturn:
    sys.stderr.buffer.write(reason[:1000].encode())
    sys.exit(REFUSED)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
