"""Drugs and reactions under codes that mean the same at every site, such as `RxNorm:161`."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from dst.adr.knowledge.pairs import PairList, Term
from omop_adapter.standard_concepts import FIRST_LOCAL_ID
from omop_adapter.terms.concepts import OWN_VOCABULARY, Concept
from omop_adapter.terms.drug_names import DrugNameReader
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.ingredients import lexicon_drugs
from omop_adapter.terms.lexicon import Entry, builtin_findings
from omop_adapter.terms.lookup import Reference
from omop_adapter.terms.names import name_key

DRUG, REACTION = "drug", "reaction"
# Stands in for the vocabulary of a standard concept at a site that has no CONCEPT table.
BY_ID = "OMOP"
_PUBLIC_VOCABULARIES = frozenset(
    {"RxNorm", "NDC", "ATC", "CVX", "dm+d", "SNOMED", "MedDRA", "ICD10", "ICD10CM", "ICD10GM", "ICD9CM"}
)
_PUBLIC_CODE = re.compile(r"[A-Z]?\d[\dA-Z.-]{0,17}")


class SharedTerm(NamedTuple):
    kind: str
    code: str
    name: str
    concept_id: int | None
    """Its id in the OHDSI vocabularies, and never a site's own."""


def shared_terms(kind: str, concepts: Iterable[Concept]) -> dict[int, SharedTerm]:
    """By concept id. Names come from the lexicon or the vocabulary, never from records.

    A concept that only a site's own code or text describes is left out.
    """
    index = _lexicon(kind)
    matched = [(concept, index.same_as(concept)) for concept in concepts]
    # Of two concepts for one entry, that with its main name gets its code.
    matched.sort(key=lambda each: not each[1] or name_key(each[0].name or "") != name_key(each[1].name))
    terms: dict[int, SharedTerm] = {}
    taken = set()
    for concept, entry in matched:
        namings = [(_code_of(entry), entry.name) if entry else None, _public_naming(concept)]
        for code, name in filter(None, namings):
            if code not in taken:
                taken.add(code)
                standard_id = concept.concept_id if _is_standard(concept) else None
                terms[concept.concept_id] = SharedTerm(kind, code, name, standard_id)
                break
    return terms


def _is_standard(concept: Concept) -> bool:
    return 0 < concept.concept_id < FIRST_LOCAL_ID


def _public_naming(concept: Concept) -> tuple[str, str] | None:
    vocabulary, code = concept.own_code
    if _is_standard(concept):
        if vocabulary and code:
            return f"{vocabulary}:{code}", concept.name or f"{vocabulary} {code}"
        return f"{BY_ID}:{concept.concept_id}", f"Concept {concept.concept_id}"
    if vocabulary in _PUBLIC_VOCABULARIES and _PUBLIC_CODE.fullmatch(code):
        return f"{vocabulary}:{code}", f"{vocabulary} {code}"
    return None


def _code_of(entry: Entry) -> str:
    return ":".join(entry.codes[0] if entry.codes else (OWN_VOCABULARY, entry.name.lower()))


@cache
def _lexicon(kind: str) -> FindingIndex:
    """Without the synonyms that name a part or a kind of an entry, as a combination's brand does."""
    entries = lexicon_drugs() if kind == DRUG else builtin_findings()
    uses = Counter(name for entry in entries for name in entry.names)
    return FindingIndex(
        [
            replace(
                entry,
                synonyms=tuple(
                    name for name in entry.synonyms if uses[name] == 1 and name not in entry.narrower
                ),
            )
            for entry in entries
        ]
    )


class Glossary:
    """The terms of one kind from all the sites."""

    def __init__(self, kind: str, terms: Iterable[SharedTerm]) -> None:
        self._kind = kind
        own = sorted((term for term in terms if term.kind == kind), key=_informative_first)
        codes_of_id = defaultdict(set)
        for term in own:
            if term.concept_id and not term.code.startswith(f"{BY_ID}:"):
                codes_of_id[term.concept_id].add(term.code)
        # An id that sites give to different things is somebody's own number, and stands for nothing.
        by_id = {id_: next(iter(codes)) for id_, codes in codes_of_id.items() if len(codes) == 1}
        self._full_codes = {f"{BY_ID}:{id_}": code for id_, code in by_id.items()}
        self.terms: dict[str, SharedTerm] = {}
        for term in own:
            if term.code not in self._full_codes:
                self.terms.setdefault(term.code, term)
        self._by_name = {name_key(term.name): code for code, term in self.terms.items()}
        self._drug_names = DrugNameReader(Entry(term.name, "Drug") for term in self.terms.values())
        self._findings = FindingIndex(builtin_findings())

    def full_code(self, code: str) -> str:
        """The code that other sites give to what one knows by its id alone."""
        return self._full_codes.get(code, code)

    def find(self, term: Term) -> set[str]:
        """The codes that a term of a leaflet or control file means."""
        return next(
            filter(None, (self._meanings(each) & self.terms.keys() for each in term.references)), set()
        )

    def _meanings(self, reference: Reference) -> set[str]:
        if isinstance(reference, int):
            concept, code = Concept(reference), self.full_code(f"{BY_ID}:{reference}")
        elif isinstance(reference, tuple):
            concept, code = Concept(0, None, *reference), ":".join(reference)
        else:
            concept, code = Concept(0, reference), self._by_name.get(name_key(reference), "")
        if code in self.terms:
            return {code}
        if self._kind == REACTION:
            entries = self._findings.match(concept)
        elif concept.name:
            entries = self._drug_names.read(concept.name)[0]
        else:
            entries = set(filter(None, [_lexicon(DRUG).same_as(concept)]))
        return {self._by_name.get(name_key(entry.name), _code_of(entry)) for entry in entries}


def _informative_first(term: SharedTerm) -> tuple[bool, str, int]:
    return term.name == term.code.replace(":", " ", 1), term.name, term.concept_id or FIRST_LOCAL_ID


def named_pairs(
    lists: Iterable[PairList], drugs: Glossary, reactions: Glossary
) -> tuple[set[tuple[str, str]], set[str]]:
    """The pairs of codes that these lists name, and every drug that they speak of."""
    find_drug, find_reaction = cache(drugs.find), cache(reactions.find)
    given = {pair for each in lists for pair in each.frequencies}
    pairs = {
        (drug_code, reaction_code)
        for drug, reaction in given
        for drug_code in find_drug(drug)
        for reaction_code in find_reaction(reaction)
    }
    return pairs, {code for drug, _ in given for code in find_drug(drug)}
