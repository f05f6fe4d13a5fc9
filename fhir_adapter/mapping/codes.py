"""Gives each distinct CodeableConcept an id, so that it is looked up in the vocabulary once."""

from __future__ import annotations

import re
from typing import NamedTuple
from unicodedata import normalize

import pyarrow as pa

from fhir_adapter.mapping.code_systems import UCUM, preference_of, spelt_for, vocabulary_of
from fhir_adapter.mapping.rows import Excluded
from fhir_adapter.reading.datatypes import CodeableConcept, Coding, Quantity
from omop_adapter.ids import stable_id
from omop_adapter.schema.results.fhir import FhirCoding
from omop_adapter.units import UCUM_CODES

TEXT_VOCABULARY = "Text"

_REMEMBERED = 200_000
# The `name_preference` of a code for which none of the four kinds of name was given.
_NAMELESS = 4
_SAYS_NOTHING = re.compile(r"NullFlavor|data-absent-reason")
_PLACEHOLDER_SYSTEM = "http://hl7.org/fhir/uv/ips/CodeSystem/absent-unknown-uv-ips"
# SNOMED CT: no known allergy (any, drug, food, environmental, latex), no known medication,
# immunization or procedure, no current problems, and patient not asked.
_PLACEHOLDER_CODES = {
    "716186003", "409137002", "429625007", "428607008", "1003774007", "160244002",
    "787481004", "787482006", "787480003", "160245001", "1631000175102",
}  # fmt: skip
_PLACEHOLDER_TEXT = re.compile(r"no known\b|(nka|nkda|not on file)$", re.IGNORECASE)
_BUILT_IN = {("UCUM", code): concept_id for concept_id, code in UCUM_CODES.items()} | {
    ("SNOMED", "373066001"): 4188539,
    ("SNOMED", "373067005"): 4188540,
    ("SNOMED", "416098002"): 439224,
}


class _Code(NamedTuple):
    vocabulary_id: str
    concept_code: str
    concept_name: str | None
    name_preference: int


class CodeBook:
    """Remembers the concepts seen, and hands over the new ones as rows of `results.fhir_coding`."""

    def __init__(self) -> None:
        self._ids: dict[tuple[CodeableConcept, str], int] = {}
        self._unit_ids: dict[tuple[str | None, str | None, str | None], int | None] = {}
        self._new: list[tuple[object, ...]] = []

    def optional(self, concept: CodeableConcept | None, domain: str) -> int | None:
        """The concept's id; None if it says nothing."""
        if concept is None:
            return None
        code_id = self._ids.get((concept, domain))
        if code_id is None:
            if len(self._ids) > _REMEMBERED:
                self._ids.clear()
            code_id = self._ids[concept, domain] = self._add(concept, domain)
        return code_id or None

    def required(self, concept: CodeableConcept | None, domain: str) -> int:
        code_id = self.optional(concept, domain)
        if code_id:
            return code_id
        if concept and _is_placeholder(concept):
            raise Excluded("only says that nothing is known")
        raise Excluded("names no drug" if domain == "Drug" else "has no code")

    def unit(self, quantity: Quantity) -> int | None:
        key = quantity.system, quantity.code, quantity.unit
        if key not in self._unit_ids:
            code = (
                quantity.code or quantity.unit
                if quantity.system in (UCUM, None)
                else quantity.unit or quantity.code
            )
            self._unit_ids[key] = self.optional(CodeableConcept((Coding(UCUM, code),)), "Unit")
        return self._unit_ids[key]

    def take_new(self) -> pa.Table:
        rows, self._new = self._new, []
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(FhirCoding.arrow_schema())))

    def _add(self, concept: CodeableConcept, domain: str) -> int:
        codes = [] if _is_placeholder(concept) else _codes_in(concept, domain)
        if not codes:
            return 0
        code_id = stable_id(repr((domain, [tuple(code) for code in codes])))
        self._new += [
            (code_id, preference, domain, *code, _BUILT_IN.get(code[:2]))
            for preference, code in enumerate(codes)
        ]
        return code_id


def wording(concept: CodeableConcept | None) -> str | None:
    """A concept as a person would read it."""
    if concept is None:
        return None
    first = concept.coding[0] if concept.coding else Coding()
    return first.display or concept.text or first.code


def _is_placeholder(concept: CodeableConcept) -> bool:
    return bool(_PLACEHOLDER_TEXT.match(concept.text or "")) or any(
        coding.system == _PLACEHOLDER_SYSTEM
        or (coding.code in _PLACEHOLDER_CODES and vocabulary_of(coding.system, "") == "SNOMED")
        for coding in concept.coding
    )


def _codes_in(concept: CodeableConcept, domain: str) -> list[_Code]:
    """The usable codings, best first. A concept without any is known by its text."""
    codings = [coding for coding in concept.coding if not _SAYS_NOTHING.search(coding.system or "")]
    text = _tidy(concept.text)
    any_display = next((_tidy(coding.display) for coding in codings if _tidy(coding.display)), None)
    ranked = []
    for coding in codings:
        vocabulary, code = vocabulary_of(_tidy(coding.system), domain), _tidy(coding.code)
        if not code or (vocabulary == "NDC" and not code.strip("0-")):
            continue
        names = _tidy(coding.display), code if is_name_system(coding.system) else None, text, any_display
        name_preference, name = next(((n, name) for n, name in enumerate(names) if name), (_NAMELESS, None))
        rank = preference_of(vocabulary, domain), not coding.user_selected
        ranked.append((rank, _Code(vocabulary, spelt_for(vocabulary, code), name, name_preference)))
    codes = [code for _, code in sorted(ranked, key=lambda each: each[0])]
    if not codes and (name := text or any_display):
        return [_text_code(name)]
    if text and len({code.concept_code for code in codes if code.vocabulary_id == "RxNorm"}) > 1:
        # Epic lists a product with each of its ingredients. Only a vocabulary can tell which is which;
        # without one the text is the drug, and it is not the name of any one of them.
        return [_text_code(text), *map(_without_borrowed_name, codes)]
    return codes


def _text_code(text: str) -> _Code:
    return _Code(TEXT_VOCABULARY, normalize("NFC", text).casefold(), text, 0)


def _without_borrowed_name(code: _Code) -> _Code:
    return code._replace(concept_name=None, name_preference=_NAMELESS) if code.name_preference else code


def is_name_system(system: str | None) -> bool:
    """Whether a system's codes are names, as in MIMIC's `mimic-medication-name`."""
    return (system or "").lower().endswith("name")


def _tidy(text: str | None) -> str | None:
    return " ".join((text or "").replace("\0", " ").split()) or None
