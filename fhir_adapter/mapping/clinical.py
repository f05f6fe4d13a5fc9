"""Condition, AllergyIntolerance, AdverseEvent and Procedure."""

from __future__ import annotations

from fhir_adapter.findings.identity import is_own
from fhir_adapter.mapping.code_systems import SNOMED
from fhir_adapter.mapping.codes import as_code
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import duration_days, end_of
from fhir_adapter.mapping.references import piece_key
from fhir_adapter.mapping.rows import EHR, PROBLEM_LIST, Excluded, Row
from fhir_adapter.reading.datatypes import CodeableConcept, Coding, Period, Quantity, Range, Reference
from fhir_adapter.reading.resources import (
    AdverseEvent,
    AllergyIntolerance,
    Condition,
    OnsetResource,
    Procedure,
)

_NOT_ASSERTED = {"refuted", "entered-in-error", "differential", "known-absent", "ruled-out"}
_DRUG_ALLERGY = CodeableConcept((Coding(SNOMED, "416098002", "Allergy to drug"),))
_ALLERGY = CodeableConcept((Coding(SNOMED, "609328004", "Allergic disposition"),))
_NO_PERIOD = Period()


def map_condition(condition: Condition, key: int, context: Context) -> list[Row]:
    is_problem = any("problem-list-item" in category.codes() for category in condition.category)
    row = _onset(condition, key, context, PROBLEM_LIST if is_problem else EHR, condition.subject)
    row.code_id = context.codes.required(condition.code, "Condition")
    abatement = condition.abatement_period or _NO_PERIOD
    row.end_at = end_of(condition.abatement_date_time or abatement.end or abatement.start, row.start_at)
    return [row]


def map_allergy(allergy: AllergyIntolerance, key: int, context: Context) -> list[Row]:
    """The substance is the value, never the code, so that an allergy cannot pass for an exposure."""
    row = _onset(allergy, key, context, EHR, allergy.patient)
    substance = allergy.code or next((each.substance for each in allergy.reaction if each.substance), None)
    row.value_code_id = context.codes.required(substance, "Meas Value")
    row.code_id = context.codes.required(
        _DRUG_ALLERGY if "medication" in allergy.category else _ALLERGY, "Observation"
    )
    row.label = None
    rows = [row]
    for reaction in allergy.reaction:
        for manifestation in reaction.manifestation if reaction.onset else ():
            if code_id := context.codes.optional(manifestation, "Condition"):
                rows.append(
                    context.fact(piece_key(key, len(rows)), EHR, allergy.patient, None, reaction.onset)
                )
                rows[-1].code_id = code_id
    return rows


def map_adverse_event(event: AdverseEvent, key: int, context: Context) -> list[Row]:
    if is_own(event):
        raise Excluded("is a finding of Sequela's own")
    if as_code(event.actuality) == "potential":
        raise Excluded("is a potential event")
    start = event.date or event.detected or event.recorded_date
    row = context.fact(key, EHR, event.subject, event.encounter, start)
    row.code_id = context.codes.required(event.event, "Condition")
    return [row]


def map_procedure(procedure: Procedure, key: int, context: Context) -> list[Row]:
    period = procedure.performed_period or _NO_PERIOD
    start = procedure.performed_date_time or period.start or period.end
    row = context.fact(key, EHR, procedure.subject, procedure.encounter, start)
    row.code_id = context.codes.required(procedure.code, "Procedure")
    row.end_at = end_of(period.end, row.start_at)
    row.age_days = _age_days(procedure.performed_age, procedure.performed_range)
    return [row]


def _onset(
    resource: OnsetResource, key: int, context: Context, type_concept_id: int, subject: Reference | None
) -> Row:
    status = resource.verification_status or CodeableConcept()
    verification = status.codes()
    # A status in another code system, or in none, is known by its words.
    words = (*verification, status.text, *[coding.display for coding in status.coding])
    if denied := _NOT_ASSERTED.intersection(map(as_code, words)):
        raise Excluded(f"has verification status {min(denied)}")
    period = resource.onset_period or _NO_PERIOD
    age_days = _age_days(resource.onset_age, resource.onset_range)
    start = resource.onset_date_time or period.start or period.end
    if not start and age_days is None:
        start = resource.recorded_date or (None if resource.encounter else context.document_date)
    row = context.fact(key, type_concept_id, subject, resource.encounter, start)
    row.age_days = age_days
    row.label = max(filter(None, verification), default=None)
    return row


def _age_days(age: Quantity | None, ages: Range | None) -> int | None:
    days = duration_days(age or (ages.low if ages else None), "a")
    return None if days is None else round(days)
