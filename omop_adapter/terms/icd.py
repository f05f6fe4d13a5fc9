"""Recognises ICD-9-CM and ICD-10 diagnosis codes, with or without their system and dot."""

from __future__ import annotations

import re

# Matches a vocabulary id or a FHIR system, but not those of the procedure codes.
_SYSTEM = re.compile(r"icd[-_ ]?(9|10)(?![-_ ]?p)", re.IGNORECASE)
_SHAPES = {
    "ICD10": re.compile(r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?"),
    "ICD9": re.compile(r"(\d{3}|V\d\d)(\.?\d\d?)?|E\d{3}(\.?\d)?"),
}
_INJURIES = {"ICD10": re.compile(r"S\d"), "ICD9": re.compile(r"8\d\d|9[0-5]\d")}


def stated_system(vocabulary_id: str | None) -> str | None:
    found = _SYSTEM.search(vocabulary_id or "")
    return f"ICD{found[1]}" if found else None


def possible_systems(code: str) -> list[str]:
    return [system for system, shape in _SHAPES.items() if shape.fullmatch(code)]


def is_injury(vocabulary_id: str | None, code: str | None) -> bool:
    """In these chapters a "liver injury" is a wound, whatever its name suggests."""
    system = stated_system(vocabulary_id)
    return bool(system and _INJURIES[system].match(code or ""))
