"""The ids of a finding's resources, and the marks by which they are known again."""

from __future__ import annotations

import uuid
from functools import lru_cache

from fhir_adapter.mapping.references import namespace
from fhir_adapter.reading.datatypes import Identifier
from fhir_adapter.reading.resources import AdverseEvent

# In the order of writing: each may refer to those before it.
FINDING_TYPES = ("AdverseEvent", "RiskAssessment", "DetectedIssue", "Provenance")
FINDING_SYSTEM = "urn:sequela:finding"
PERSON_SYSTEM = "urn:sequela:person-id"

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, FINDING_SYSTEM)


def finding_id(episode_id: int, drug_concept_id: int) -> str:
    """A UUID, which is the one form of id that every server lets a client choose."""
    return str(uuid.uuid5(_NAMESPACE, f"{episode_id}|{drug_concept_id}"))


# A finding's resources name each other, so each id is asked for several times.
@lru_cache
def resource_id(finding: str, resource_type: str) -> str:
    """Some servers keep ids unique across types."""
    return finding if resource_type == "DetectedIssue" else str(uuid.uuid5(uuid.UUID(finding), resource_type))


def person_id_in(source_name: str, patient_id: str) -> int:
    """The person that one source's Patient is. Another source's Patient of that id is someone else."""
    return namespace(source_name, None).key("Patient", patient_id)


def is_own(event: AdverseEvent) -> bool:
    """Of the four types, only AdverseEvent could be loaded. The mark outlives a copy under another id."""
    identifiers = (event.identifier,) if isinstance(event.identifier, Identifier) else event.identifier
    return any(each.system == FINDING_SYSTEM for each in identifiers)
