"""Read a sheet of an Excel or OpenDocument workbook as CSV, so that it takes the route of any table.

A few bytes can describe gigabytes of cells, and calamine ends the process when it cannot hold them. It
therefore runs in a process of its own, with a limit on memory.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile

from omop_adapter.errors import InputError
from omop_adapter.files.limits import MAX_WORKBOOK_MEMORY_BYTES, MIB
from omop_adapter.files.sources import Source

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(source: Source) -> bool:
    return source.head.startswith(_SIGNATURES)


def sheet_as_csv(source: Source, sheet: str | int | None = None, *, must_be_alone: bool = False) -> Source:
    """The sheet of this name or position, else the first with a table. `must_be_alone` refuses a second."""
    from omop_adapter.files import sheet_to_csv

    arguments = json.dumps([MAX_WORKBOOK_MEMORY_BYTES, sheet, must_be_alone])
    command = [sys.executable, "-P", sheet_to_csv.__file__, arguments]
    with source.on_disk() as path, path.open("rb") as book, tempfile.TemporaryFile() as messages:
        with subprocess.Popen(command, stdin=book, stdout=subprocess.PIPE, stderr=messages) as child:
            assert child.stdout is not None
            converted = source.converted(child.stdout)
        if child.returncode == sheet_to_csv.REFUSED:
            messages.seek(0)
            raise InputError(f"{source.name}: {messages.read().decode()}")
    if child.returncode:
        raise InputError(
            f"{source.name}: is damaged, or takes more than {MAX_WORKBOOK_MEMORY_BYTES // MIB:,} MiB "
            "to read; save the sheet as CSV UTF-8"
        )
    return converted
