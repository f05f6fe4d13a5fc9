"""Tell a resource of another FHIR release by its shape. JSON carries no release number."""

from __future__ import annotations

from typing import Any

R5_NOTIFICATION = "subscription-notification"

# Per release: resource type, element, and the JSON type that the element has there but not in R4 or R4B.
_MARKS: dict[str, list[tuple[str, str, type]]] = {
    "DSTU2": [
        ("MedicationOrder", "resourceType", str),
        ("Encounter", "class", str),
        ("Condition", "patient", dict),
    ],
    "STU3": [
        ("Patient", "animal", dict),
        ("Condition", "clinicalStatus", str),
        ("Condition", "verificationStatus", str),
        ("Condition", "assertedDate", str),
        ("Condition", "context", dict),
        ("AllergyIntolerance", "verificationStatus", str),
        ("AllergyIntolerance", "assertedDate", str),
        ("Observation", "context", dict),
        ("Procedure", "context", dict),
        ("Procedure", "notDone", bool),
        ("Immunization", "notGiven", bool),
        ("MedicationRequest", "context", dict),
        ("MedicationStatement", "taken", str),
        ("MedicationAdministration", "notGiven", bool),
        ("MedicationDispense", "notDone", bool),
        ("DocumentReference", "indexed", str),
        ("DiagnosticReport", "context", dict),
    ],
    "R5": [
        ("Encounter", "class", list),
        ("Encounter", "actualPeriod", dict),
        ("Procedure", "occurrenceDateTime", str),
        ("Procedure", "occurrencePeriod", dict),
        ("AllergyIntolerance", "type", dict),
        ("AdverseEvent", "code", dict),
        ("Medication", "doseForm", dict),
        ("MedicationRequest", "medication", dict),
        ("MedicationStatement", "medication", dict),
        ("MedicationAdministration", "medication", dict),
        ("MedicationDispense", "medication", dict),
        ("DocumentReference", "context", list),
    ],
}


def other_release(resource: dict[str, Any]) -> str | None:
    for release, marks in _MARKS.items():
        for resource_type, element, json_type in marks:
            if resource["resourceType"] == resource_type and isinstance(resource.get(element), json_type):
                return release
    return None


def release_message(release: str) -> str:
    return f"is FHIR {release}; only R4 and R4B are read"
