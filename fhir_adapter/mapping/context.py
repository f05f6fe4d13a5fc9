"""What the mapping of one resource needs from around it."""

from __future__ import annotations

from fhir_adapter.mapping.codes import CodeBook
from fhir_adapter.mapping.dates import start_of
from fhir_adapter.mapping.references import Links, Namespace
from fhir_adapter.mapping.rows import Excluded, Row
from fhir_adapter.reading.datatypes import Identifier
from fhir_adapter.reading.resources import Event


class Context(Links):
    def __init__(self, space: Namespace) -> None:
        super().__init__(space)
        self.codes = CodeBook()
        # A patient summary vouches for its undated entries as of the day it was written.
        self.document_date: str | None = None

    def fact(self, key: int, type_concept_id: int, event: Event, start: str | None) -> Row:
        """A row that says who, where and when."""
        patient_key = self.key(event.subject, "Patient")
        if patient_key is None:
            raise Excluded("names no patient")
        row = Row("fact", key, None, patient_key, self.key(event.encounter, "Encounter"))
        row.type_concept_id = type_concept_id
        row.start_at, row.date_precision = start_of(start)
        return row

    def aliases(self, resource_type: str, identifiers: tuple[Identifier, ...]) -> list[Row]:
        """Rows by which references to an identifier find the resource."""
        return [
            Row("alias", self.space.identifier_key(resource_type, identifier))
            for identifier in identifiers
            if identifier.value
        ]
