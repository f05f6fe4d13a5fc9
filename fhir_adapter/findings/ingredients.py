"""Tells which of some ingredients an ordered drug holds. It only reads, and remembers each code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fhir_adapter.findings.orders import DrugCode
from omop_adapter.database import Database
from omop_adapter.terms.drug_names import DrugNameReader, bare_name, is_vaccine
from omop_adapter.terms.ingredients import lexicon_drugs
from omop_adapter.terms.lexicon import Entry

_REMEMBERED = 50_000
# The name that comes with such a code is the code system's, and so is no slip of the keyboard.
_DRUG_VOCABULARIES = {"RxNorm", "NDC", "ATC", "SNOMED", "CVX", "dm+d"}


class Match(NamedTuple):
    ingredients: set[int]
    is_read: bool
    """Whether the whole drug was recognised, so that it holds none of the other ingredients."""


class IngredientMatcher:
    """Matches by the vocabulary's ancestors and strengths, by the shipped RxNorm codes, and by name."""

    def __init__(self, ingredients: Mapping[int, str], other_drugs: Iterable[str] = ()) -> None:
        """The names of `other_drugs` are recognised, and match nothing."""
        self._ingredients = ingredients
        self._other_drugs = {bare_name(name) for name in other_drugs}
        lexicon = DrugNameReader()
        self._entries = {id_: _entry_for(lexicon, name) for id_, name in ingredients.items()}
        self._reader = DrugNameReader(set(self._entries.values()))
        self._by_code = {code: entry for entry in lexicon_drugs() for code in entry.codes}
        self._known: dict[DrugCode, Match] = {}

    def match(self, db: Database, codes: Iterable[DrugCode]) -> Match:
        found = [self._remembered(db, code) for code in codes]
        ingredients = {id_ for each in found for id_ in each.ingredients}
        return Match(ingredients, any(each.is_read for each in found))

    def _remembered(self, db: Database, code: DrugCode) -> Match:
        known = self._known if len(self._known) < _REMEMBERED else {}
        if code not in known or not known[code].is_read:
            known[code] = self._look_up(db, code)
        self._known = known
        return known[code]

    def _look_up(self, db: Database, code: DrugCode) -> Match:
        vocabulary, value, own_name = code
        meanings = db.fetch("exchange/meanings_of_code", vocabulary=vocabulary, code=value).to_pydict()
        names = {name.casefold() for name in (own_name, *meanings["name"]) if name}
        entries = {self._by_code[vocabulary, value]} if (vocabulary, value) in self._by_code else set()
        is_coded = bool(entries) or any(meanings["is_in_vocabulary"])
        is_read = is_coded or any(self._recognises(name, vocabulary) for name in names)
        for name in names:
            entries |= set() if is_vaccine(name, vocabulary) else self._reader.read(name)[0]
        found = {
            id_
            for id_, name in self._ingredients.items()
            if id_ in meanings["concept_id"] or name.casefold() in names or self._entries[id_] in entries
        }
        return Match(found, is_read)

    def _recognises(self, name: str, vocabulary: str) -> bool:
        if vocabulary in _DRUG_VOCABULARIES or is_vaccine(name, vocabulary):
            return True
        known, unknown = self._reader.read(name)
        return bool(known or unknown) and unknown <= self._other_drugs


def _entry_for(lexicon: DrugNameReader, name: str) -> Entry:
    """A name that is not just one shipped ingredient stands for itself."""
    known, unknown = lexicon.read(name)
    is_shipped = len(known) == 1 and not unknown and not is_vaccine(name, None)
    return known.pop() if is_shipped else Entry(name, "Drug")
