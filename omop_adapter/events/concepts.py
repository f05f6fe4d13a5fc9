"""Names every concept in use, with or without a vocabulary."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from omop_adapter import standard_concepts
from omop_adapter.database import Database
from omop_adapter.local_concepts import register
from omop_adapter.standard_concepts import FIRST_LOCAL_ID
from omop_adapter.terms.lab_kinds import lab_names
from omop_adapter.terms.lexicon import known_names


def describe_concepts(db: Database) -> None:
    """Make `work.concept` and `work.concept_source` for the events just built."""
    register(db, db.fetch("events/bare_source_values"))
    names = known_names() | lab_names() | standard_concepts.NAMES
    db.upload("work.known_name", pa.table({"concept_id": list(names), "name": list(names.values())}))
    db.materialize("work.concept_source", "events/concept_sources")
    db.materialize("work.wanted_concept", "events/concepts_in_use")
    db.materialize("work.concept", "events/described_concepts", first_local_id=FIRST_LOCAL_ID)


def add_concepts(db: Database, ids: Iterable[int], domain: str | None = None) -> None:
    """Describe more concepts in `work.concept`, such as ingredients that no event names itself."""
    db.upload("work.offered_concept", pa.table({"concept_id": pa.array(list(ids), pa.int64())}))
    db.materialize("work.wanted_concept", "events/undescribed_concepts", domain=domain)
    db.insert("work.concept", "events/described_concepts", first_local_id=FIRST_LOCAL_ID)
