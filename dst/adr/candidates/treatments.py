"""Turns exposures into courses of treatment, without the solvents and auxiliaries."""

from __future__ import annotations

from collections import defaultdict

from dst.adr.candidates.remedies import stage_remedies
from dst.adr.candidates.settings import CandidateSettings
from omop_adapter.database import Database
from omop_adapter.terms.concepts import colliding_ids, event_concepts, upload_ids
from omop_adapter.terms.drug_names import is_flush
from omop_adapter.terms.ingredients import drug_ids_for, lexicon_drugs
from omop_adapter.terms.lexicon import Entry, builtin_auxiliaries, read_entries
from omop_adapter.terms.names import name_key


def classify_drugs(db: Database, settings: CandidateSettings, reactions: dict[Entry, int | None]) -> None:
    """Fill `work.remedy`, `work.auxiliary_ingredient` and `work.auxiliary_product`."""
    listed = _auxiliary_entries(settings)
    ids = drug_ids_for(db, listed)
    stage_remedies(db, ids, reactions)
    auxiliaries = {id_ for entry in listed for id_ in (ids[entry], *entry.concept_ids)}
    auxiliaries -= colliding_ids(event_concepts(db, ["drug"]), listed)
    electrolytes = {id_ for entry, id_ in ids.items() if entry.drug_class == "Electrolyte"}
    upload_ids(db, "work.auxiliary_ingredient", auxiliaries)
    upload_ids(db, "work.auxiliary_product", _auxiliary_products(db, auxiliaries, electrolytes))


def build_treatments(db: Database, settings: CandidateSettings) -> None:
    """Fill `work.taken` and `work.treatment`."""
    db.materialize("work.taken", "candidates/taken", from_notes=settings.drugs_from_notes)
    db.materialize("work.treatment", "candidates/treatments", gap=settings.cycle_gap_days)


def _auxiliary_entries(settings: CandidateSettings) -> list[Entry]:
    listed = (
        builtin_auxiliaries() if settings.auxiliaries is None else read_entries(settings.auxiliaries, "Drug")
    )
    names = {name_key(entry.name) for entry in listed}
    stated = {concept_id for entry in listed for concept_id in entry.concept_ids}
    # A user's row may give only a brand name or an id of what the lexicon knows better.
    known = [
        entry
        for entry in lexicon_drugs()
        if not (names.isdisjoint(map(name_key, entry.names)) and stated.isdisjoint(entry.concept_ids))
    ]
    return [*listed, *known]


def _auxiliary_products(db: Database, auxiliaries: set[int], electrolytes: set[int]) -> set[int]:
    """Products that are auxiliary although an ingredient is not: heparin flushes and balanced fluids."""
    ingredients = defaultdict(set)
    for row in db.read("work.drug_ingredient").to_pylist():
        ingredients[row["drug_concept_id"]].add(row["ingredient_id"])
    # Ringer's solution holds traces of potassium and calcium. One electrolyte alone is a supplement.
    fluids = {id_ for id_, its in ingredients.items() if its & auxiliaries and len(its & electrolytes) >= 2}
    flushes = {drug.concept_id for drug in event_concepts(db, ["drug"]) if is_flush(drug.wording)}
    return fluids | flushes | auxiliaries
