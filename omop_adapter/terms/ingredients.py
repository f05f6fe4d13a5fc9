"""Rolls recorded drugs up to their ingredients, with as much vocabulary as there is."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.terms.concepts import Code, Concept, colliding_ids, event_concepts, upload_ids, upload_rows
from omop_adapter.terms.drug_names import DrugNameReader, has_strength, is_vaccine
from omop_adapter.terms.eras import ingredients_from_eras
from omop_adapter.terms.lexicon import Entry, builtin_auxiliaries, builtin_drugs, known_names
from omop_adapter.terms.matching import concept_ids_for, recorded_concepts

# Beyond this a product is a mixture, such as a multivitamin, whose parts are never seen apart.
MOST_INGREDIENTS = 4
# The longest way up RxNorm: a branded pack, its drug, the generic drug, a component, the ingredient.
_MOST_RELATIONSHIP_STEPS = 5

Ingredients = dict[int, set[int]]


def map_ingredients(db: Database) -> None:
    """Fill `work.drug_ingredient(drug_concept_id, ingredient_id, method)` for each drug in `work.event`."""
    drugs = event_concepts(db, ["drug", "drug_mention"])
    found = resolve_ingredients(db, drugs)
    whole = [drug for drug in drugs if drug.concept_id not in found]
    found |= {drug_id: ("name", namesake) for drug_id, namesake in _namesakes(db, whole).items()}
    rows = [
        (drug.concept_id, ingredient_id, method)
        for drug in drugs
        for method, ingredient_ids in [found.get(drug.concept_id, ("itself", {drug.concept_id}))]
        for ingredient_id in sorted(ingredient_ids)
    ]
    columns = {"drug_concept_id": pa.int64(), "ingredient_id": pa.int64(), "method": pa.string()}
    upload_rows(db, "work.drug_ingredient", columns, rows)


def resolve_ingredients(db: Database, drugs: Sequence[Concept]) -> dict[int, tuple[str, set[int]]]:
    """The method and ingredients for each drug that has any. Vaccines and mixtures are left whole."""
    drugs = [drug for drug in drugs if not is_vaccine(drug.wording, drug.vocabulary_id)]
    vocabulary = vocabulary_ingredients(db)
    lexicon_ids = {id_ for entry in lexicon_drugs() for id_ in entry.concept_ids}
    ingredient_ids = vocabulary.keys() | (lexicon_ids - colliding_ids(drugs, lexicon_drugs()))
    found: dict[int, tuple[str, set[int]]] = {}

    def accept(method: str, ingredients: Ingredients) -> list[int]:
        for drug_id, ids in ingredients.items():
            found.setdefault(drug_id, (method, ids))
        return [drug.concept_id for drug in drugs if drug.concept_id not in found]

    drug_ids = {drug.concept_id for drug in drugs}
    rest = accept("ingredient", {drug_id: {drug_id} for drug_id in drug_ids & ingredient_ids})
    rest = accept("ancestor", _from_ancestors(db, rest, ingredient_ids))
    by_name = _from_names(db, [drug for drug in drugs if drug.concept_id not in found], vocabulary)

    def unless_name_has_more(ingredients: Ingredients) -> Ingredients:
        """A slice of a vocabulary, or a handful of eras, may show only part of a combination."""
        return {id_: ids for id_, ids in ingredients.items() if not ids < by_name.get(id_, set())}

    rest = accept("relationship", unless_name_has_more(_from_relationships(db, rest, ingredient_ids)))
    accept("era", unless_name_has_more(ingredients_from_eras(db, rest, {*found, *by_name})))
    accept("name", by_name)
    named = vocabulary.keys() | known_names().keys()
    single = _single_ids(db, set().union(*(ids for _, ids in found.values())))
    return {
        drug_id: (method, {single.get(id_, id_) for id_ in ids})
        for drug_id, (method, ids) in found.items()
        if not _is_mixture(method, ids, named)
    }


def lexicon_drugs() -> tuple[Entry, ...]:
    return builtin_drugs() + builtin_auxiliaries()


def vocabulary_ingredients(db: Database) -> dict[int, Entry]:
    rows = db.fetch("terms/vocabulary_ingredients").to_pylist()
    return {row["concept_id"]: Entry(row["name"], "Drug", concept_ids=(row["concept_id"],)) for row in rows}


def _single_ids(db: Database, ingredient_ids: set[int]) -> dict[int, int]:
    """One id for each ingredient that RxNorm has in several forms, such as mono- and dibasic phosphate."""
    split = [entry for entry in lexicon_drugs() if ingredient_ids.intersection(entry.concept_ids[1:])]
    ids = drug_ids_for(db, split) if split else {}
    return {concept_id: ids[entry] for entry in split for concept_id in entry.concept_ids}


def _is_mixture(method: str, ingredient_ids: set[int], named: set[int]) -> bool:
    # Three or more nameless ingredients from eras are a vaccine's strains.
    nameless = method == "era" and len(ingredient_ids) > 2 and named.isdisjoint(ingredient_ids)
    return nameless or len(ingredient_ids) > MOST_INGREDIENTS


def _from_ancestors(db: Database, drug_ids: Iterable[int], ingredient_ids: set[int]) -> Ingredients:
    upload_ids(db, "work.asked_concept", drug_ids)
    upload_ids(db, "work.term_id", ingredient_ids)
    found = defaultdict(set)
    for row in db.fetch("terms/ancestor_ingredients").to_pylist():
        found[row["drug_concept_id"]].add(row["ingredient_id"])
    return found


def _from_relationships(db: Database, drug_ids: Iterable[int], ingredient_ids: set[int]) -> Ingredients:
    reached = {drug_id: {drug_id} for drug_id in drug_ids}
    parents: Ingredients = {}
    for _ in range(_MOST_RELATIONSHIP_STEPS):
        frontier = set().union(*reached.values()) - ingredient_ids - parents.keys()
        if not frontier:
            break
        upload_ids(db, "work.asked_concept", frontier)
        parents |= {concept_id: set() for concept_id in frontier}
        for row in db.fetch("terms/drug_parents").to_pylist():
            parents[row["concept_id"]].add(row["parent_id"])
        reached = {id_: ids.union(*(parents.get(at, ()) for at in ids)) for id_, ids in reached.items()}
    return {drug_id: found for drug_id, ids in reached.items() if (found := ids & ingredient_ids)}


def _from_names(db: Database, drugs: Sequence[Concept], vocabulary: dict[int, Entry]) -> Ingredients:
    if not drugs:
        return {}
    reader = DrugNameReader(vocabulary.values())
    by_code: dict[Code, Entry] = {code: entry for entry in lexicon_drugs() for code in entry.codes}
    entries: dict[int, set[Entry]] = {}
    is_shared = _shared_ingredient_test(db, reader)
    for drug in drugs:
        coded = by_code.get(drug.own_code)
        known, unknown = ({coded}, set[str]()) if coded else reader.read(drug.wording)
        # Only a strength shows where the name of an unknown ingredient ends. A lone product stays itself.
        if unknown and has_strength(drug.wording) and (len(known) + len(unknown) > 1 or is_shared(*unknown)):
            known |= {Entry(name, "Drug") for name in unknown}
        entries[drug.concept_id] = known
    ids = drug_ids_for(db, set().union(*entries.values()))
    return {drug_id: {ids[entry] for entry in found} for drug_id, found in entries.items() if found}


def _shared_ingredient_test(db: Database, reader: DrugNameReader) -> Callable[[str], bool]:
    """Whether several recorded drugs, in or out of scope, have an unknown ingredient of this name."""

    @cache
    def counts() -> Counter[str]:
        names = _recorded_names(db)
        return Counter(ingredient for name in names for ingredient in reader.read(name)[1])

    return lambda ingredient: counts()[ingredient] > 1


def _namesakes(db: Database, drugs: Sequence[Concept]) -> Ingredients:
    """One drug is often ordered, dispensed and given under three codes with one name."""
    if not drugs:
        return {}
    first = _recorded_names(db)
    found = {drug.concept_id: first.get(drug.wording.casefold(), drug.concept_id) for drug in drugs}
    return {drug_id: {namesake} for drug_id, namesake in found.items() if namesake != drug_id}


def _recorded_names(db: Database) -> dict[str, int]:
    """The lowest id of each drug name in the CDM, in lower case."""
    rows = sorted(recorded_concepts(db, "Drug").to_pylist(), key=lambda row: -row["concept_id"])
    return {row["name"].casefold(): row["concept_id"] for row in rows if row["name"]}


def drug_ids_for(db: Database, entries: Iterable[Entry]) -> dict[Entry, int]:
    """Ids for these entries and the whole lexicon, which is needed to know a shared brand name for one."""
    everything = list({*entries, *lexicon_drugs()})
    return dict(zip(everything, concept_ids_for(db, everything), strict=True))
