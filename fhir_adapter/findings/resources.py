"""A finding as FHIR resources, and those resources once it is withdrawn."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any

from fhir_adapter.client.addresses import is_reference
from fhir_adapter.client.rest import instant_text
from fhir_adapter.findings.conformance import conforming
from fhir_adapter.findings.identity import FINDING_SYSTEM, FINDING_TYPES, PERSON_SYSTEM, resource_id
from fhir_adapter.findings.reading import Finding
from fhir_adapter.mapping.code_systems import SNOMED, UCUM

Json = dict[str, Any]

CAVEAT = "Computed by Sequela, research software; no clinician has confirmed it."
WITHDRAWN = "Withdrawn by Sequela: the records no longer make this reaction probable."

_RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"
_SOFTWARE = {"type": "Device", "display": f"Sequela {version('sequela')}"}
_DATE_LENGTH = {"day": 10, "month": 7, "year": 4}
# An AdverseEvent may not suspect a prescription or a dispensing.
_SUSPECTS = ("MedicationAdministration/", "MedicationStatement/", "Immunization/")
_KEPT_WHEN_WITHDRAWN = ("resourceType", "id", "identifier", "patient", "subject", "mitigation")


def resources_of(finding: Finding, now: datetime, earlier: Sequence[Json] = ()) -> list[Json]:
    """One of each of `FINDING_TYPES`, in that order.

    `earlier` ones stand if nothing has changed, with the time in their Provenance and no second validation.
    """
    bodies = (
        _adverse_event(finding),
        _risk_assessment(finding),
        _detected_issue(finding),
        _provenance(finding, now),
    )
    built = [
        {"resourceType": name, "id": resource_id(finding.finding_id, name)} | body
        for name, body in zip(FINDING_TYPES, bodies, strict=True)
    ]
    return list(earlier if earlier[:-1] == built[:-1] else map(conforming, built))


def withdrawn(resource: Json, now: datetime) -> Json | None:
    """What replaces a resource; None for the AdverseEvent, which has no status and so is deleted.

    It no longer refers to its basis, since servers refuse references to what was deleted.
    """
    kept = {key: resource[key] for key in _KEPT_WHEN_WITHDRAWN if key in resource}
    body: Json
    match resource["resourceType"]:
        case "DetectedIssue":
            body = {"status": "entered-in-error", "detail": WITHDRAWN, "author": _SOFTWARE}
        case "RiskAssessment":
            body = {"status": "entered-in-error", "note": [{"text": WITHDRAWN}], "performer": _SOFTWARE}
        case "Provenance":
            targets = [each for each in resource["target"] if "AdverseEvent/" not in each["reference"]]
            body = _recorded("NULLIFY", now) | {"target": targets}
        case _:
            return None
    return conforming(kept | body)


def _adverse_event(finding: Finding) -> Json:
    causality = {
        "assessment": {"text": f"Probability {finding.probability:.0%}"},
        "method": {"text": CAVEAT},
    }
    event: Json = {
        "identifier": _identifier(finding),
        "actuality": "actual",
        "event": _concept(finding.reaction_name, SNOMED, finding.snomed_code),
        "subject": _patient(finding),
    }
    if finding.precision in _DATE_LENGTH:
        event["date"] = finding.event_date.isoformat()[: _DATE_LENGTH[finding.precision]]
    evidence, exposure = _literal(finding.evidence), _literal(finding.exposure)
    if evidence and evidence.startswith("Condition/"):
        event["resultingCondition"] = [{"reference": evidence}]
    if not (exposure and exposure.startswith(_SUSPECTS)):
        drug = _concept(finding.drug_name, _RXNORM, finding.rxnorm_code)
        event["contained"], exposure = [{"resourceType": "Medication", "id": "drug", "code": drug}], "#drug"
    instance = {"reference": exposure, "display": finding.drug_name}
    return event | {"suspectEntity": [{"instance": instance, "causality": [causality]}]}


def _risk_assessment(finding: Finding) -> Json:
    outcome = {"text": f"{finding.drug_name} caused this episode of {finding.reaction_name}"}
    low, high = (
        {"value": round(100 * share), "unit": "%", "system": UCUM, "code": "%"}
        for share in (finding.belief, finding.plausibility)
    )
    return {
        "identifier": [_identifier(finding)],
        "status": "preliminary",
        "method": {"text": "Dempster-Shafer combination of evidence"},
        "subject": _patient(finding),
        "performer": _SOFTWARE,
        "basis": _basis(finding),
        "prediction": [
            {
                "outcome": outcome,
                "probabilityDecimal": round(100 * finding.probability),
                "rationale": finding.explanation,
            },
            {
                "outcome": outcome,
                "probabilityRange": {"low": low, "high": high},
                "rationale": "From belief to plausibility.",
            },
        ],
    }


def _detected_issue(finding: Finding) -> Json:
    exposure, evidence = _basis(finding)
    return {
        "identifier": [_identifier(finding)],
        "status": "preliminary",
        "code": {
            "coding": [{"system": f"{_TERMINOLOGY}v3-ActCode", "code": "REACT", "display": "Reaction Alert"}],
            "text": f"Probable adverse reaction: {finding.reaction_name} from {finding.drug_name}",
        },
        "patient": _patient(finding),
        "author": _SOFTWARE,
        "implicated": [exposure],
        "evidence": [
            {"code": [_concept(finding.reaction_name, SNOMED, finding.snomed_code)], "detail": [evidence]},
            {"detail": [_sibling(finding, "AdverseEvent"), _sibling(finding, "RiskAssessment")]},
        ],
        "detail": f"{finding.explanation} {CAVEAT}",
    }


def _provenance(finding: Finding, now: datetime) -> Json:
    return _recorded("CREATE", now) | {
        "target": [_sibling(finding, name) for name in FINDING_TYPES if name != "Provenance"],
        "entity": [{"role": "source", "what": each} for each in _basis(finding)],
    }


def _recorded(activity: str, now: datetime) -> Json:
    author = {"coding": [{"system": f"{_TERMINOLOGY}provenance-participant-type", "code": "author"}]}
    return {
        "recorded": instant_text(now),
        "activity": {"coding": [{"system": f"{_TERMINOLOGY}v3-DataOperation", "code": activity}]},
        "agent": [{"type": author, "who": _SOFTWARE}],
    }


def _basis(finding: Finding) -> list[Json]:
    named = ((finding.exposure, finding.drug_name), (finding.evidence, finding.reaction_name))
    return [({"reference": place} if _literal(place) else {}) | {"display": name} for place, name in named]


def _patient(finding: Finding) -> Json:
    if reference := _literal(finding.patient_id and f"Patient/{finding.patient_id}"):
        return {"reference": reference}
    return {"type": "Patient", "identifier": {"system": PERSON_SYSTEM, "value": str(finding.person_id)}}


def _literal(reference: str | None) -> str | None:
    return reference if reference and is_reference(reference) else None


def _sibling(finding: Finding, resource_type: str) -> Json:
    return {"reference": f"{resource_type}/{resource_id(finding.finding_id, resource_type)}"}


def _identifier(finding: Finding) -> Json:
    return {"system": FINDING_SYSTEM, "value": finding.finding_id}


def _concept(name: str, system: str, code: str | None) -> Json:
    is_code = code and code.isdecimal()
    return ({"coding": [{"system": system, "code": code}]} if is_code else {}) | {"text": name}
