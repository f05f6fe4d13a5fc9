"""Read one number or date in the spellings that people and spreadsheets use.

A value that cannot be read raises `ValueError`. Its message never quotes the value, which may be a
patient's.
"""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Protocol

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "\\n", ".", "-", "?"}
)
DAY_AND_MONTH = r"(?P<first>\d{1,2})[/.-](?P<second>\d{1,2})[/.-]\d{4}"
PROVES_DECIMAL_COMMA = r"^[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}(\.\d{3})+),\d+|\d{1,3}(\.\d{3}){2,})$"
PROVES_DECIMAL_POINT = r"^[+-]?(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}(,\d{3})+)\.\d+|\d{1,3}(,\d{3}){2,})$"

_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_POINT = re.compile(r"[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?")
_SWAP_MARKS = str.maketrans(".,", ",.")
# Spreadsheets round whole numbers from here up when they show them with an exponent.
_ROUNDED_FROM = 10**11
_EXACT_IN_FLOAT = 2**53
_LONGEST_NUMBER = 400

_TIME = (
    r"((t|,? +|:)(?P<hour>\d{1,2})[:.](?P<minute>\d\d)([:.](?P<second>\d\d)([.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?)?"
)
_DATES = [
    re.compile(pattern + _TIME)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(\.0+)?",
        r"(?P<either>\d{1,2})(?P<dot>\.) ?(?P<other>\d{1,2})\. ?(?P<year>\d{4})",
        r"(?P<either>\d{1,2})[/-](?P<other>\d{1,2})[/-](?P<year>\d{4})",
        r"(?P<day>\d{1,2})[-/ ]?(?P<month>[a-z]{3,9})[-/ ,.]*(?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? +(?P<day>\d{1,2}),? +(?P<year>\d{4})",
    )
]
_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip


class Ambiguous(ValueError):
    """A value has two readings, and nothing in its file tells which is meant."""


class Habits(Protocol):
    """What the rest of a file shows about its spelling; None where it shows nothing."""

    @property
    def day_first(self) -> bool | None: ...
    @property
    def decimal_comma(self) -> bool | None: ...
    @property
    def dates_in_seconds(self) -> bool: ...


@dataclass(frozen=True)
class NoHabits:
    """For a value that is read on its own."""

    day_first: bool | None = None
    decimal_comma: bool | None = None
    dates_in_seconds: bool = False


NO_HABITS = NoHabits()


def tidy(text: str) -> str:
    """Lower case, with plain digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip().lower()


def parse_number(text: str, habits: Habits = NO_HABITS) -> float:
    number = float(_decimal(text, habits))
    if not math.isfinite(number):
        raise ValueError("is not a finite number")
    return number


def parse_integer(text: str, habits: Habits = NO_HABITS) -> int:
    try:
        number = _decimal(text, habits)
    except Ambiguous:
        number = Decimal(text.replace(",", ""))
    if number != number.to_integral_value():
        raise ValueError("is not a whole number")
    digits_dropped = int(number.as_tuple().exponent) > 0 and abs(number) >= _ROUNDED_FROM
    was_float = not text.lstrip("+-").isdigit() and abs(number) >= _EXACT_IN_FLOAT
    if digits_dropped or was_float:
        raise ValueError("has lost digits in a spreadsheet or a float column; export it again as text")
    if not -(2**63) <= number < 2**63:
        raise ValueError("does not fit in 64 bits")
    return int(number)


def _decimal(text: str, habits: Habits) -> Decimal:
    if len(text) > _LONGEST_NUMBER:
        raise ValueError("is not a number")
    if _EITHER_MARK.fullmatch(text):
        if "," in text and habits.decimal_comma is None:
            raise Ambiguous("has a comma that may mark decimals or thousands; write it like 1234.5")
        readings = [text.translate(_SWAP_MARKS) if habits.decimal_comma else text]
    else:
        readings = [text, text.translate(_SWAP_MARKS)]
    for reading in readings:
        if _WITH_POINT.fullmatch(reading):
            return Decimal(re.sub("[, ']", "", reading))
    raise ValueError("is not a number")


def parse_datetime(text: str, habits: Habits) -> datetime:
    """The clock time as written. A zone is dropped, since the CDM holds local times."""
    is_number = re.fullmatch(r"-?\d+(\.\d+)?(e\+?\d\d?)?", text)
    if is_number and habits.dates_in_seconds and abs(float(text)) < 10**10:
        return datetime(1970, 1, 1) + timedelta(seconds=float(text))
    for pattern in _DATES:
        if match := pattern.fullmatch(text):
            return _datetime_from(match.groupdict(), habits)
    if is_number:
        raise ValueError("is a number, such as a spreadsheet's day count; write dates as YYYY-MM-DD")
    if re.match(r"\d{1,2}[-/. ]\w+[-/. ]\d\d\b", text):
        raise ValueError("has a two-digit year; write dates as YYYY-MM-DD")
    raise ValueError("is not a date; write dates as YYYY-MM-DD")


def _datetime_from(parts: dict[str, str], habits: Habits) -> datetime:
    if "either" in parts:
        day, month = _day_and_month(int(parts["either"]), int(parts["other"]), habits, "dot" in parts)
    else:
        day, month = int(parts["day"]), _month_number(parts["month"])
    hour, minute, second = (int(parts[unit] or 0) for unit in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    microsecond = int((parts["fraction"] or "").ljust(6, "0")[:6])
    try:
        return datetime(int(parts["year"]), month, day, hour, minute, second, microsecond)
    except ValueError:
        raise ValueError("is not a date or time that exists") from None


def _day_and_month(first: int, second: int, habits: Habits, has_dots: bool) -> tuple[int, int]:
    """With dots the day comes first, unless the file shows otherwise."""
    day_first = habits.day_first
    if day_first is None and has_dots:
        day_first = True
    elif day_first is None:
        if first != second and max(first, second) <= 12:
            raise Ambiguous("may be day/month or month/day; write dates as YYYY-MM-DD")
        day_first = first > 12
    return (first, second) if day_first else (second, first)


def _month_number(month: str) -> int:
    if month.isdigit():
        return int(month)
    for number, name in enumerate(_MONTHS, 1):
        if name.startswith(month):
            return number
    raise ValueError("has no English name of a month; write dates as YYYY-MM-DD")
