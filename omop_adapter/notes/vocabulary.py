"""Gathers the names to look for in one CDM's notes, under the ids that its coded records have."""

from collections.abc import Iterable, Iterator, Sequence

from omop_adapter.database import Database
from omop_adapter.notes.glossary import Concept, Glossary
from omop_adapter.notes.names import searchable, without_tag
from omop_adapter.terms.lexicon import Entry, builtin_auxiliaries, builtin_drugs, builtin_findings
from omop_adapter.terms.matching import concept_ids_for

# The concept "English language", and no language given.
ENGLISH = [4180186, 0]

# The values of `standing` in notes/names.sql.
_RECORDED = 1


def build_glossary(db: Database, own_terms: Sequence[Entry]) -> Glossary:
    """Every source of names, the one that should win a shared name first."""
    glossary = Glossary()
    pinned = [
        (each, Concept(each.concept_ids[0], each.name, each.domain)) for each in own_terms if each.concept_ids
    ]
    glossary.add_names(pinned)
    glossary.add_synonyms(pinned)

    lexicon = _with_concepts(db, builtin_findings() + builtin_drugs())
    known_findings = {name.lower() for entry in builtin_findings() for name in entry.names}
    # "Nausea and vomiting" as one name would hide both of its parts.
    vocabulary = [row for row in _vocabulary_names(db) if not _joins(row[0], known_findings)]
    glossary.add_names(lexicon)
    # If the records code "Epigastric pain" apart from "Abdominal pain", so do the mentions.
    for name, concept, is_recorded in vocabulary:
        if is_recorded:
            glossary.add(name, (concept,))
    glossary.add_synonyms(lexicon)
    for name, concept, _ in vocabulary:
        glossary.add(name, (concept,))

    unpinned = [entry for entry in own_terms if not entry.concept_ids]
    known = [(entry, meaning[0]) for entry in unpinned if (meaning := glossary.meaning_of(entry.name))]
    new = _with_concepts(db, [entry for entry in unpinned if not glossary.meaning_of(entry.name)])
    glossary.add_names(new)
    glossary.add_synonyms(known + new)
    return glossary


def _joins(name: str, parts: set[str]) -> bool:
    return " and " in name and parts.issuperset(name.lower().split(" and "))


def _with_concepts(db: Database, entries: Sequence[Entry]) -> list[tuple[Entry, Concept]]:
    ids = concept_ids_for(db, entries)
    return [(entry, Concept(id_, entry.name, entry.domain)) for entry, id_ in zip(entries, ids, strict=True)]


def _vocabulary_names(db: Database) -> Iterator[tuple[str, Concept, bool]]:
    """Each usable name with its concept, best first, and whether it is a recorded concept's own name."""
    auxiliaries = {name.lower() for entry in builtin_auxiliaries() for name in entry.names}
    # In steps, because PostgreSQL plans one query badly over a vocabulary that has no statistics yet.
    db.materialize("work.coded_finding", "notes/coded_findings")
    db.materialize("work.searched_concept", "notes/searched_concepts")
    rows = db.fetch("notes/names", english=ENGLISH).sort_by(
        [("standing", "ascending"), ("concept_id", "ascending"), ("name", "ascending")]
    )
    columns: Iterable[list] = (column.to_pylist() for column in rows.columns)
    for concept_id, concept_name, domain, written, standing in zip(*columns, strict=True):
        name = searchable(written)
        if name is not None and name.lower() not in auxiliaries:
            yield name, Concept(concept_id, without_tag(concept_name), domain), standing == _RECORDED
