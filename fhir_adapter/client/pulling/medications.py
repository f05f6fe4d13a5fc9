"""Reads the Medications that an export refers to but leaves out, as they are in no patient's compartment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from fhir_adapter.client.addresses import is_reference
from fhir_adapter.client.answers import Element, decode
from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.mapping.references import split_url
from fhir_adapter.reading.datatypes import Reference


class _Ingredient(Element, frozen=True):
    item_reference: Reference = Reference()


class _Use(Element, frozen=True):
    medication_reference: Reference = Reference()
    ingredient: tuple[_Ingredient, ...] = ()


def read_medications(client: FhirClient, uses: Iterable[Path], out: Path) -> None:
    """One that the server withholds is skipped. The load then counts the records that wait for it."""
    seen: set[str] = set()
    for path in uses:
        with path.open("rb") as lines:
            seen.update(each for line in lines for each in _references(client, line))
    wanted = sorted(seen)
    with out.open("wb") as file:
        while wanted:
            if content := _read(client, wanted.pop()):
                file.write(msgspec.json.format(content, indent=-1) + b"\n")
                wanted += set(_references(client, content)) - seen
                seen.update(_references(client, content))


def _read(client: FhirClient, reference: str) -> bytes | None:
    """A fault of the server's stops the pull, since the cursor would move past what refers to this."""
    try:
        return client.read(reference)
    except Refused as refusal:
        if refusal.status != 403:
            raise
        return None


def _references(client: FhirClient, resource: bytes) -> Iterator[str]:
    try:
        use = decode(resource, _Use, "read a resource")
    except FhirServerError:
        # The load says what is wrong with it.
        return
    for each in (use.medication_reference, *(part.item_reference for part in use.ingredient)):
        base, name, resource_id, _ = split_url(each.reference) or (None,) * 4
        if (
            name == "Medication"
            and base in (None, client.settings.base)
            and is_reference(f"{name}/{resource_id}")
        ):
            yield f"{name}/{resource_id}"
