"""Keeps a spreadsheet from running a CSV file's text as a formula."""

import re

# Spreadsheets take the full-width signs for the plain ones. Apostrophes count so that guarding can be undone.
_FORMULA_START = r"(?='*\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"


def guarded(text: str) -> str:
    """With an apostrophe before it, if it could be read as a formula."""
    return re.sub(f"^{_FORMULA_START}", "'", text)


def unguarded(text: str) -> str:
    return re.sub(f"^'{_FORMULA_START}", "", text)
