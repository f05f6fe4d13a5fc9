"""Reads a user's own terms from a table or an OBO ontology."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.files.tabular import Column, one_source, read_rows
from omop_adapter.notes.names import searchable
from omop_adapter.notes.obo import OboTerm, read_obo
from omop_adapter.terms.lexicon import ENTRY_COLUMNS, Entry, entry_from

_COLUMNS = [*ENTRY_COLUMNS, Column("domain", aliases=("domain_id",)), Column("synonym")]
_DOMAINS = dict.fromkeys(("condition", "finding", "symptom", "reaction", "observation"), "Condition") | {
    "drug": "Drug",
    "ingredient": "Drug",
}
_OBO_CODE_SYSTEMS = {"SNOMEDCT_US": "SNOMED", "SNOMEDCT": "SNOMED", "SCTID": "SNOMED", "UMLS": "UMLS"}
# HPO's other branches hold modifiers such as "Left" and "Triggered by cold".
_HPO_PHENOTYPES = "HP:0000118"


def read_terms(path: StrPath) -> list[Entry]:
    """The entries of a file: an ontology if it is named *.obo, compressed or not, and otherwise a table."""
    if one_source(path).filename.lower().endswith(".obo"):
        return list(_ontology_entries(read_obo(path)))
    entries = list(_table_entries(path))
    if not entries:
        raise InputError(f"{path}: there are no terms under the header")
    return entries


def _table_entries(path: StrPath) -> Iterator[Entry]:
    for place, row in read_rows(path, _COLUMNS):
        domain = _DOMAINS.get((row["domain"] or "condition").lower())
        if domain is None:
            raise InputError(f"{place}: domain must be Condition or Drug")
        if (row["name"] or "").lower() == "total":
            raise InputError(f"{place}: is a row of totals, not a term")
        if not row["name"]:
            raise InputError(f"{place}: needs the words to look for, in a column named term or name")
        row["synonyms"] = "|".join(filter(None, (row["synonyms"], row["synonym"])))
        yield entry_from(row, domain, place)


def _ontology_entries(terms: list[OboTerm]) -> Iterator[Entry]:
    """An ontology was not written for searching text, so its names are filtered as a vocabulary's are."""
    phenotypes = _descendants(terms, _HPO_PHENOTYPES)
    terms = [term for term in terms if not phenotypes or term.id in phenotypes or term.id[:3] != "HP:"]
    owners = Counter(
        name for term in terms for name in {each.lower() for each in (term.name, *term.synonyms)}
    )
    for term in terms:
        if searchable(term.name) is None:
            continue
        synonyms = (searchable(synonym) for synonym in term.synonyms if owners[synonym.lower()] == 1)
        references = (xref.partition(":") for xref in term.xrefs)
        codes = [
            (_OBO_CODE_SYSTEMS[system], code) for system, _, code in references if system in _OBO_CODE_SYSTEMS
        ]
        yield Entry(term.name, "Condition", synonyms=tuple(filter(None, synonyms)), codes=tuple(codes))


def _descendants(terms: list[OboTerm], root: str) -> set[str]:
    children = defaultdict(list)
    for term in terms:
        for parent in term.parents:
            children[parent].append(term.id)
    found: set[str] = set()
    frontier = {root}
    while frontier := {child for parent in frontier for child in children[parent]} - found:
        found |= frontier
    return found
