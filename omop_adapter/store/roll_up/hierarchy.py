"""Groups that the vocabulary's hierarchy defines."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.local_concepts import register
from omop_adapter.terms.ingredients import drug_ids_for
from omop_adapter.terms.lexicon import builtin_drugs

log = logging.getLogger("sequela.store")

_ATC_CLASSES = {"atc1": "ATC 1st", "atc2": "ATC 2nd", "atc3": "ATC 3rd", "atc4": "ATC 4th"}


class Membership(NamedTuple):
    domain: str
    concept_id: int
    group_id: int


def ancestor_groups(db: Database, ancestors: Sequence[int], levels: int) -> set[Membership]:
    """Each concept under the listed ancestors, and under all of its own that are at most `levels` up."""
    if not db.scalar("store/has_hierarchy"):
        raise InputError(
            "A roll-up by ancestor needs CONCEPT_ANCESTOR, which is empty. Load an Athena download."
        )
    known = db.fetch("store/known_ancestors", ancestors=ancestors)["concept_id"].to_pylist()
    if unknown := sorted(set(ancestors) - set(known)):
        raise InputError(f"Concept {unknown[0]} is no ancestor in CONCEPT_ANCESTOR. Give a standard concept.")
    return {
        Membership(**row)
        for row in db.fetch("store/ancestors", ancestors=ancestors, levels=levels).to_pylist()
    }


def drug_class_groups(db: Database, level: str) -> set[Membership]:
    """Each ingredient in its ATC classes or, if the vocabulary puts none in any, in its built-in class."""
    if rows := db.fetch("store/atc_classes", atc_class=_ATC_CLASSES[level]).to_pylist():
        return {Membership(**row) for row in rows}
    log.warning(
        "The vocabulary has no %s classes for these drugs, so built-in ones are used.", _ATC_CLASSES[level]
    )
    classified = [entry for entry in builtin_drugs() if entry.drug_class]
    classes = {
        concept_id: str(entry.drug_class) for entry, concept_id in drug_ids_for(db, classified).items()
    }
    drugs = [
        row
        for row in db.read("work.store_concept").to_pylist()
        if row["domain"] in ("drug", "drug_mention") and row["concept_id"] in classes
    ]
    names = {classes[row["concept_id"]] for row in drugs}
    ids = register_groups(db, "Sequela drug class", "Drug", {name: name for name in names})
    return {Membership(**row, group_id=ids[classes[row["concept_id"]]]) for row in drugs}


def register_groups(
    db: Database, vocabulary_id: str, domain_id: str, names: Mapping[str, str]
) -> dict[str, int]:
    """Give local concept ids to groups that the vocabulary lacks. `names` and the result are by code."""
    columns = {
        "vocabulary_id": [vocabulary_id] * len(names),
        "concept_code": list(names),
        "concept_name": list(names.values()),
        "domain_id": [domain_id] * len(names),
    }
    return dict(zip(names, register(db, pa.table(columns)), strict=True))
