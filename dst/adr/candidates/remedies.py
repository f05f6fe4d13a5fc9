"""The usual treatments of each reaction, for records that do not say why a drug was given."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.files.tabular import read_table
from omop_adapter.terms.concepts import upload_rows
from omop_adapter.terms.lexicon import Entry, split_cell


def read_remedies() -> dict[str, set[str]]:
    """For a reaction's name, the ingredients and drug classes that treat it."""
    rows = read_table(Path(__file__).with_name("remedies.csv"), ["reaction", "drugs"]).to_pylist()
    return {row["reaction"]: set(split_cell(row["drugs"])) for row in rows}


def stage_remedies(db: Database, drugs: dict[Entry, int], reactions: dict[Entry, int | None]) -> None:
    """Fill `work.remedy(drug_concept_id, reaction_concept_id)`."""
    remedies = read_remedies()
    pairs = {
        (drug_id, reaction_id)
        for reaction, reaction_id in reactions.items()
        if reaction_id and reaction.name in remedies
        for drug, drug_id in drugs.items()
        if not remedies[reaction.name].isdisjoint((drug.name, drug.drug_class))
    }
    columns = {"drug_concept_id": pa.int64(), "reaction_concept_id": pa.int64()}
    upload_rows(db, "work.remedy", columns, sorted(pairs))
