"""Condition, AllergyIntolerance, AdverseEvent and Procedure."""

from __future__ import annotations

from fhir_adapter.findings.identity import is_own
from fhir_adapter.mapping.code_systems import SNOMED
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import date_in_words, date_within, duration_days, earlier_of, end_of
from fhir_adapter.mapping.references import piece_key
from fhir_adapter.mapping.rows import DATED_IN_WORDS, EHR, PROBLEM_LIST, Excluded, Row
from fhir_adapter.mapping.statuses import as_code, codes_of, why_not_asserted
from fhir_adapter.reading.datatypes import CodeableConcept, Coding, Period, Quantity, Range
from fhir_adapter.reading.resources import (
    AdverseEvent,
    AllergyIntolerance,
    Condition,
    OnsetResource,
    Procedure,
)

_OVER = frozenset({"resolved", "inactive", "remission"})
_DRUG_ALLERGY = CodeableConcept((Coding(SNOMED, "416098002", "Allergy to drug"),))
_ALLERGY = CodeableConcept((Coding(SNOMED, "609328004", "Allergic disposition"),))
_NO_PERIOD = Period()


def map_condition(condition: Condition, key: int, context: Context) -> list[Row]:
    is_problem = any("problem-list-item" in category.codes() for category in condition.category)
    abatement = condition.abatement_period or _NO_PERIOD
    end = condition.abatement_date_time or abatement.end or abatement.start
    row = _onset(condition, key, context, PROBLEM_LIST if is_problem else EHR, end)
    row.code_id = context.codes.required(condition.code, "Condition")
    row.end_at = end_of(end, row.start_at)
    return [row]


def map_allergy(allergy: AllergyIntolerance, key: int, context: Context) -> list[Row]:
    """The substance is the value, never the code, so that an allergy cannot pass for an exposure."""
    row = _onset(allergy, key, context, PROBLEM_LIST, end=None)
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
                symptom = context.fact(piece_key(key, len(rows)), PROBLEM_LIST, allergy, reaction.onset)
                # The encounter is where the allergy was recorded, not where the reaction was seen.
                symptom.code_id, symptom.encounter_key = code_id, None
                rows.append(symptom)
    return rows


def map_adverse_event(event: AdverseEvent, key: int, context: Context) -> list[Row]:
    if is_own(event):
        raise Excluded("is a finding of Sequela's own")
    if as_code(event.actuality) == "potential":
        raise Excluded("is a potential event")
    start = event.date or event.detected or event.recorded_date
    row = context.fact(key, EHR, event, start)
    row.code_id = context.codes.required(event.event, "Condition")
    return [row]


def map_procedure(procedure: Procedure, key: int, context: Context) -> list[Row]:
    period = procedure.performed_period or _NO_PERIOD
    start = procedure.performed_date_time or date_within(period) or date_in_words(procedure.performed_string)
    if procedure.performed_string and not start:
        raise Excluded(DATED_IN_WORDS)
    row = context.fact(key, EHR, procedure, start)
    row.code_id = context.codes.required(procedure.code, "Procedure")
    row.end_at = end_of(period.end, row.start_at)
    row.age_days = _age_days(procedure.performed_age, procedure.performed_range)
    return [row]


def _onset(resource: OnsetResource, key: int, context: Context, type_concept_id: int, end: str | None) -> Row:
    verification = resource.verification_status
    if reason := why_not_asserted(verification):
        raise Excluded(reason)
    age_days = _age_days(resource.onset_age, resource.onset_range)
    start = (
        resource.onset_date_time
        or date_within(resource.onset_period or _NO_PERIOD)
        or date_in_words(resource.onset_string)
    )
    if not start and age_days is None:
        start = _latest_onset(resource, context, end)
    row = context.fact(key, type_concept_id, resource, start)
    row.age_days = age_days
    row.label = max(filter(None, verification.codes()), default=None) if verification else None
    return row


def _latest_onset(resource: OnsetResource, context: Context, end: str | None) -> str | None:
    """What has no onset had begun by the time it was recorded or ended. None leaves it to the encounter."""
    recorded = resource.recorded_date or (None if resource.encounter else context.document_date)
    if recorded and not (resource.recorded_date or end) and codes_of(resource.clinical_status) & _OVER:
        raise Excluded("ended at an unknown time")
    return recorded and earlier_of(recorded, end)


def _age_days(age: Quantity | None, ages: Range | None) -> int | None:
    days = duration_days(age or (ages.low if ages else None), "a")
    return None if days is None else round(days)
