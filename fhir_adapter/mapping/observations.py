"""Observation: one row for its own result, and one for each component's."""

from __future__ import annotations

import re
from functools import lru_cache

from fhir_adapter.mapping.code_systems import SNOMED
from fhir_adapter.mapping.codes import CodeBook, wording
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.references import piece_key
from fhir_adapter.mapping.rows import EHR, LAB, Excluded, Row
from fhir_adapter.reading.datatypes import CodeableConcept, Coding, Quantity, ReferenceRange
from fhir_adapter.reading.decoding import MODIFIED, parse
from fhir_adapter.reading.resources import Observation

_OPERATORS = {"<": 4171756, "<=": 4171754, ">": 4172704, ">=": 4171755}
_OPERATORS |= {"\N{LESS-THAN OR EQUAL TO}": 4171754, "\N{GREATER-THAN OR EQUAL TO}": 4171755}
_ANSWERS = {
    True: CodeableConcept((Coding(SNOMED, "373066001", "Yes"),)),
    False: CodeableConcept((Coding(SNOMED, "373067005", "No"),)),
}
_PERSON = re.compile(r"\b(Patient|RelatedPerson)/")
_NUMBER = re.compile(r"\s*+([<>]=?)?\s*+(-?\d{1,15}(?:\.\d+)?)\s*")


def map_observation(observation: Observation, key: int, context: Context) -> list[Row]:
    if observation.focus and _is_of_someone_else(observation):
        raise Excluded("is about someone other than its patient")
    type_concept_id, is_measured = _category(observation.category)
    start = observation.effective_date_time or _other_start(observation)
    codes = context.codes
    rows: list[Row] = []
    for result in (observation, *observation.component):
        if result.modifier_extension:
            raise Excluded(MODIFIED)
        row = context.fact(key, type_concept_id, observation, start)
        if not _fill_value(row, result, codes):
            if observation.component or result.data_absent_reason:
                continue
            # Without this, a finding whose only result is "negative" would read as present.
            row.label = _verdict(result)
        domain = "Measurement" if is_measured or row.amount is not None else "Observation"
        row.code_id = codes.required(result.code, domain)
        if rows:
            row.row_key = piece_key(key, len(rows))
        rows.append(row)
    if not rows:
        raise Excluded("has no result")
    return rows


def _is_of_someone_else(observation: Observation) -> bool:
    """As a fetus or a donor is. A focus on a tumour or a device is still about the patient."""
    own = observation.subject.reference if observation.subject else None
    return any(each.reference != own and _PERSON.search(each.reference or "") for each in observation.focus)


@lru_cache(maxsize=1 << 10)
def _category(categories: tuple[CodeableConcept, ...]) -> tuple[int, bool]:
    codes = {code for category in categories for code in category.codes()}
    return LAB if "laboratory" in codes else EHR, not codes.isdisjoint({"laboratory", "vital-signs"})


def _other_start(observation: Observation) -> str | None:
    if period := observation.effective_period:
        return period.start or period.end
    if timing := observation.effective_timing:
        bounds = timing.repeat.bounds_period if timing.repeat else None
        return min(timing.event, default=bounds.start if bounds else None) or observation.issued
    return observation.effective_instant or observation.issued


def _fill_value(row: Row, result: Observation, codes: CodeBook) -> bool:
    """Whether there was a value."""
    quantity = result.value_quantity
    if quantity is not None and quantity.value is not None:
        row.amount = quantity.value
        row.unit_code_id = codes.unit(quantity)
        if quantity.comparator not in (None, "", "="):
            row.operator_concept_id = _OPERATORS.get(quantity.comparator)
            row.label = f"{quantity.comparator}{quantity.value:.15g}"
            # A bound of an unknown kind must not read as a value.
            row.amount = row.amount if row.operator_concept_id else None
    elif result.value_codeable_concept is not None or result.value_boolean is not None:
        answer = result.value_codeable_concept or _ANSWERS[bool(result.value_boolean)]
        row.value_code_id = codes.optional(answer, "Meas Value")
        row.label = wording(answer)
    elif result.value_integer is not None:
        row.amount = float(result.value_integer)
    elif result.value_string and (number := _NUMBER.fullmatch(result.value_string)):
        row.amount = float(number[2])
        row.operator_concept_id = _OPERATORS.get(number[1])
        row.label = result.value_string
    else:
        row.label = _as_text(result)
    if result.reference_range and row.amount is not None:
        _fill_range(row, result.reference_range, codes)
    return row.amount is not None or row.label is not None


def _verdict(result: Observation) -> str | None:
    verdicts = parse(result.interpretation or b"null", tuple[CodeableConcept, ...] | None)
    return wording(verdicts[0]) if verdicts else None


def _as_text(result: Observation) -> str | None:
    if span := result.value_range:
        return f"{_spelt(span.low)} to {_spelt(span.high)}"
    if ratio := result.value_ratio:
        return f"{_spelt(ratio.numerator)}:{_spelt(ratio.denominator)}"
    if period := result.value_period:
        return f"{period.start or '?'} to {period.end or '?'}"
    return result.value_string or result.value_date_time or result.value_time


def _spelt(quantity: Quantity | None) -> str:
    if quantity is None or quantity.value is None:
        return "?"
    return f"{quantity.comparator or ''}{quantity.value:.15g} {quantity.unit or quantity.code or ''}".strip()


def _fill_range(row: Row, ranges: tuple[ReferenceRange, ...], codes: CodeBook) -> None:
    """The first normal range, if it is in the value's unit. Of ranges for several groups, none is taken."""
    if len(ranges) > 1 and sum(bool(each.applies_to or each.age) for each in ranges) > 1:
        ranges = tuple(each for each in ranges if not (each.applies_to or each.age))
    normal = next((each for each in ranges if each.type is None or "normal" in each.type.codes()), None)
    if normal:
        row.range_low, row.range_high = (
            limit.value if limit and codes.unit(limit) in (None, row.unit_code_id) else None
            for limit in (normal.low, normal.high)
        )
