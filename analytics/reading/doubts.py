"""Warns of what is read as written, but was probably not meant so. No warning quotes a cell."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Mapping
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analytics.reading.sources import RawTable

_FOOTER = r"^((grand )?totals?|sum|mean|average):?$"
_NUMBER = r"-?\d[\d., ]*"
_DECORATED = rf"[$€£¥] ?{_NUMBER}|\({_NUMBER}\)|{_NUMBER}(?:-|[%$€£]| [a-zµ][a-zA-Zµ/]*)"
_VALUE_IN_HEADER = r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d.*|-?\d+"
_NAME_OF_A_DATE = re.compile(r"date|dob|admitted|discharged", re.IGNORECASE)
# From 1902 to 2064.
_DAY_COUNTS = (1000, 60_000)
# A column with more is free text or ids, not categories.
_MOST_LABELS = 1000


def warn_of_doubts(raw: RawTable, columns: Mapping[str, pd.Series], settled: Mapping[str, str]) -> None:
    """Only files are doubted, and not the columns whose type the user has `settled`."""
    if raw.lines is None:
        return
    doubts = [*_missing_header(raw), *_footer(raw)]
    for name, values in columns.items():
        if values.dtype == "category" and name not in settled:
            doubts += [*_decorated_numbers(raw, name, values), *_respelt_labels(raw, name, values)]
        elif values.dtype.kind in "if" and name not in settled:
            doubts += _day_counts(raw, name, values)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=5)


def _missing_header(raw: RawTable) -> Iterator[str]:
    is_value = pd.Series(list(raw.columns), dtype=object).str.fullmatch(_VALUE_IN_HEADER)
    if is_value.sum() > len(is_value) / 2:
        yield f"{raw.name}: most column names are numbers or dates. Is the header missing, or partly empty?"


def _footer(raw: RawTable) -> Iterator[str]:
    def count(cells: pa.Array) -> int:
        return pc.match_substring_regex(cells, _FOOTER, ignore_case=True).true_count

    if any(count(cells[-1:]) == 1 == count(cells) for cells in list(raw.columns.values())[:2]):
        yield f"{raw.place(raw.row_count - 1)}: looks like a total, but is read as a row."


def _day_counts(raw: RawTable, name: str, values: pd.Series) -> Iterator[str]:
    if _NAME_OF_A_DATE.search(name) and values.count() and values.dropna().between(*_DAY_COUNTS).all():
        yield f"{raw.name}: {name} is read as numbers. If they are dates, save them as YYYY-MM-DD."


def _decorated_numbers(raw: RawTable, name: str, values: pd.Series) -> Iterator[str]:
    labels = values.cat.categories[:_MOST_LABELS].astype(object)
    if len(labels) and labels.str.fullmatch(f"{_NUMBER}|{_DECORATED}").all():
        for label in labels[labels.str.fullmatch(_DECORATED)][:1]:
            yield (
                f"{raw.place(int(np.argmax(values == label)))}: {name} is read as text, since its numbers "
                "have units, brackets or a minus at the end. Write them like -1234.5."
            )


def _respelt_labels(raw: RawTable, name: str, values: pd.Series) -> Iterator[str]:
    first: dict[str, str] = {}
    for label in values.cat.categories if len(values.cat.categories) <= _MOST_LABELS else ():
        other = first.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            places = sorted(int(np.argmax(values == each)) for each in (other, label))
            yield (
                f"{raw.place(places[1])}: {name} differs only in letter case or a full stop from its value "
                f"in {raw.position(places[0])}. They are read as two categories."
            )
            return
