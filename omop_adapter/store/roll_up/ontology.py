"""Groups findings by the terms of an OBO ontology, such as HPO or Mondo."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.notes.obo import OboTerm, read_obo
from omop_adapter.store.roll_up.hierarchy import Membership, register_groups

# Prefixes of cross-references that are spelt differently from OMOP's vocabulary ids.
_VOCABULARIES = {"SCTID": "SNOMED", "MSH": "MESH", "ICD9": "ICD9CM"}


def ontology_groups(db: Database, path: str | Path, chosen: Sequence[str]) -> set[Membership]:
    """Each finding under its term and that term's ancestors, or under only the chosen ones among them."""
    terms = {term.id: term for term in read_obo(path)}
    if unknown := [term_id for term_id in chosen if term_id not in terms]:
        raise InputError(f"{path} has no current term {unknown[0]}.")
    matches = _match(db, terms.values())
    if not matches:
        raise InputError(f"{path}: no recorded finding matches a term, by code or by exact name.")
    wanted = set(chosen or terms)
    lineages = {finding: _with_ancestors(term_ids, terms) & wanted for finding, term_ids in matches.items()}
    names = {term_id: terms[term_id].name for lineage in lineages.values() for term_id in lineage}
    ids = register_groups(db, "OBO", "Condition", names)
    return {
        Membership(*finding, ids[term_id]) for finding, lineage in lineages.items() for term_id in lineage
    }


def _match(db: Database, terms: Iterable[OboTerm]) -> dict[tuple[str, int], set[str]]:
    """Term ids by (domain, concept): by the concept's code or, failing that, by a name of just one term."""
    by_code, by_name = defaultdict(set), defaultdict(set)
    for term in terms:
        by_code["", term.id].add(term.id)
        for reference in term.xrefs:
            prefix, _, code = reference.partition(":")
            by_code[_vocabulary(prefix), code].add(term.id)
        for name in (term.name, *term.synonyms):
            by_name[name.casefold()].add(term.id)
    matches = {}
    for row in db.fetch("store/recorded_findings").to_pylist():
        code = row["concept_code"]
        coded = by_code["", code] | by_code[_vocabulary(row["vocabulary_id"] or ""), code]
        named = by_name[row["name"].casefold().removesuffix(" (disorder)").removesuffix(" (finding)")]
        if coded or len(named) == 1:
            matches[row["domain"], row["concept_id"]] = coded or named
    return matches


def _vocabulary(prefix: str) -> str:
    plain = re.sub(r"^SNOMED.*", "SNOMED", prefix.upper().replace("-", ""))
    return _VOCABULARIES.get(plain, plain)


def _with_ancestors(term_ids: set[str], terms: Mapping[str, OboTerm]) -> set[str]:
    found: set[str] = set()
    while term_ids:
        found |= term_ids
        term_ids = {
            parent for term_id in term_ids for parent in terms[term_id].parents if parent in terms
        } - found
    return found
