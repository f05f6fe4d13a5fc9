"""Reads the drugs in an EHR's draft orders, by the rules that loading follows."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fhir_adapter.client.addresses import is_reference
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.mapper import map_resource
from fhir_adapter.mapping.references import namespace
from fhir_adapter.mapping.rows import Row
from fhir_adapter.reading.decoding import ResourceDecoder, Unreadable
from fhir_adapter.reading.resources import DomainResource
from omop_adapter.database import Database

# Mixes of mixes, as far as any pharmacy goes.
_MOST_STEPS = 4
_NOT_ORDERED = ("entered-in-error", "cancelled", "stopped", "completed", "on-hold")
_DRUG_FIELDS = ("medicationCodeableConcept", "medicationReference", "medication", "contained")


class DrugCode(NamedTuple):
    vocabulary_id: str
    concept_code: str
    concept_name: str | None


@dataclass(frozen=True)
class Order:
    """`codes` is empty if the order's drug could not be read. One that is signed again has no `draft_id`."""

    draft_id: str | None
    codes: frozenset[DrugCode]


def read_orders(db: Database, entries: Sequence[dict[str, Any]], source_name: str) -> list[Order]:
    """A Medication may be contained, be another of the entries, or have been loaded before."""
    reader = _Reader(entries, source_name)
    return [
        Order(_draft_id(resource), reader.codes_of(db, resource))
        for resource in (entry.get("resource") or {} for entry in entries)
        if resource.get("resourceType") == "MedicationRequest"
        and resource.get("status") not in _NOT_ORDERED
        and not resource.get("doNotPerform")
    ]


def _draft_id(order: dict[str, Any]) -> str | None:
    is_named = isinstance(order.get("id"), str) and is_reference(f"MedicationRequest/{order['id']}")
    return order["id"] if is_named and order.get("status", "draft") == "draft" else None


class _Reader:
    def __init__(self, entries: Sequence[dict[str, Any]], source_name: str) -> None:
        self._context, self._decoder = Context(namespace(source_name, None)), ResourceDecoder()
        self._codes: defaultdict[int | None, set[DrugCode]] = defaultdict(set)
        medications = {}
        for entry in entries:
            if (resource := entry.get("resource") or {}).get("resourceType") == "Medication":
                name = str(resource.get("id") or entry.get("fullUrl")).encode(errors="replace").decode()
                key = self._context.space.key("Medication", name)
                self._context.in_bundle[str(entry.get("fullUrl"))] = key
                medications[key] = resource
        self._medications = [row for key, each in medications.items() for row in self._map(each, key)]

    def codes_of(self, db: Database, order: dict[str, Any]) -> frozenset[DrugCode]:
        # A draft is no event, so its drug is mapped as that of an order in force.
        in_force = {"resourceType": "MedicationRequest", "subject": {"reference": "Patient/any"}}
        rows = self._map(in_force | {name: order[name] for name in _DRUG_FIELDS if name in order}, key=0)
        known = [row for row in (*rows, *self._medications) if row.kind == "medication"]
        codes, reached = set(), rows[:1]
        for _ in range(_MOST_STEPS):
            codes |= {code for row in reached for code in self._codes[row.code_id]}
            keys = {row.medication_key for row in reached if row.medication_key}
            reached = [row for row in known if row.row_key in keys]
            missing = sorted(keys - {row.row_key for row in reached})
            for stored in (
                db.fetch("exchange/codes_of_medications", keys=missing).to_pylist() if missing else []
            ):
                reached.append(Row("medication", 0, medication_key=stored.pop("medication_key")))
                codes |= {DrugCode(**stored)} if stored["concept_code"] else set()
        return frozenset(codes)

    def _map(self, resource: dict[str, Any], key: int) -> list[Row]:
        try:
            decoded = self._decoder.decode(json.dumps(resource).encode())
            assert isinstance(decoded, DomainResource)
            rows = map_resource(decoded, key, self._context, self._decoder)
        except Unreadable:
            return []
        for coding in self._context.codes.take_new().to_pylist():
            self._codes[coding["code_id"]].add(DrugCode(*(coding[name] for name in DrugCode._fields)))
        return rows
