"""Tells which lexicon findings a recorded concept is, or is a kind of."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from omop_adapter.database import Database
from omop_adapter.terms import icd
from omop_adapter.terms.concepts import Code, Concept, upload_ids
from omop_adapter.terms.lexicon import Entry
from omop_adapter.terms.names import name_key, stems

# Words that narrow a finding without making it something else.
_QUALIFIERS = frozenset(stems("acute mild moderate severe drug drugs medication induced due to symptom"))
_CONJUNCTION = re.compile(r"\s+(?:and|with|and/or|&)\s+", re.IGNORECASE)
# Kinds of a reaction that are long-standing, past, or plainly caused by something else.
_NOT_A_NEW_REACTION = re.compile(
    r"\b(?:chronic(?! or )|congenital|hereditary|familial|history|old|healed|sequela|traumatic|pregnancy"
    r"|newborn|neonatal|postoperative|postprocedural)\b",
    re.IGNORECASE,
)
# Without its dot, ICD-9's E878.8 (a surgical complication) starts like ICD-10's E87.8 (electrolytes).
_ICD9_EXTERNAL_CAUSE = re.compile(r"E[89]\d{3}")


class FindingIndex:
    """Findings by name, concept id, code and ICD prefix."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_key = {name_key(name): entry for entry in entries for name in entry.names}
        self._by_id = {concept_id: entry for entry in entries for concept_id in entry.concept_ids}
        self._by_code: dict[Code, Entry] = {code: entry for entry in entries for code in entry.codes}
        self._by_ancestor = {concept_id: entry for entry in entries for concept_id in entry.ancestor_ids}
        self._by_prefix: dict[Code, set[Entry]] = defaultdict(set)
        self._by_key.pop("", None)
        for entry in entries:
            for system, prefix in entry.icd_prefixes:
                self._by_prefix[system, prefix.replace(".", "").upper()].add(entry)

    def same_as(self, concept: Concept) -> Entry | None:
        """The entry that means the same. The name is trusted first, since a site's ids may be its own."""
        by_id = self._by_id.get(concept.concept_id)
        return (
            self._by_key.get(name_key(concept.name or ""))
            or (by_id if by_id and not concept.collides_with(by_id) else None)
            or self._by_code.get(concept.own_code)
        )

    def match(self, concept: Concept) -> set[Entry]:
        """The entries that a concept is or is a kind of. "Nausea and vomiting" is two."""
        if icd.is_injury(*concept.own_code):
            return set()
        if same := self.same_as(concept):
            return {same}
        if _NOT_A_NEW_REACTION.search(concept.name or ""):
            return set()
        return self._by_source_codes(concept) or self._by_name_parts(concept.name or "")

    def match_all(self, db: Database, concepts: Sequence[Concept]) -> dict[int, set[Entry]]:
        """`match` for each concept that has one, and otherwise its nearest ancestor among the entries."""
        matches = {concept.concept_id: found for concept in concepts if (found := self.match(concept))}
        rest = [concept for concept in concepts if concept.concept_id not in matches]
        nearest = nearest_ancestors(db, rest, self._by_ancestor)
        return matches | {concept_id: {self._by_ancestor[above]} for concept_id, above in nearest.items()}

    def _by_name_parts(self, name: str) -> set[Entry]:
        parts = [self._by_key.get(name_key(part, _QUALIFIERS)) for part in _CONJUNCTION.split(name)]
        return set(filter(None, parts)) if all(parts) else set()

    def _by_source_codes(self, concept: Concept) -> set[Entry]:
        """What all of a concept's codes agree on. One code can map to both a disease and its complication."""
        if concept.concept_code and (own := self._by_one_code(concept.own_code, concept)) is not None:
            return own
        found = [self._by_one_code(code, concept) for code in concept.source_codes]
        understood = [entries for entries in found if entries is not None]
        return set.intersection(*understood) if understood else set()

    def _by_one_code(self, source: Code, concept: Concept) -> set[Entry] | None:
        """None if the code is of no system that the lexicon has."""
        vocabulary_id, code = source[0], source[1].strip().upper()
        # A bare value such as R11 may be a site's own code, so it counts only for want of a name.
        is_trusted = concept.name is None or "." in code
        if entry := self._by_code.get(("SNOMED" if is_trusted else vocabulary_id, code)):
            return {entry}
        if system := icd.stated_system(vocabulary_id):
            return self._by_longest_prefix(system, code)
        systems = icd.possible_systems(code) if is_trusted else []
        if _ICD9_EXTERNAL_CAUSE.fullmatch(code) and ("ICD10", code) not in self._by_prefix:
            systems = systems[1:]
        return set().union(*(self._by_longest_prefix(each, code) for each in systems)) if systems else None

    def _by_longest_prefix(self, system: str, code: str) -> set[Entry]:
        code = code.replace(".", "")
        prefixes = ((system, code[:length]) for length in range(len(code), 0, -1))
        return next((self._by_prefix[prefix] for prefix in prefixes if prefix in self._by_prefix), set())


def nearest_ancestors(db: Database, concepts: Iterable[Concept], among: Iterable[int]) -> dict[int, int]:
    """For each concept that is a new kind of one of `among` in CONCEPT_ANCESTOR, the closest of them."""
    wanted = (concept for concept in concepts if not _NOT_A_NEW_REACTION.search(concept.name or ""))
    upload_ids(db, "work.asked_concept", (concept.concept_id for concept in wanted))
    upload_ids(db, "work.term_id", among)
    return {row["concept_id"]: row["ancestor_id"] for row in db.fetch("terms/nearest_ancestor").to_pylist()}
