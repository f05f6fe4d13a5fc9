"""Turns exposures into courses of treatment, without the solvents and auxiliaries."""

from __future__ import annotations

from collections import defaultdict

from dst.adr.candidates.settings import CandidateSettings
from omop_adapter.database import Database
from omop_adapter.terms.concepts import event_concepts, upload_ids
from omop_adapter.terms.drug_names import is_flush
from omop_adapter.terms.ingredients import drug_ids_for, lexicon_drugs
from omop_adapter.terms.lexicon import builtin_auxiliaries, read_entries
from omop_adapter.terms.names import name_key


def build_treatments(db: Database, settings: CandidateSettings) -> dict[str, int]:
    """Fill `work.treatment`, and count the exposures that were merged or set aside."""
    auxiliaries = _auxiliary_ids(db, settings)
    upload_ids(db, "work.auxiliary_ingredient", auxiliaries)
    upload_ids(db, "work.auxiliary_product", _auxiliary_products(db, auxiliaries))
    db.materialize("work.taken", "candidates/taken", from_notes=settings.drugs_from_notes)
    db.materialize("work.treatment", "candidates/treatments", gap=settings.cycle_gap_days)
    return db.fetch("candidates/treatment_counts").to_pylist()[0]


def _auxiliary_ids(db: Database, settings: CandidateSettings) -> set[int]:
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
    ids = drug_ids_for(db, [*listed, *known])
    return {id_ for entry in (*listed, *known) for id_ in (ids[entry], *entry.concept_ids)}


def _auxiliary_products(db: Database, auxiliaries: set[int]) -> set[int]:
    """Products that are auxiliary although an ingredient is not: heparin flushes and balanced fluids."""
    ingredients = defaultdict(set)
    for row in db.read("work.drug_ingredient").to_pylist():
        ingredients[row["drug_concept_id"]].add(row["ingredient_id"])
    # Ringer's solution holds a little potassium and calcium beside its two salts.
    fluids = {id_ for id_, its in ingredients.items() if len(its) >= 4 and len(its & auxiliaries) >= 2}
    flushes = {drug.concept_id for drug in event_concepts(db, ["drug"]) if is_flush(drug.name or "")}
    return fluids | flushes | auxiliaries
