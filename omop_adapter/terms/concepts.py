"""Concepts as the matching code sees them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.terms.lexicon import Entry, known_names
from omop_adapter.terms.names import stems

# The vocabulary of local concepts that stand for a lexicon entry or an ingredient read from a name.
OWN_VOCABULARY = "Sequela"

# The vocabularies that the lexicon's concept ids belong to.
_LEXICON_VOCABULARIES = ("SNOMED", "RxNorm", "RxNorm Extension", "OMOP Extension")

Code = tuple[str | None, str]


@dataclass(frozen=True)
class Concept:
    """`name` is None where the data give the concept no real name. `source_codes` were recorded with it."""

    concept_id: int
    name: str | None = None
    vocabulary_id: str | None = None
    concept_code: str | None = None
    source_codes: tuple[Code, ...] = ()

    @property
    def own_code(self) -> Code:
        return self.vocabulary_id, self.concept_code or ""

    @property
    def wording(self) -> str:
        """The name or, for want of one, a source value such as "Metformin 500 mg"."""
        codes = (self.concept_code or "", *(code for _, code in self.source_codes))
        return self.name or next((code for code in codes if any(map(str.isalpha, code))), "")

    def collides_with(self, entry: Entry) -> bool:
        """Whether a site's own number for something else happens to be this built-in entry's standard id."""
        return (
            self.name is not None
            and self.vocabulary_id not in _LEXICON_VOCABULARIES
            and known_names().get(self.concept_id) == entry.name
            and set(stems(self.name)).isdisjoint(stems(" ".join(entry.names)))
        )


def event_concepts(db: Database, domains: Iterable[str]) -> list[Concept]:
    """The concepts of these domains in `work.event`, by id."""
    return selected_concepts(db, "terms/event_concept_ids", domains=list(domains))


def colliding_ids(concepts: Iterable[Concept], entries: Iterable[Entry]) -> set[int]:
    """The standard ids of these entries that are a site's own numbers for some of these concepts."""
    owners = {concept_id: entry for entry in entries for concept_id in entry.concept_ids}
    return {
        concept.concept_id
        for concept in concepts
        if concept.concept_id in owners and concept.collides_with(owners[concept.concept_id])
    }


def selected_concepts(db: Database, query: str, **parameters: object) -> list[Concept]:
    """The concepts of `work.concept` whose ids a query returns, by id."""
    db.materialize("work.asked_concept", query, **parameters)
    codes = defaultdict(set)
    for row in db.fetch("terms/wanted_source_codes").to_pylist():
        codes[row["concept_id"]].add((row["vocabulary_id"], row["code"]))
    return [
        Concept(**row, source_codes=tuple(sorted(codes[row["concept_id"]], key=str)))
        for row in db.fetch("terms/wanted_concepts").to_pylist()
    ]


def upload_ids(db: Database, table: str, concept_ids: Iterable[int]) -> None:
    db.upload(table, pa.table({"concept_id": pa.array(sorted(set(concept_ids)), pa.int64())}))


def upload_rows(db: Database, table: str, columns: dict[str, pa.DataType], rows: Iterable[tuple]) -> None:
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    db.upload(table, pa.Table.from_pylist(records, pa.schema(columns)))
