"""The names to look for, and what each one means."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from omop_adapter.notes.tokens import Mask
from omop_adapter.terms.lexicon import Entry


class Concept(NamedTuple):
    concept_id: int | None
    concept_name: str
    domain: str


Meaning = tuple[Concept, ...]

_CONCEPT_SCHEMA = pa.schema({"concept_id": pa.int64(), "concept_name": pa.string(), "domain": pa.string()})


class Glossary:
    """Names in order of precedence. A name means one concept, or each ingredient of a combination drug."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.meanings: list[Meaning] = []
        self._indexes: dict[str, int] = {}

    def add(self, name: str, meaning: Meaning) -> None:
        """Add a name, unless it already has a meaning."""
        if self._indexes.setdefault(name.lower(), len(self.names)) == len(self.names):
            self.names.append(name)
            self.meanings.append(meaning)

    def add_names(self, entries: Iterable[tuple[Entry, Concept]]) -> None:
        for entry, concept in entries:
            self.add(entry.name, (concept,))

    def add_synonyms(self, entries: Iterable[tuple[Entry, Concept]]) -> None:
        owners: dict[str, dict[Concept, None]] = {}
        for entry, concept in entries:
            for synonym in entry.synonyms:
                owners.setdefault(synonym, {})[concept] = None
        for synonym, concepts in owners.items():
            is_combination = all(concept.domain == "Drug" for concept in concepts)
            self.add(synonym, tuple(concepts) if is_combination else tuple(concepts)[:1])

    def meaning_of(self, name: str) -> Meaning:
        index = self._indexes.get(name.lower())
        return () if index is None else self.meanings[index]


class ConceptTable:
    """Meanings as arrays, to turn a linker's labels into concepts in bulk."""

    def __init__(self, meanings: Sequence[Meaning]) -> None:
        concepts = [concept for meaning in meanings for concept in meaning]
        columns = zip(*concepts, strict=True) if concepts else [()] * len(_CONCEPT_SCHEMA)
        self._concepts = pa.table(list(columns), schema=_CONCEPT_SCHEMA)
        self._counts = np.fromiter(map(len, meanings), np.int64, len(meanings))
        self._ends = np.cumsum(self._counts)
        self.is_drug: Mask = np.array([meaning[0].domain == "Drug" for meaning in meanings], bool)

    def attach(self, mentions: pa.Table, labels: np.ndarray) -> pa.Table:
        """Add the concept's columns, repeating a mention that has several concepts."""
        counts = self._counts[labels]
        rows = np.repeat(np.arange(len(labels)), counts)
        concepts = self._concepts.take((self._ends[labels] - np.cumsum(counts))[rows] + np.arange(len(rows)))
        mentions = mentions.take(rows)
        return pa.table(mentions.columns + concepts.columns, mentions.column_names + concepts.column_names)
