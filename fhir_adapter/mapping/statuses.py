"""What a status says about whether something happened, however a converter has spelt it."""

from __future__ import annotations

import re
from functools import lru_cache

from fhir_adapter.reading.datatypes import CodeableConcept

# "This did not happen", or not yet. `stopped` is not one: the drug was taken until then.
_NO_EVENT = frozenset(
    {"entered-in-error", "not-done", "not-taken", "cancelled", "declined"}
    | {"draft", "planned", "preparation", "intended", "registered"}
)
UNDER_WAY = frozenset({"arrived", "triaged", "in-progress", "onleave"})
# Every other status that R4 gives the mapped types.
_EVENT = UNDER_WAY | frozenset(
    {"", "unknown", "active", "inactive", "on-hold", "stopped", "completed", "finished"}
    | {"partial", "preliminary", "final", "amended", "corrected", "appended", "current", "superseded"}
)
# R4 gives conditions and allergies no `status`, but converters copy their other two into one.
_EVENT |= {"confirmed", "resolved", "remission", "recurrence", "relapse"}
_NOT_ASSERTED = frozenset({"refuted", "entered-in-error", "differential", "known-absent", "ruled-out"})

_SYNONYMS = {
    "entered-in-error": "error inerror nullified void voided deleted",
    "cancelled": "canceled revoked",
    "not-done": "notgiven refused",
    "completed": "complete done given administered performed dispensed",
    "finished": "discharged",
    "final": "resulted verified",
    "stopped": "discontinued aborted ended expired",
    "on-hold": "held suspended",
    "ruled-out": "excluded",
    "differential": "ruleout",
}
_CODES = {code.replace("-", ""): code for code in _NO_EVENT | _EVENT | _NOT_ASSERTED} | {
    word: code for code, words in _SYNONYMS.items() for word in words.split()
}


@lru_cache(maxsize=256)
def as_code(text: str | None) -> str:
    """A status as FHIR spells it, so that `ENTERED_IN_ERROR` cannot pass for an event.

    Any other code comes in small letters, without blanks or punctuation.
    """
    letters = re.sub(r"[\W_]+", "", (text or "").lower())
    return _CODES.get(letters, letters)


@lru_cache(maxsize=256)
def why_no_event(status: str | None) -> str | None:
    code = as_code(status)
    if code in _NO_EVENT:
        return f"has status {code}"
    return (
        None if code in _EVENT else "has a status that FHIR R4 does not define, so it may not have happened"
    )


def codes_of(status: CodeableConcept | None) -> set[str]:
    """A status in another code system, or in none, is known by its words."""
    if status is None:
        return set()
    return set(map(as_code, (*status.codes(), status.text, *[coding.display for coding in status.coding])))


@lru_cache(maxsize=256)
def why_not_asserted(verification: CodeableConcept | None) -> str | None:
    denials = codes_of(verification) & _NOT_ASSERTED
    return f"has verification status {min(denials)}" if denials else None
