"""Match the drugs and reactions that sources name to the ids that results use."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from dst.adr.knowledge.pairs import Term
from omop_adapter.database import Database
from omop_adapter.events import answered_events
from omop_adapter.terms.concepts import selected_concepts
from omop_adapter.terms.lookup import Reference, find_ingredients, find_reactions, finding_ids


@dataclass(frozen=True)
class Match:
    """A term's ids, and whether this run has any record of them or leaves their records unscreened."""

    ids: frozenset[int] = frozenset()
    is_present: bool = False
    is_unscreened: bool = False

    @property
    def why_absent(self) -> str:
        if self.is_unscreened:
            return "recorded, but not screened"
        return "not in these data" if self.ids else "not recognised"


Matches = dict[Term, Match]


def match_drugs(db: Database, terms: Iterable[Term]) -> Matches:
    return _match(db, set(terms), find_ingredients, "knowledge/present_drugs")


def match_reactions(db: Database, terms: Iterable[Term]) -> Matches:
    matches = _match(db, set(terms), find_reactions, "knowledge/present_reactions")
    if all(match.is_present for match in matches.values()):
        return matches
    recorded = selected_concepts(db, "knowledge/unscreened_findings", events=answered_events())
    unscreened = finding_ids(db, recorded)
    return {
        term: replace(match, is_unscreened=not match.is_present and not unscreened.isdisjoint(match.ids))
        for term, match in matches.items()
    }


def _match(
    db: Database,
    terms: set[Term],
    find: Callable[[Database, set[Reference]], Mapping[Reference, list[int]]],
    present_query: str,
) -> Matches:
    if not terms:
        return {}
    found = find(db, {reference for term in terms for reference in term.references})
    reported_as = _reported_as(db.fetch(present_query))

    def match(reference: Reference) -> Match:
        ids = found.get(reference, [])
        present = frozenset().union(*(reported_as.get(concept_id, ()) for concept_id in ids))
        return Match(present or frozenset(ids), bool(present))

    # Data without a vocabulary know a drug by name only, so a standard id must not shadow the name.
    return {
        term: max(map(match, term.references), key=lambda each: (each.is_present, bool(each.ids)))
        for term in terms
    }


def _reported_as(rows: pa.Table) -> dict[int, set[int]]:
    """The ids under which results report each recorded concept. One that they use stands for itself."""
    reported: dict[int, set[int]] = defaultdict(set)
    for row in rows.to_pylist():
        reported[row["concept_id"]].add(row["reported_id"])
    return reported | {own: {own} for own in rows["reported_id"].to_pylist()}


class Tally:
    """Counts one source's pairs, and those that each unmatched term cost."""

    def __init__(self) -> None:
        self.read = 0
        self.matched = 0
        self._pairs: Counter[tuple[str, str]] = Counter()
        self._lost: Counter[tuple[str, str]] = Counter()
        self._reasons: dict[tuple[str, str], str] = {}

    def add(self, **halves: tuple[str, Match]) -> None:
        """Count a pair, given the label and match of each half by its kind."""
        absent = [(kind, label) for kind, (label, match) in halves.items() if not match.is_present]
        self.read += 1
        self.matched += not absent
        self._pairs.update(absent)
        self._lost.update(absent if len(absent) == 1 else ())
        for kind, label in absent:
            match = halves[kind][1]
            # Of terms that share a label, one that was recognised speaks for it.
            if match.ids or (kind, label) not in self._reasons:
                self._reasons[kind, label] = match.why_absent

    def unmatched(self) -> Iterator[dict[str, Any]]:
        for key, pairs in sorted(self._pairs.items()):
            yield {
                "kind": key[0],
                "term": key[1],
                "reason": self._reasons[key],
                "pairs": pairs,
                "pairs_lost": self._lost[key],
            }
