"""Patient and Encounter."""

from __future__ import annotations

from datetime import timedelta

from fhir_adapter.mapping.codes import as_code
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import end_of, start_of
from fhir_adapter.mapping.rows import ENCOUNTER_RECORD, STILL_PATIENT, Excluded, Row
from fhir_adapter.mapping.traits import Traits
from fhir_adapter.reading.datatypes import CodeableConcept, Identifier, Period
from fhir_adapter.reading.resources import Encounter, Patient

INPATIENT, OUTPATIENT, EMERGENCY, EMERGENCY_AND_INPATIENT = 9201, 9202, 9203, 262

_UNDER_WAY = ("arrived", "triaged", "in-progress", "onleave")
_GENDERS = {"male": 8507, "female": 8532}
_RACES = {"2106-3": 8527, "2054-5": 8516, "2028-9": 8515, "1002-5": 8657, "2076-8": 8557}
_SEVERAL_RACES = 1546847
_ETHNICITIES = {"2135-2": 38003563, "2186-5": 38003564}
_VISITS = {
    "IMP": INPATIENT,
    "ACUTE": INPATIENT,
    "NONAC": INPATIENT,
    "SS": INPATIENT,
    "AMB": OUTPATIENT,
    "PRENC": OUTPATIENT,
    "EMER": EMERGENCY,
    "OBSENC": EMERGENCY_AND_INPATIENT,
    "VR": 722455,
    "HH": 581476,
    # Classes that vendors spell out, and HL7 v2 patient classes.
    "INPATIENT": INPATIENT,
    "OUTPATIENT": OUTPATIENT,
    "AMBULATORY": OUTPATIENT,
    "WELLNESS": OUTPATIENT,
    "EMERGENCY": EMERGENCY,
    "I": INPATIENT,
    "O": OUTPATIENT,
    "E": EMERGENCY,
}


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
        concept_id=_GENDERS.get(as_code(patient.gender), 0),
        label=patient.gender,
        start_at=birth,
        date_precision=precision,
        end_at=end_of(patient.deceased_date_time, birth),
        race_concept_id=_SEVERAL_RACES if len(races) > 1 else max(races, default=0),
        ethnicity_concept_id=ethnicities.pop() if len(ethnicities) == 1 else 0,
        detail=Traits.of(patient).dumps(),
        origin=context.space.source or None,
    )
    # A search by value alone matches an identifier of any system.
    values = tuple(Identifier(value=each.value) for each in patient.identifier if each.system)
    return [person, *context.aliases("Patient", patient.identifier + values)]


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
    visit = context.fact(key, ENCOUNTER_RECORD, encounter.subject, None, period.start or period.end)
    if visit.start_at is None:
        raise Excluded("has no date")
    visit.kind = "visit"
    visit.encounter_key = context.key(encounter.part_of, "Encounter")
    visit.end_at = end_of(period.end, visit.start_at)
    if visit.end_at is None and as_code(encounter.status) in _UNDER_WAY:
        visit.type_concept_id = STILL_PATIENT
    visit.label = encounter.class_.code if encounter.class_ else None
    visit.concept_id = _VISITS.get((visit.label or "").upper(), 0)
    if stay := encounter.hospitalization:
        visit.origin = _code_of(stay.admit_source)
        visit.detail = _code_of(stay.discharge_disposition)
        # Some sources, MIMIC among them, class an admission by the door that the patient came in at.
        if visit.end_at and visit.end_at - visit.start_at > timedelta(days=1) and not encounter.part_of:
            admitted = {0: INPATIENT, OUTPATIENT: INPATIENT, EMERGENCY: EMERGENCY_AND_INPATIENT}
            visit.concept_id = admitted.get(visit.concept_id, visit.concept_id)
    return [visit, *context.aliases("Encounter", encounter.identifier)]


def _code_of(concept: CodeableConcept | None) -> str | None:
    if concept is None:
        return None
    return concept.coding[0].code if concept.coding else concept.text
