"""Patient and Encounter."""

from __future__ import annotations

import re
from datetime import timedelta

from fhir_adapter.mapping.codes import wording
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import end_of, last_day_of, start_of
from fhir_adapter.mapping.rows import ENCOUNTER_RECORD, STILL_PATIENT, Excluded, Row
from fhir_adapter.mapping.statuses import UNDER_WAY, as_code
from fhir_adapter.mapping.traits import Traits, sex_in
from fhir_adapter.reading.datatypes import CodeableConcept, Coding, Identifier, Period
from fhir_adapter.reading.resources import Encounter, Patient

INPATIENT, OUTPATIENT, EMERGENCY, EMERGENCY_AND_INPATIENT = 9201, 9202, 9203, 262

_GENDERS = {"male": 8507, "female": 8532}
_RACES = {"2106-3": 8527, "2054-5": 8516, "2028-9": 8515, "1002-5": 8657, "2076-8": 8557}
_SEVERAL_RACES = 1546847
_ETHNICITIES = {"2135-2": 38003563, "2186-5": 38003564}
# HL7 v3 encounter classes, v2 patient classes, and Synthea's.
_CLASSES = {
    **dict.fromkeys(("imp", "acute", "nonac", "ss", "i"), INPATIENT),
    **dict.fromkeys(("amb", "prenc", "o", "r", "wellness", "urgentcare"), OUTPATIENT),
    **dict.fromkeys(("emer", "e"), EMERGENCY),
    "obsenc": EMERGENCY_AND_INPATIENT,
    "vr": 722455,
    "hh": 581476,
}
# What vendors call a class or type whose code is their own.
_KINDS_IN_WORDS = {
    OUTPATIENT: re.compile(
        r"\b(outpatient|op encounter|ambulatory|appointment|office|clinic|recurring)\b", re.IGNORECASE
    ),
    EMERGENCY: re.compile(r"\bemergency\b", re.IGNORECASE),
    INPATIENT: re.compile(r"\b(inpatient|(?<!pre.)admission)\b", re.IGNORECASE),
}
_ONCE_ADMITTED = {0: INPATIENT, OUTPATIENT: INPATIENT, EMERGENCY: EMERGENCY_AND_INPATIENT}


def map_patient(patient: Patient, key: int, context: Context) -> list[Row]:
    if any(extension.url.endswith("/patient-animal") for extension in patient.extension):
        raise Excluded("is an animal")
    birth, precision = start_of(patient.birth_date)
    races = _categories(patient, "us-core-race", _RACES)
    ethnicities = _categories(patient, "us-core-ethnicity", _ETHNICITIES)
    person = Row(
        "person",
        key,
        patient_key=key,
        concept_id=_GENDERS.get(sex_in(patient.gender) or _birth_sex(patient), 0),
        label=patient.gender,
        start_at=birth,
        date_precision=precision,
        end_at=last_day_of(patient.deceased_date_time, birth),
        race_concept_id=_SEVERAL_RACES if len(races) > 1 else max(races, default=0),
        ethnicity_concept_id=ethnicities.pop() if len(ethnicities) == 1 else 0,
        detail=Traits.of(patient).dumps(),
        origin=context.space.source or None,
    )
    # A search by value alone matches an identifier of any system.
    values = tuple(Identifier(value=each.value) for each in patient.identifier if each.system)
    return [person, *context.aliases("Patient", patient.identifier + values)]


def _birth_sex(patient: Patient) -> str:
    codes = (each.value_code for each in patient.extension if each.url.endswith("us-core-birthsex"))
    return sex_in(next(codes, None))


def _categories(patient: Patient, extension_name: str, concepts: dict[str, int]) -> set[int]:
    codes = {
        part.value_coding.code
        for extension in patient.extension
        if extension.url.endswith(extension_name)
        for part in extension.extension
        if part.value_coding
    }
    return {concept_id for code, concept_id in concepts.items() if code in codes}


def map_encounter(encounter: Encounter, key: int, context: Context) -> list[Row]:
    period = encounter.period or Period()
    visit = context.fact(key, ENCOUNTER_RECORD, encounter, period.start or period.end)
    if visit.start_at is None:
        raise Excluded("has no date")
    visit.kind = "visit"
    visit.end_at = end_of(period.end, visit.start_at)
    if visit.end_at is None and as_code(encounter.status) in UNDER_WAY:
        visit.type_concept_id = STILL_PATIENT
    kind = encounter.class_ or Coding()
    visit.label = kind.code
    visit.concept_id = (
        _CLASSES.get(as_code(kind.code))
        or _kind_in(f"{kind.code} {kind.display}")
        or _kind_of_type(encounter)
    )
    if stay := encounter.hospitalization:
        visit.origin = _code_of(stay.admit_source)
        visit.detail = _code_of(stay.discharge_disposition)
        # MIMIC classes an admission by the door that the patient came in at. Cerner gives outpatients
        # a `hospitalization` too, and keeps their encounters open for weeks, but their type says so.
        is_long = visit.end_at and visit.end_at - visit.start_at > timedelta(days=1)
        if is_long and visit.encounter_key is None and _kind_of_type(encounter) != OUTPATIENT:
            visit.concept_id = _ONCE_ADMITTED.get(visit.concept_id, visit.concept_id)
    return [visit, *context.aliases("Encounter", encounter.identifier)]


def _kind_of_type(encounter: Encounter) -> int:
    return _kind_in(" ".join(filter(None, map(wording, encounter.type))))


def _kind_in(words: str) -> int:
    """The visit concept that some words name; 0 if they name none, or contradict each other."""
    kinds = {kind for kind, pattern in _KINDS_IN_WORDS.items() if pattern.search(words)}
    if kinds == {EMERGENCY, INPATIENT}:
        return EMERGENCY_AND_INPATIENT
    return kinds.pop() if len(kinds) == 1 else 0


def _code_of(concept: CodeableConcept | None) -> str | None:
    if concept is None:
        return None
    return concept.coding[0].code if concept.coding else concept.text
