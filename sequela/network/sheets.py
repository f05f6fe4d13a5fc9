"""CSV that a spreadsheet can open without running or altering any cell."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path

import pandas as pd

# Apostrophes are included so that guarding can be undone.
_FORMULA_START = r"(?='*\s*[=+\-@])"


def write_sheet(path: Path, rows: pd.DataFrame) -> None:
    """Text that could be read as a formula gets an apostrophe before it. Flags are 0 or 1."""
    cells = {
        name: values.map(_guarded, na_action="ignore")
        for name, values in rows.items()
        if pd.api.types.is_string_dtype(values.dtype)
    }
    cells |= {name: values.astype(int) for name, values in rows.select_dtypes(bool).items()}
    rows.assign(**cells).to_csv(path, index=False, lineterminator="\n", float_format="%.6g")


def _guarded(text: str) -> str:
    return re.sub(f"^{_FORMULA_START}", "'", " ".join(text.split()))


def unguarded(text: str) -> str:
    return re.sub(f"^'{_FORMULA_START}", "", " ".join(unicodedata.normalize("NFC", text).split()))
