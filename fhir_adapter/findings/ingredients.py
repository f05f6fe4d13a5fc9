"""Tells which of some ingredients an ordered drug holds. It only reads, and remembers each code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fhir_adapter.findings.orders import DrugCode
from omop_adapter.database import Database
from omop_adapter.terms.drug_names import DrugNameReader, is_vaccine
from omop_adapter.terms.ingredients import lexicon_drugs
from omop_adapter.terms.lexicon import Entry

_REMEMBERED = 50_000


class IngredientMatcher:
    """Matches by the vocabulary's ancestors and strengths, by the shipped RxNorm codes, and by name."""

    def __init__(self, ingredients: Mapping[int, str]) -> None:
        self._ingredients = ingredients
        lexicon = DrugNameReader()
        self._entries = {id_: _entry_for(lexicon, name) for id_, name in ingredients.items()}
        self._reader = DrugNameReader(set(self._entries.values()))
        self._by_code = {code: entry for entry in lexicon_drugs() for code in entry.codes}
        self._known: dict[DrugCode, set[int] | None] = {}

    def match(self, db: Database, codes: Iterable[DrugCode]) -> set[int] | None:
        """None if nothing at all is known of the drug: no code has a concept or a name."""
        found = [ids for code in codes if (ids := self._remembered(db, code)) is not None]
        return set().union(*found) if found else None

    def _remembered(self, db: Database, code: DrugCode) -> set[int] | None:
        known = self._known if len(self._known) < _REMEMBERED else {}
        if known.get(code) is None:
            known[code] = self._look_up(db, code)
        self._known = known
        return known[code]

    def _look_up(self, db: Database, code: DrugCode) -> set[int] | None:
        vocabulary, value, own_name = code
        meanings = db.fetch("exchange/meanings_of_code", vocabulary=vocabulary, code=value).to_pydict()
        names = {name.casefold() for name in (own_name, *meanings["name"]) if name}
        entries = {self._by_code[vocabulary, value]} if (vocabulary, value) in self._by_code else set()
        for name in names:
            entries |= set() if is_vaccine(name, vocabulary) else self._reader.read(name)[0]
        found = {
            id_
            for id_, name in self._ingredients.items()
            if id_ in meanings["concept_id"] or name.casefold() in names or self._entries[id_] in entries
        }
        return found if found or names or entries else None


def _entry_for(lexicon: DrugNameReader, name: str) -> Entry:
    """A name that is not just one shipped ingredient stands for itself."""
    known, unknown = lexicon.read(name)
    is_shipped = len(known) == 1 and not unknown and not is_vaccine(name, None)
    return known.pop() if is_shipped else Entry(name, "Drug")
