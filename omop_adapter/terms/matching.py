"""Chooses the one concept id under which a lexicon entry is reported."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pyarrow as pa

from omop_adapter.database import Database, subquery
from omop_adapter.local_concepts import register
from omop_adapter.terms.concepts import OWN_VOCABULARY, Concept, upload_ids, upload_rows
from omop_adapter.terms.icd import is_injury
from omop_adapter.terms.lexicon import Entry
from omop_adapter.terms.names import name_key

Row = dict[str, Any]

_recorded: ContextVar[Mapping[str, pa.Table] | None] = ContextVar("recorded", default=None)


def concept_ids_for(db: Database, entries: Iterable[Entry]) -> list[int]:
    """The id of each entry in this CDM. Notes, labs and coded rows all get theirs here, so they agree.

    In order of preference: a concept that the records use, an unmapped code that they use, a concept of the
    vocabulary, the entry's own standard id, and a local concept registered for the purpose.
    """
    entries = list(entries)
    ids: dict[Entry, int | None] = {}
    for domain in sorted({entry.domain for entry in entries}):
        catalog = _Catalog(db, domain, [entry for entry in entries if entry.domain == domain])
        ids |= {entry: catalog.best_id(entry) for entry in catalog.entries}
    unplaced = [entry for entry, concept_id in ids.items() if concept_id is None]
    registered = dict(zip(unplaced, _register(db, unplaced), strict=True))
    return [ids[entry] or registered[entry] for entry in entries]


class _Catalog:
    """The concepts of one domain that could stand for some entries."""

    def __init__(self, db: Database, domain: str, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._by_id: dict[int, Row] = {}
        self._by_code: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self._by_key: dict[str, list[Row]] = defaultdict(list)
        for row in _candidates(db, domain, entries):
            if is_injury(row["vocabulary_id"], row["concept_code"]):
                continue
            row["key"] = name_key(row["name"] or "")
            self._by_id[row["concept_id"]] = row
            self._by_code[row["vocabulary_id"], row["concept_code"]].append(row)
            if row["key"]:
                self._by_key[row["key"]].append(row)
        # For each name, the main names of the entries that go by it.
        self._owners: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            keys = [name_key(name) for name in entry.names]
            for key in keys:
                self._owners[key].add(keys[0])

    def best_id(self, entry: Entry) -> int | None:
        ranked = [
            (row["standing"], rank, _untidiness(row["name"] or ""), row["concept_id"])
            for rank, row in self._matches(entry)
        ]
        if ranked:
            return min(ranked)[-1]
        return next((concept_id for concept_id in entry.concept_ids if concept_id not in self._by_id), None)

    def _matches(self, entry: Entry) -> Iterator[tuple[int, Row]]:
        main, *others = (name_key(name) for name in entry.names if name not in entry.narrower)
        same_id = [self._by_id[id_] for id_ in entry.concept_ids if id_ in self._by_id]
        coded = [[row] for row in same_id if not _concept(row).collides_with(entry)]
        coded += [self._by_code.get(code, []) for code in entry.codes]
        # An id or code is not believed where its name is that of another entry.
        groups = [[row for row in rows if main in self._owners.get(row["key"], {main})] for rows in coded]
        groups.append(self._by_key.get(main, []))
        for key in others:
            if len(self._owners[key]) == 1:
                # An unmapped drug that goes by a synonym is a brand, which should not name its ingredient.
                rows = self._by_key.get(key, [])
                groups.append([row for row in rows if entry.domain != "Drug" or row["standing"] == 1])
        return ((rank, row) for rank, rows in enumerate(groups) for row in rows)


def _concept(row: Row) -> Concept:
    # A bare source value is no name that could contradict the id.
    return Concept(row["concept_id"], row["name"] if row["named"] else None, row["vocabulary_id"])


def _untidiness(name: str) -> tuple[int, int]:
    """Of several codes with one name, prefers "Fever" to "FEVER, UNSPECIFIED"."""
    return sum(map(str.isupper, name[1:])), len(name)


def _candidates(db: Database, domain: str, entries: Sequence[Entry]) -> list[Row]:
    text = pa.string()
    upload_ids(db, "work.term_id", (id_ for entry in entries for id_ in entry.concept_ids))
    codes = {code for entry in entries for code in entry.codes}
    upload_rows(db, "work.term_code", {"vocabulary_id": text, "concept_code": text}, codes)
    upload_rows(db, "work.term_name", {"name": text}, {(entry.name.lower(),) for entry in entries})
    domains = ["Drug"] if domain == "Drug" else ["Condition", "Observation"]
    rows = (
        db.fetch("terms/unrecorded_concepts", domains=domains).to_pylist()
        + recorded_concepts(db, domain).to_pylist()
    )
    return list({row["concept_id"]: row for row in rows}.values())


@contextmanager
def recorded_as(concepts: Mapping[str, pa.Table]) -> Iterator[None]:
    """Within the block, ids are chosen as they were when `recorded_concepts` gave these rows by domain."""
    token = _recorded.set(concepts)
    try:
        yield
    finally:
        _recorded.reset(token)


def recorded_concepts(db: Database, domain: str) -> pa.Table:
    """The id, name, code and standing of each drug or finding in the whole CDM. Needs no dated events."""
    if known := _recorded.get():
        return known[domain]
    codings = subquery("terms/recorded_drugs" if domain == "Drug" else "terms/recorded_findings")
    return db.fetch("terms/recorded_concepts", codings=codings)


def _register(db: Database, entries: Sequence[Entry]) -> list[int]:
    if not entries:
        return []
    columns = {
        "vocabulary_id": [OWN_VOCABULARY] * len(entries),
        "concept_code": [f"{entry.domain}:{entry.name.lower()}" for entry in entries],
        "concept_name": [entry.name for entry in entries],
        "domain_id": [entry.domain for entry in entries],
    }
    return register(db, pa.table(columns))
