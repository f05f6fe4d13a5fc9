"""Maps one resource, with those that it contains, to staging rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fhir_adapter.mapping import clinical, medications, notes, observations, people
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.rows import Excluded, Row
from fhir_adapter.mapping.statuses import why_no_event
from fhir_adapter.reading.decoding import MODIFIED, Json, ResourceDecoder, Unreadable
from fhir_adapter.reading.resources import DomainResource, Patient

MAPPERS: dict[str, Callable[[Any, int, Context], list[Row]]] = {
    "Patient": people.map_patient,
    "Encounter": people.map_encounter,
    "Condition": clinical.map_condition,
    "AllergyIntolerance": clinical.map_allergy,
    "AdverseEvent": clinical.map_adverse_event,
    "Procedure": clinical.map_procedure,
    "Observation": observations.map_observation,
    "Medication": medications.map_medication,
    "MedicationRequest": medications.map_request,
    "MedicationStatement": medications.map_statement,
    "MedicationAdministration": medications.map_administration,
    "MedicationDispense": medications.map_dispense,
    "Immunization": medications.map_immunization,
    "DocumentReference": notes.map_document,
    "DiagnosticReport": notes.map_report,
}


def map_resource(resource: DomainResource, key: int, context: Context, decoder: ResourceDecoder) -> list[Row]:
    """The resource's rows, its own first. Contained resources of unmapped types give none."""
    context.container_key = key
    rows = _map_item(resource, key, context)
    if len(rows) > 1:
        for piece, row in enumerate(rows):
            row.piece = piece
    if resource.contained and not _why_excluded(resource):
        taken: set[int] = set()
        for item, raw in enumerate(resource.contained, 1):
            rows += _map_contained(raw, item, taken, context, decoder)
    return rows


def _why_excluded(resource: DomainResource) -> str | None:
    # R4 gives a Patient no status, and a stray one must not cost all of the patient's records.
    if (reason := why_no_event(resource.status)) and not isinstance(resource, Patient):
        return reason
    return MODIFIED if resource.modifier_extension else None


def _map_item(resource: DomainResource, key: int, context: Context) -> list[Row]:
    record_type = type(resource).__name__
    try:
        if reason := _why_excluded(resource):
            raise Excluded(reason)
        rows = MAPPERS[record_type](resource, key, context)
    except Excluded as exclusion:
        rows = [Row("excluded", key, str(exclusion))]
    except (OverflowError, UnicodeError):
        raise Unreadable("is malformed: a number or character is out of range", record_type) from None
    except Unreadable as error:
        raise Unreadable(error.reason, record_type) from None
    rows[0].record_type = record_type
    return rows


def _map_contained(
    raw: Json, item: int, taken: set[int], context: Context, decoder: ResourceDecoder
) -> list[Row]:
    try:
        resource = decoder.decode(raw)
        if not isinstance(resource, DomainResource):
            return []
        key = context.contained_key(resource.id or f"#{item}")
        if key in taken:
            raise Unreadable("has the id of another contained resource", type(resource).__name__)
        taken.add(key)
        rows = _map_item(resource, key, context)
    except Unreadable as error:
        rows = [Row("excluded", 0, error.reason, record_type=error.record_type)]
    rows = [row for row in rows if row.kind != "alias"]
    rows[0].record_type = f"{rows[0].record_type} (contained)"
    for piece, row in enumerate(rows):
        row.item, row.piece = item, piece
    return rows
