"""The staging row. `results.fhir_record` describes its fields."""

from __future__ import annotations

from datetime import datetime

from msgspec import Struct

# A version number, and the time of the change in UTC.
Version = tuple[int | None, datetime | None]


class Row(Struct, gc=False, omit_defaults=True):
    kind: str
    row_key: int
    exclusion: str | None = None
    patient_key: int | None = None
    encounter_key: int | None = None
    medication_key: int | None = None
    order_key: int | None = None
    reason_key: int | None = None
    reason_code_id: int | None = None
    code_id: int | None = None
    concept_id: int | None = None
    type_concept_id: int | None = None
    start_at: datetime | None = None
    end_at: datetime | None = None
    date_precision: str | None = None
    age_days: int | None = None
    end_rule: str | None = None
    amount: float | None = None
    unit_code_id: int | None = None
    operator_concept_id: int | None = None
    value_code_id: int | None = None
    range_low: float | None = None
    range_high: float | None = None
    days_supply: int | None = None
    refills: int | None = None
    label: str | None = None
    body: str | None = None
    text_key: int | None = None
    detail: str | None = None
    origin: str | None = None
    race_concept_id: int | None = None
    ethnicity_concept_id: int | None = None
    item: int = 0
    piece: int = 0
    record_type: str | None = None
    resource_id: str | None = None
    resource_key: int = 0
    record_id: int = 0
    part_id: int = 0
    place_number: int = 0
    version_number: int | None = None
    updated_at: datetime | None = None
    digest: int | None = None


class Excluded(Exception):
    """A sound resource that is no event. It is staged all the same, as it retracts its earlier versions."""


# Words such as "as a child" mostly tell of the past, so the encounter's date will not do.
DATED_IN_WORDS = "is dated only in words"

# OMOP type concepts.
STILL_PATIENT = 32220
EHR = 32817
ADMINISTRATION = 32818
DISPENSING = 32825
ENCOUNTER_RECORD = 32827
MEDICATION_LIST = 32830
NOTE = 32831
PRESCRIPTION = 32838
PROBLEM_LIST = 32840
LAB = 32856
SELF_REPORT = 32865
