"""Turns the names, ids and codes in a user's file into the ids that results use. Needs the dated events."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from omop_adapter.database import Database
from omop_adapter.terms.concepts import Concept, event_concepts
from omop_adapter.terms.drug_names import DrugNameReader, bare_name
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.ingredients import (
    drug_ids_for,
    lexicon_drugs,
    resolve_ingredients,
    vocabulary_ingredients,
)
from omop_adapter.terms.lexicon import Entry, builtin_findings
from omop_adapter.terms.matching import concept_ids_for
from omop_adapter.terms.names import name_key

# A name, a concept id, or a vocabulary and code.
Reference = str | int | tuple[str, str]


def find_reactions(db: Database, references: Iterable[Reference]) -> dict[Reference, list[int]]:
    """The reactions that each reference means. A name or code that matches nothing is left out.

    A concept id that the records use stands for itself. So does one that nothing is known about.
    """
    index = FindingIndex(builtin_findings())
    ids = dict(zip(builtin_findings(), concept_ids_for(db, builtin_findings()), strict=True))
    coded = _Recorded(event_concepts(db, ["condition", "observation"]))
    found: dict[Reference, list[int]] = {}
    for reference in set(references):
        recorded = coded.find(reference)
        if isinstance(reference, int):
            same = None if recorded else index.same_as(Concept(reference))
            found[reference] = [ids[same] if same else reference]
            continue
        concept = Concept(0, reference) if isinstance(reference, str) else Concept(0, None, *reference)
        entries = index.match(concept).union(*map(index.match, recorded))
        found[reference] = sorted({ids[entry] for entry in entries} or {c.concept_id for c in recorded})
    return {reference: concept_ids for reference, concept_ids in found.items() if concept_ids}


def finding_ids(db: Database, concepts: list[Concept]) -> set[int]:
    """The ids that `find_reactions` gives for these recorded concepts, or for what they are a kind of."""
    ids = dict(zip(builtin_findings(), concept_ids_for(db, builtin_findings()), strict=True))
    entries = set().union(*FindingIndex(builtin_findings()).match_all(db, concepts).values())
    return {concept.concept_id for concept in concepts} | {ids[entry] for entry in entries}


def find_ingredients(db: Database, references: Iterable[Reference]) -> dict[Reference, list[int]]:
    """The ingredients that each reference means. A name or code that matches nothing is left out."""
    references = set(references)
    drugs = _Recorded(event_concepts(db, ["drug", "drug_mention"]))
    ingredients = defaultdict(set)
    for row in db.read("work.drug_ingredient").to_pylist():
        ingredients[row["drug_concept_id"]].add(row["ingredient_id"])
    in_use = set().union(*ingredients.values())
    found: dict[Reference, set[int]] = {
        reference: set().union(*(ingredients[drug.concept_id] for drug in drugs.find(reference)))
        for reference in references
    }
    found |= {reference: {reference} for reference in in_use & references}
    entries = _drug_entries(db, [reference for reference, ids in found.items() if not ids])
    ids = drug_ids_for(db, set().union(*entries.values()))
    by_bare_name = _by_bare_name(db)
    for reference, matched in entries.items():
        own = by_bare_name.get(name_key(reference), set()) if isinstance(reference, str) else set()
        found[reference] = own or {ids[entry] for entry in matched}
    products = [Concept(id_) for id_, ids in found.items() if isinstance(id_, int) and not ids]
    resolved = resolve_ingredients(db, products) if products else {}
    for product in products:
        found[product.concept_id] = resolved.get(product.concept_id, ("", {product.concept_id}))[1]
    return {reference: sorted(concept_ids) for reference, concept_ids in found.items() if concept_ids}


def _by_bare_name(db: Database) -> dict[str, set[int]]:
    """Ingredients read from names or left as products, by their name without strength and form."""
    found = defaultdict(set)
    for row in db.fetch("terms/ingredients_in_use").to_pylist():
        found[name_key(bare_name(row["name"]))].add(row["concept_id"])
    found.pop("", None)
    return found


def _drug_entries(db: Database, references: list[Reference]) -> dict[Reference, set[Entry]]:
    reader = DrugNameReader(vocabulary_ingredients(db).values())
    by_key: dict[object, Entry] = {
        key: entry for entry in lexicon_drugs() for key in (*entry.concept_ids, *entry.codes)
    }
    return {
        reference: reader.read(reference)[0]
        if isinstance(reference, str)
        else set(filter(None, [by_key.get(reference)]))
        for reference in references
    }


class _Recorded:
    """The concepts in the records, by id, name and code."""

    def __init__(self, concepts: Iterable[Concept]) -> None:
        self._by_key: dict[object, set[Concept]] = defaultdict(set)
        for concept in concepts:
            name = name_key(concept.wording)
            for key in (concept.concept_id, name, concept.own_code, *concept.source_codes):
                self._by_key[key].add(concept)
        self._by_key.pop("", None)

    def find(self, reference: Reference) -> set[Concept]:
        return self._by_key.get(name_key(reference) if isinstance(reference, str) else reference, set())
