"""Decides which recorded concepts are which reaction."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa

from dst.adr.candidates.settings import CandidateSettings
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.standard_concepts import ADVERSE_REACTION_TO_DRUG
from omop_adapter.terms.concepts import Concept, event_concepts, selected_concepts, upload_rows
from omop_adapter.terms.findings import FindingIndex, nearest_ancestors
from omop_adapter.terms.lexicon import Entry, builtin_findings, read_entries
from omop_adapter.terms.lookup import Reference, find_reactions
from omop_adapter.terms.matching import concept_ids_for

# Listed, since "History of" and "Family history" also have findings as their values.
_COMPLAINT_NAMES = (
    "adverse event",
    "adverse reaction to drug",
    "chief complaint",
    "chief complaint - reported",
    "complaint",
    "side effect",
    "symptom",
)


def choose_reactions(db: Database, settings: CandidateSettings) -> dict[Entry, int | None]:
    """Fill `work.reaction` and `work.reaction_gap`. Returns each finding's id if it is a reaction."""
    concepts = event_concepts(db, ["condition", "observation", "mention"]) + _complaints(db)
    recorded = {concept.concept_id: concept for concept in concepts}
    findings = _findings(settings, recorded)
    index = FindingIndex(findings)
    ids = dict(zip(findings, concept_ids_for(db, findings), strict=True))
    matches = index.match_all(db, concepts)
    listed = {id_ for entry, id_ in ids.items() if entry.is_reaction}
    extras = _extra_ids(db, settings.extra_reactions, listed)
    # A standard id that is named outright may be one that this CDM has under an id of its own.
    aliases = {id_: ids[same] for id_ in extras - recorded.keys() if (same := index.same_as(Concept(id_)))}
    extras = {aliases.get(id_, id_) for id_ in extras}
    chosen = {
        entry: id_
        for entry, id_ in ids.items()
        if entry.is_reaction or id_ in extras or settings.screen_everything
    }
    reactions = {id_: {chosen[entry] for entry in found if entry in chosen} for id_, found in matches.items()}
    unmatched = [concept for concept in concepts if concept.concept_id not in matches]
    reactions |= {id_: {above} for id_, above in nearest_ancestors(db, unmatched, extras).items()}
    if settings.screen_everything:
        conditions = {concept.concept_id for concept in event_concepts(db, ["condition", "mention"])}
        reactions |= {id_: {id_} for id_ in conditions if not reactions.get(id_)}
    reactions |= {alias: {id_} for alias, id_ in aliases.items()}
    reactions |= {id_: {id_} for id_ in extras.union(chosen.values())}

    pairs = sorted((id_, reaction) for id_, found in reactions.items() for reaction in found)
    upload_rows(db, "work.reaction", {"concept_id": pa.int64(), "reaction_concept_id": pa.int64()}, pairs)
    gaps = dict.fromkeys({reaction for _, reaction in pairs}, settings.episode_gap_days)
    gaps |= {id_: entry.gap_days for entry, id_ in chosen.items() if entry.gap_days is not None}
    columns = {"reaction_concept_id": pa.int64(), "gap_days": pa.int32()}
    upload_rows(db, "work.reaction_gap", columns, gaps.items())
    return {entry: chosen.get(entry) for entry in findings}


def has_own_gaps(settings: CandidateSettings) -> bool:
    """Whether the user's list of reactions says how long an episode lasts."""
    listed = read_entries(settings.reactions, "Condition") if settings.reactions else []
    return any(entry.gap_days is not None for entry in listed)


def _extra_ids(db: Database, references: Collection[Reference], listed: set[int]) -> set[int]:
    """The ids given, and those that the names and codes mean, bar the reactions `listed` already."""
    given = {reference for reference in references if isinstance(reference, int)}
    worded = set(references) - given
    found = find_reactions(db, worded) if worded else {}
    return given | (set().union(*found.values()) - listed)


def _complaints(db: Database) -> list[Concept]:
    """Fill `work.complaint_concept`, and return the values that such observations have."""
    db.materialize(
        "work.complaint_concept",
        "candidates/complaint_concept_ids",
        adverse_reaction=ADVERSE_REACTION_TO_DRUG,
        names=_COMPLAINT_NAMES,
    )
    return selected_concepts(db, "candidates/complaint_values")


def _findings(settings: CandidateSettings, recorded: dict[int, Concept]) -> list[Entry]:
    """The shipped findings or, given a user's list, those with only the listed ones as reactions."""
    if settings.reactions is None:
        return list(builtin_findings())
    listed = read_entries(settings.reactions, "Condition")
    if not any(entry.is_reaction for entry in listed):
        raise InputError(f"{settings.reactions}: lists no reaction")
    shipped = FindingIndex(builtin_findings())
    findings = {entry: replace(entry, is_reaction=False) for entry in builtin_findings()}
    own = []
    for entry in listed:
        meanings = [Concept(0, entry.name), *(recorded.get(id_, Concept(id_)) for id_ in entry.concept_ids)]
        same = next(filter(None, map(shipped.same_as, meanings)), None)
        if same is None:
            own.append(entry)
        else:
            findings[same] = _extended(findings[same], entry)
    return [*findings.values(), *own]


def _extended(shipped: Entry, listed: Entry) -> Entry:
    """A listed finding keeps all that the lexicon knows of it."""
    return replace(
        shipped,
        synonyms=listed.synonyms + shipped.synonyms,
        concept_ids=listed.concept_ids + shipped.concept_ids,
        narrower=listed.narrower + shipped.narrower,
        codes=listed.codes + shipped.codes,
        icd_prefixes=listed.icd_prefixes + shipped.icd_prefixes,
        ancestor_ids=listed.ancestor_ids + shipped.ancestor_ids,
        is_reaction=listed.is_reaction,
        gap_days=shipped.gap_days if listed.gap_days is None else listed.gap_days,
    )
