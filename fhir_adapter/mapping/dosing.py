"""How long a drug was taken for, as far as its own resource tells."""

from __future__ import annotations

import math
from datetime import timedelta

from fhir_adapter.mapping.dates import MAX_DAYS, days_in, duration_days, end_of, start_of
from fhir_adapter.mapping.rows import Row
from fhir_adapter.reading.datatypes import Dosage, Period, Quantity, Repeat

_NO_PERIOD, _NO_REPEAT = Period(), Repeat()
# FHIR's timing abbreviations, which Cerner gives in place of a frequency.
_DOSES_PER_DAY = {
    "QD": 1, "AM": 1, "PM": 1, "BED": 1, "BID": 2, "TID": 3, "QID": 4, "QOD": 1 / 2, "WK": 1 / 7,
    "Q1H": 24, "Q2H": 12, "Q3H": 8, "Q4H": 6, "Q6H": 4, "Q8H": 3,
}  # fmt: skip


def dosing_period(dosages: tuple[Dosage, ...]) -> Period:
    """From the first start to the last end. One step without an end leaves the whole open."""
    periods = [period for dosage in dosages if (period := _bounds(dosage))]
    if not periods:
        return _NO_PERIOD
    starts = [period.start for period in periods if period.start]
    ends = [period.end for period in periods if period.end]
    return Period(min(starts, default=None), max(ends) if ends and len(ends) == len(dosages) else None)


def planned_days(dosages: tuple[Dosage, ...]) -> float | None:
    """The length of the course. Steps follow one another unless they share a sequence number."""
    steps: dict[int | None, float] = {}
    for dosage in dosages:
        repeat = _repeat(dosage)
        per_day = _doses_per_day(dosage)
        days = duration_days(repeat.bounds_duration)
        if not days and repeat.count:
            days = repeat.count / per_day if per_day else 1 if repeat.count == 1 else None
        if not days:
            return None
        steps[dosage.sequence] = max(days, steps.get(dosage.sequence, 0))
    return sum(steps.values()) or None


def days_to_use_up(quantity: Quantity | None, dosages: tuple[Dosage, ...]) -> float | None:
    """The quantity over the daily dose, if both are in one unit."""
    if not (quantity and quantity.value and len(dosages) == 1 and dosages[0].dose_and_rate):
        return None
    dose, per_day = dosages[0].dose_and_rate[0].dose_quantity, _doses_per_day(dosages[0])
    if not (dose and dose.value and per_day) or _unit(dose) != _unit(quantity):
        return None
    return quantity.value / dose.value / per_day


def set_stated_end(row: Row, end: str | None) -> bool:
    row.end_at = end_of(end, row.start_at)
    if row.end_at and start_of(end)[1]:
        row.end_rule = "partial date"
    return row.end_at is not None


def set_duration(row: Row, days: float | None) -> bool:
    if not (days and row.start_at and 0 < days <= MAX_DAYS):
        return False
    row.end_at = row.start_at + timedelta(days=max(math.ceil(round(days, 6)) - 1, 0))
    row.end_rule = "duration"
    return True


def _repeat(dosage: Dosage) -> Repeat:
    return dosage.timing.repeat or _NO_REPEAT if dosage.timing else _NO_REPEAT


def _bounds(dosage: Dosage) -> Period | None:
    """A schedule that only lists its doses runs from the first to the last."""
    timing = dosage.timing
    if timing and timing.event and not (timing.repeat or timing.code):
        return Period(min(timing.event), max(timing.event))
    return _repeat(dosage).bounds_period


def _abbreviated_doses_per_day(dosage: Dosage) -> float | None:
    codes = dosage.timing.code.codes() if dosage.timing and dosage.timing.code else ()
    return next((doses for code, doses in _DOSES_PER_DAY.items() if code in codes), None)


def _doses_per_day(dosage: Dosage) -> float | None:
    repeat = _repeat(dosage)
    period_days = days_in(repeat.period, repeat.period_unit)
    if not (repeat.day_of_week or repeat.time_of_day or repeat.when):
        return (repeat.frequency or 1) / period_days if period_days else _abbreviated_doses_per_day(dosage)
    # Listed times and days count where no frequency covers them.
    period_days = period_days or 1
    times = len(repeat.time_of_day or repeat.when) or 1
    if period_days <= 1:
        return (repeat.frequency or times) / period_days * (len(repeat.day_of_week) or 7) / 7
    return (repeat.frequency or times * (len(repeat.day_of_week) or 1)) / period_days


def _unit(quantity: Quantity) -> str:
    return (quantity.code or quantity.unit or "").lower().removesuffix("s")
