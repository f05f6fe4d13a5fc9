"""The CSV of exports and syntheses, which a spreadsheet can open without running or altering any cell."""

from __future__ import annotations

import unicodedata
from pathlib import Path

import pandas as pd

from sequela.spreadsheets import guarded, unguarded


def write_sheet(path: Path, rows: pd.DataFrame) -> None:
    """Text is put on one line. Flags are 0 or 1."""
    cells = {
        name: values.map(lambda text: guarded(_on_one_line(text)), na_action="ignore")
        for name, values in rows.items()
        if pd.api.types.is_string_dtype(values.dtype)
    }
    cells |= {name: values.astype(int) for name, values in rows.select_dtypes(bool).items()}
    rows.assign(**cells).to_csv(path, index=False, lineterminator="\n", float_format="%.6g")


def read_text(cell: str) -> str:
    """The text that `write_sheet` was given."""
    return unguarded(_on_one_line(unicodedata.normalize("NFC", cell)))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
