"""FHIR dates and durations. Clock times stay as written: UTC would move events to another day."""

from __future__ import annotations

import calendar
import re
from datetime import UTC, datetime
from functools import lru_cache

from fhir_adapter.reading.datatypes import Period, Quantity
from fhir_adapter.reading.decoding import Unreadable

_DATE = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d):(\d\d)(?::([0-5]\d|60)(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?)?)?"
)
_DAYS_IN = {
    name: days
    for days, names in (
        (1 / 86400, "s second"),
        (1 / 1440, "min minute"),
        (1 / 24, "h hour"),
        (1.0, "d day"),
        (7.0, "wk week"),
        (30.4375, "mo month"),
        (365.25, "a yr year"),
    )
    for name in names.split()
}
MAX_DAYS = 150 * 365
# Source systems write years such as 0001 and 9999 for "unknown" and "no end".
_REAL_YEARS = range(1800, 3000)
# Others write 2099 or 2100 for "no end". That is a real date only in data shifted to then, as MIMIC is.
_LAST_UNSHIFTED_YEAR, _FIRST_YEAR_FOR_NO_END = 2050, 2099
# SQL Server and Excel write an empty date as a day in 1900, or just before.
_YEAR_FOR_UNKNOWN = 1900


@lru_cache(maxsize=1 << 16)
def start_of(text: str | None) -> tuple[datetime | None, str | None]:
    """The first moment that a date may mean, and `month` or `year` if it names no day."""
    if not text:
        return None, None
    found = _DATE.fullmatch(text)
    try:
        if found is None:
            raise ValueError
        if found[6] and found[6] != "60":
            moment = datetime.fromisoformat(text[:19])
        else:
            year, month, day, hour, minute, leap_second = found.groups()
            clock = int(hour or 0), int(minute or 0), 59 if leap_second else 0
            moment = datetime(int(year), int(month or 1), int(day or 1), *clock)
    except ValueError:
        raise Unreadable("is malformed: a date is not a real YYYY-MM-DD date") from None
    if moment.year not in _REAL_YEARS:
        return None, None
    return moment, None if found[3] else "month" if found[2] else "year"


def end_of(text: str | None, start: datetime | None) -> datetime | None:
    """When something ended; None if the date only stands for "no end"."""
    end = last_day_of(text, start) if text else None
    if end and start and start.year <= _LAST_UNSHIFTED_YEAR and end.year >= _FIRST_YEAR_FOR_NO_END:
        return None
    return end


def last_day_of(text: str | None, earliest: datetime | None) -> datetime | None:
    """The last day that a date may mean; None if that is before the earliest."""
    end, precision = start_of(text)
    if end and precision:
        month = end.month if precision == "month" else 12
        end = end.replace(month=month, day=calendar.monthrange(end.year, month)[1])
    if end and earliest and end < earliest:
        return earliest if end.date() == earliest.date() else None
    return end


def earlier_of(date: str, other: str | None) -> str:
    """The other date if it is surely on an earlier day, else the first."""
    day = start_of(other)[0]
    is_earlier = day and day.year > _YEAR_FOR_UNKNOWN and not last_day_of(other, earliest=start_of(date)[0])
    return other if other and is_earlier else date


def date_within(period: Period) -> str | None:
    """The date of something that began within a period. A whole calendar month or year is a vague date."""
    first, last = (period.start or "")[:10], (period.end or "")[:10]
    if first[7:] == "-01":
        for vague in (first[:4], first[:7]):
            if (first, last) == (str(start_of(vague)[0])[:10], str(last_day_of(vague, None))[:10]):
                return vague
    return period.start or period.end


def date_in_words(text: str | None) -> str | None:
    """The text of an element such as `onsetString`, if it is a date after all."""
    return text if text and _DATE.fullmatch(text) else None


@lru_cache(maxsize=1 << 12)
def instant(text: str) -> datetime:
    """A moment in UTC, for telling which of two versions is newer."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise Unreadable("is malformed: the time of its last change is not an instant") from None


def days_in(value: float | None, unit: str | None) -> float | None:
    unit = (unit or "").lower()
    per_unit = _DAYS_IN.get(unit) or _DAYS_IN.get(unit.removesuffix("s"))
    if value is None or per_unit is None or not 0 <= value * per_unit <= MAX_DAYS:
        return None
    return value * per_unit


def duration_days(duration: Quantity | None, default_unit: str = "d") -> float | None:
    return days_in(duration.value, duration.code or duration.unit or default_unit) if duration else None
