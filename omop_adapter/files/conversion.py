"""Convert a column of cells to its type. Arrow casts the plain values, and Python reads only the odd ones."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.files import spellings
from omop_adapter.files.columns import ARROW_TYPES, Kind
from omop_adapter.files.habits import FileHabits

_MISSING_TEXT = pa.array(["", "NULL", "null", "\\N", "#N/A", "<NA>"])
_PROBE_CELLS = 64
_LIKE_A_NUMBER = r"^\p{Nd}[\p{Nd}\p{Zs}.,']*([eE]\+?\d+)?$"
_ISO_DATE = r"[1-9]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
_ISO_TIME = r"[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
_ZONE = r"(?:Z| UTC|[+-]\d\d(?::?\d\d)?)?"
# The group holds the part of a common spelling that Arrow can cast.
_PLAIN = {
    Kind.INTEGER: r"^ ?(?P<plain>-?\d{1,15})(?:\.0)?$",
    Kind.NUMBER: r"^ ?(?P<plain>-?\d{1,30}(?:\.\d{1,2}|\.\d{4,})?)$",
    Kind.DATE: rf"^ ?(?P<plain>{_ISO_DATE})(?:{_ISO_TIME}0*{_ZONE})?$",
    Kind.DATETIME: rf"^ ?(?P<plain>{_ISO_DATE}(?:{_ISO_TIME})?)0*{_ZONE}$",
}
_PARSERS: dict[Kind, Callable[[str, spellings.Habits], Any]] = {
    Kind.INTEGER: spellings.parse_integer,
    Kind.NUMBER: spellings.parse_number,
    Kind.DATE: lambda text, habits: spellings.parse_datetime(text, habits).date(),
    Kind.DATETIME: spellings.parse_datetime,
}
_RANGES = {
    Kind.NUMBER: (-np.finfo(float).max, np.finfo(float).max),
    Kind.DATE: (date.min, date.max),
    Kind.DATETIME: (datetime.min, datetime.max),
}


@dataclass
class Converted:
    """A typed column, null where a cell could not be read, and the error for each such row."""

    values: pa.Array
    errors: dict[int, ValueError] = field(default_factory=dict)


def convert(cells: pa.Array, kind: Kind, habits: FileHabits, *, points_may_group: bool = False) -> Converted:
    """`points_may_group` is for files in which 1.234 might be a thousand and more."""
    if cells.null_count == len(cells):
        return Converted(pa.nulls(len(cells), ARROW_TYPES[kind]))
    if kind in (Kind.TEXT, Kind.VERBATIM):
        return Converted(_clean_text(as_text(cells), kind, habits))
    if kind is Kind.DIGITS:
        return _plain_digits(_clean_text(as_text(cells), kind, habits), habits)
    if kind is Kind.INTEGER and pa.types.is_floating(cells.type):
        return _integers_from_floats(cells)
    if not (kind is Kind.NUMBER and points_may_group and habits.decimal_comma):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return Converted(_cast(cells, kind))
    return _parse(as_text(cells), kind, habits)


def as_text(cells: pa.Array) -> pa.Array:
    if not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    # Codes held as floats are spelt without an exponent.
    cells = pc.if_else(pc.is_nan(cells), None, cells)
    return pc.coalesce(_exact_integers(cells).cast(pa.string()), cells.cast(pa.string()))


def _exact_integers(floats: pa.Array) -> pa.Array:
    """Null where a float is not whole, or is too large for its type to hold every digit."""
    limit = 2.0 ** (np.finfo(floats.type.to_pandas_dtype()).nmant + 1)
    is_exact = pc.and_(pc.equal(pc.floor(floats), floats), pc.less(pc.abs(floats), limit))
    return pc.if_else(is_exact, floats, None).cast(pa.int64())


def _integers_from_floats(floats: pa.Array) -> Converted:
    values = _exact_integers(floats)
    is_lost = pc.and_(values.is_null(), pc.invert(floats.is_null(nan_is_null=True)))
    error = ValueError("is not a whole number, or has lost digits in a float column")
    return Converted(values, dict.fromkeys(pc.indices_nonzero(is_lost).to_pylist(), error))


def _plain_digits(text: pa.Array, habits: FileHabits) -> Converted:
    is_respelt = pc.and_(
        pc.match_substring_regex(text, _LIKE_A_NUMBER), pc.invert(pc.ascii_is_decimal(text))
    ).fill_null(False)
    if not is_respelt.true_count:
        return Converted(text)
    numbers = _parse(pc.if_else(is_respelt, text, None), Kind.INTEGER, habits)
    return Converted(pc.if_else(is_respelt, numbers.values.cast(pa.string()), text), numbers.errors)


def _clean_text(text: pa.Array, kind: Kind, habits: FileHabits) -> pa.Array:
    # PostgreSQL cannot store NUL, which fixed-width exports use as padding.
    raw = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    if not raw.all():
        text = pc.replace_substring(text, "\0", "")
    if kind is Kind.VERBATIM:
        return pc.if_else(pc.equal(text, ""), None, text)
    if raw.max(initial=0) > 127:
        is_accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
        composed = list(map(_as_typed, text.filter(is_accented).to_pylist()))
        text = pc.replace_with_mask(text, is_accented, pa.array(composed, pa.string()))
    text = pc.utf8_trim_whitespace(text)
    is_missing = pc.is_in(text, _MISSING_TEXT)
    is_na = pc.equal(text, "NA")
    if is_na.true_count and habits.na_is_missing:
        is_missing = pc.or_kleene(is_missing, is_na)
    return pc.if_else(is_missing, None, text) if is_missing.true_count else text


def _as_typed(cell: str) -> str:
    """macOS writes an accent as a character of its own, and web pages leave spaces that only look plain."""
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ").strip("\ufeff\u200b")


def _cast(cells: pa.Array, kind: Kind) -> pa.Array:
    """The whole column in one cast; raises `ArrowInvalid` if any cell needs a closer look."""
    is_time = kind in (Kind.DATE, Kind.DATETIME)
    if pa.types.is_timestamp(cells.type) and is_time:
        cells = pc.local_timestamp(cells) if cells.type.tz else cells
        cells = pc.floor_temporal(cells, unit="microsecond") if cells.type.unit == "ns" else cells
    elif not pa.types.is_string(cells.type) and pa.types.is_temporal(cells.type) != is_time:
        raise pa.ArrowInvalid("numbers and dates do not cast to each other")
    elif kind is Kind.NUMBER and (pa.types.is_float32(cells.type) or pa.types.is_decimal(cells.type)):
        # Through text, 0.1 stays 0.1; widened in binary it would gain digits.
        cells = cells.cast(pa.string())
    # A cast that fails is slow on every cell that fails, so a few cells are tried first.
    cells.slice(0, _PROBE_CELLS).cast(ARROW_TYPES[kind])
    values = cells.cast(ARROW_TYPES[kind])
    if kind is Kind.NUMBER:
        values = pc.if_else(pc.is_nan(values), None, values)
    if kind in _RANGES:
        _check_range(values, *_RANGES[kind])
    return values


def _check_range(values: pa.Array, low: Any, high: Any) -> None:
    extremes = pc.min_max(values)
    if pc.less(extremes["min"], low).as_py() or pc.greater(extremes["max"], high).as_py():
        raise pa.ArrowInvalid("out of range")


def _parse(text: pa.Array, kind: Kind, habits: FileHabits) -> Converted:
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    try:
        values = pc.struct_field(pc.extract_regex(distinct, _PLAIN[kind]), 0).cast(ARROW_TYPES[kind])
    except pa.ArrowInvalid:
        values = pa.nulls(len(distinct), ARROW_TYPES[kind])

    is_odd = values.is_null()
    parsed, errors = [], {}
    for position, cell in zip(
        pc.indices_nonzero(is_odd).to_pylist(), distinct.filter(is_odd).to_pylist(), strict=True
    ):
        cell = spellings.tidy(cell)
        try:
            parsed.append(None if cell in spellings.MISSING else _PARSERS[kind](cell, habits))
        except ValueError as error:
            parsed.append(None)
            errors[position] = error.with_traceback(None)
    values = pc.replace_with_mask(values, is_odd, pa.array(parsed, values.type))

    positions = encoded.indices.fill_null(-1).to_numpy()
    bad_rows = np.flatnonzero(np.isin(positions, list(errors)))
    return Converted(values.take(encoded.indices), {int(row): errors[positions[row]] for row in bad_rows})
