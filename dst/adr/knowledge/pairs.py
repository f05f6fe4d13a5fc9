"""Drug-reaction pairs as a source names them, before they are matched to the data."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from omop_adapter.files.spellings import parse_integer, tidy
from omop_adapter.terms.lookup import Reference

Role = Literal["leaflet", "control", "opinion"]

_VOCABULARIES = {
    name.lower(): name for name in ("RxNorm", "ATC", "NDC", "SNOMED", "MedDRA", "ICD10CM", "ICD10", "ICD9CM")
} | {"rxcui": "RxNorm", "snomedct": "SNOMED", "sct": "SNOMED", "icd9": "ICD9CM"}


@dataclass(frozen=True)
class Term:
    """A drug or reaction. The first of its `references` that the data know says what it is."""

    label: str
    references: tuple[Reference, ...]

    @classmethod
    def of(cls, *given: Reference | None) -> Term | None:
        """From whatever a source has, surest first. It is labelled by name where it has one."""
        references = tuple(each for each in given if each)
        if not references:
            return None
        shown = next((each for each in references if isinstance(each, str)), references[0])
        return cls(":".join(shown) if isinstance(shown, tuple) else str(shown), references)


@dataclass
class PairList:
    """What one source says: its pairs, each with a frequency if known, and those that it had in vain."""

    source: str
    layout: str
    frequencies: dict[tuple[Term, Term], float | None] = field(default_factory=dict)
    left_out: set[object] = field(default_factory=set)

    def add(self, drug: Term, reaction: Term, frequency: float | None = None) -> None:
        self.frequencies[drug, reaction] = highest(self.frequencies.get((drug, reaction)), frequency)


def highest(first: float | None, second: float | None) -> float | None:
    return max((each for each in (first, second) if each is not None), default=None)


def named(name: str) -> Term:
    return Term(name, (name,))


def vocabulary_id(text: str) -> str:
    """OMOP's spelling of `icd-10-cm` or `SNOMED CT`. An unknown vocabulary stays as it is."""
    return _VOCABULARIES.get(re.sub(r"[\W_]", "", text.lower()), text)


def typed_reference(text: str | None, column: str) -> Reference | None:
    """What someone means by a cell: `1118084` is a concept id, `RxNorm:140587` a code, the rest a name."""
    if text is None:
        return None
    if re.fullmatch(r"\d[\d., ]*([eE]\+?\d+)?", text):
        try:
            return parse_integer(tidy(text))
        except ValueError as error:
            raise ValueError(f"{column} {error}") from None
    return prefixed_code(text) or text


def prefixed_code(text: str) -> tuple[str, str] | None:
    prefix, _, code = text.partition(":")
    vocabulary = vocabulary_id(prefix)
    return (vocabulary, code.strip()) if code and vocabulary in _VOCABULARIES.values() else None
