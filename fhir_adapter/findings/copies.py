"""One finding's resources on a FHIR server: writing them, and taking them back."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from fhir_adapter.client.answers import decode
from fhir_adapter.client.errors import Refused
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.findings.identity import FINDING_SYSTEM, FINDING_TYPES, resource_id
from fhir_adapter.findings.reading import Finding
from fhir_adapter.findings.resources import Json, resources_of, withdrawn

# A clinician may edit a resource between our read and our write.
_MOST_TRIES = 3
_EDITED_MEANWHILE = (409, 412)


class ServerCopy:
    """Where the server insists on choosing ids, as Medplum does, the resources are known by a tag."""

    def __init__(self, client: FhirClient, finding_id: str) -> None:
        self._client, self._finding_id = client, finding_id
        self._tag = {"system": FINDING_SYSTEM, "code": finding_id}

    def write(self, finding: Finding) -> None:
        renamed: dict[str, str] = {}
        for resource in resources_of(finding, datetime.now(UTC)):
            name = resource["resourceType"]
            stored_id = self._store(name, _with_references(resource, renamed))
            renamed[f"{name}/{resource['id']}"] = f"{name}/{stored_id}"

    def withdraw(self) -> None:
        """Last written, first withdrawn: a server may refuse to delete what is still referred to."""
        for name in reversed(FINDING_TYPES):
            self._store(name, None)

    def _store(self, name: str, wanted: Json | None, tries: int = _MOST_TRIES) -> str | None:
        try:
            return self._write(name, wanted) if wanted else self._withdraw(name)
        except Refused as refusal:
            if refusal.status not in _EDITED_MEANWHILE or tries == 1:
                raise
            return self._store(name, wanted, tries - 1)

    def _write(self, name: str, resource: Json) -> str:
        is_tagged = self._client.capabilities.assigns_ids(name)
        held = self._read(name) if is_tagged or name == "DetectedIssue" else None
        if held:
            # What clinicians did about an issue is theirs, and stays.
            return self._replace(held, resource | {key: held[key] for key in ("mitigation",) if key in held})
        if is_tagged:
            unnamed = {key: value for key, value in resource.items() if key != "id"}
            return self._client.create(unnamed | {"meta": {"tag": [self._tag]}}).assigned_id()
        self._client.update(resource)
        return resource["id"]

    def _withdraw(self, name: str) -> str | None:
        if not (held := self._read(name)):
            return None
        if replacement := withdrawn(held, datetime.now(UTC)):
            try:
                return self._replace(held, replacement)
            except Refused as refusal:
                # It can then only be deleted, as when its patient has gone.
                if refusal.status not in (400, 422):
                    raise
        self._client.delete(f"{name}/{held['id']}")
        return None

    def _replace(self, held: Json, resource: Json) -> str:
        tagged = {"meta": {"tag": [self._tag]}} if self._has_tag(held) else {}
        self._client.update(resource | tagged | {"id": held["id"]}, held.get("meta", {}).get("versionId"))
        return held["id"]

    def _read(self, name: str) -> Json | None:
        doing = f"read a {name}"
        if not self._client.capabilities.assigns_ids(name):
            content = self._client.read(f"{name}/{resource_id(self._finding_id, name)}")
            return decode(content, Json, doing) if content else None
        pages = self._client.search(name, {"_tag": f"{FINDING_SYSTEM}|{self._finding_id}"})
        matches = (decode(found.resource, Json, doing) for page in pages for found in page)
        # A server may ignore the search, and another's resource must never be replaced.
        return next(filter(self._has_tag, matches), None)

    def _has_tag(self, resource: Json) -> bool:
        return any(tag.items() >= self._tag.items() for tag in resource.get("meta", {}).get("tag", ()))


def _with_references(element: Any, renamed: dict[str, str]) -> Any:
    if isinstance(element, list):
        return [_with_references(each, renamed) for each in element]
    if isinstance(element, dict):
        return {
            key: renamed.get(value, value) if key == "reference" else _with_references(value, renamed)
            for key, value in element.items()
        }
    return element
