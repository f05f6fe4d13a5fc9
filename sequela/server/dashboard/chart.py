"""Reads one patient's chart from the CDM as it is now: drugs, reactions, diagnoses, labs and notes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from dst.adr.live.lookups import read_lookups
from omop_adapter import standard_concepts
from omop_adapter.database import Database, subquery
from omop_adapter.errors import InputError
from omop_adapter.events.timeline import recorded_facts, visits_of
from omop_adapter.runs import published_run
from omop_adapter.terms.lab_kinds import lab_names
from omop_adapter.terms.lexicon import known_names
from sequela.report.formats import Row
from sequela.server.dashboard.summaries import kept
from sequela.server.reading import Page

MOST_NOTE_CHARACTERS = 50_000
_DAYS_BEFORE_COURSE, _MOST_DAYS_BEFORE, _DAYS_AFTER = 21, 180, 30
# Why a mention is not counted as the patient's own, present finding.
_DOUBTS = {
    "negated": "denied",
    "other_person": "someone else",
    "allergy": "allergy list",
    "hypothetical": "only possible",
    "historical": "in the past",
    "copied_forward": "copied forward",
}


@dataclass(frozen=True)
class Window:
    """The first and last day to show."""

    first: date
    last: date

    @classmethod
    def of(cls, first: date | None, last: date | None) -> Window:
        if first and last and last < first:
            raise InputError("The timeline's last day comes before its first.")
        return cls(first or date.min, last or date.max)

    @classmethod
    def around(cls, case: Row) -> Window:
        event, start = case["event_date"].toordinal(), case["exposure_start_date"].toordinal()
        first = max(min(start, event) - _DAYS_BEFORE_COURSE, event - _MOST_DAYS_BEFORE, 1)
        last = min(max(start, event) + _DAYS_AFTER, date.max.toordinal())
        return cls(date.fromordinal(first), date.fromordinal(last))


@dataclass(frozen=True)
class PatientChart:
    window: Window
    # Rows of dashboard/patient_facts, each with a `name`, and the product that a drug was `recorded_as`.
    facts: list[Row]
    episodes: list[Row]
    notes: Page

    def of_kind(self, kind: str) -> list[Row]:
        return [fact for fact in self.facts if fact["kind"] == kind]


def read_chart(
    db: Database, person_id: int, window: Window, offset: int, limit: int, near: date | None = None
) -> PatientChart:
    """The chart within a window, with one page of its notes: the newest, or those `near` a day."""
    scope = {"person": person_id, "first_day": window.first, "last_day": window.last}
    notes = subquery("dashboard/patient_notes", markers=standard_concepts.OUR_MARKERS, **scope)
    facts = db.fetch(
        "dashboard/patient_facts",
        notes=notes,
        recorded=recorded_facts(),
        visits=visits_of(subquery("dashboard/one_person", person=person_id)),
        **scope,
    ).to_pylist()
    shown = db.fetch(
        "dashboard/note_page",
        notes=notes,
        near=near or window.last,
        characters=MOST_NOTE_CHARACTERS,
        skipped=offset,
        most=limit,
    ).to_pylist()
    note_ids = [note["note_id"] for note in shown]
    mentions = db.fetch("dashboard/mentions", person=person_id, note_ids=note_ids).to_pylist()
    for note in shown:
        own = [mention for mention in mentions if mention["note_id"] == note["note_id"]]
        note["passages"] = list(passages(note["note_text"], own))
    total = sum(fact["kind"] == "note" for fact in facts)
    episodes = db.fetch("dashboard/patient_episodes", **scope).to_pylist()
    return PatientChart(window, _named(db, facts), episodes, Page(shown, total, offset, limit))


def passages(text: str, mentions: list[Row]) -> Iterator[tuple[str, Row | None]]:
    """All of a note's text in order, each piece with its mention if it is one.

    A mention whose words are no longer at its place, as the note has changed since, is not marked.
    """
    reached = 0
    for mention in mentions:
        start, end = mention["start_offset"], mention["end_offset"]
        if start >= reached and text[start:end] == mention["lexical_variant"]:
            doubt = next((words for flag, words in _DOUBTS.items() if mention[flag]), None)
            yield text[reached:start], None
            yield text[start:end], mention | {"doubt": doubt}
            reached = end
    yield text[reached:], None


def _named(db: Database, facts: list[Row]) -> list[Row]:
    """Facts under the names that the results use, with a drug once for each ingredient.

    A code that is newer than the model is named by the vocabulary, or else as it was recorded.
    """
    learned, ingredients = kept(_learned_terms, db)
    ids = sorted({fact[column] for fact in facts for column in ("concept_id", "unit_concept_id")} - {None, 0})
    concepts = {row["concept_id"]: row for row in db.fetch("dashboard/concept_names", ids=ids).to_pylist()}
    named = []
    for fact in facts:
        concept_id = fact["concept_id"]
        name = learned.get(concept_id) or concepts.get(concept_id, {}).get("name") or fact["source_value"]
        fact["name"] = fact["recorded_as"] = name or f"Unnamed {fact['kind']}"
        fact["unit"] = fact["unit"] or concepts.get(fact["unit_concept_id"], {}).get("code")
        parts = ingredients.get(concept_id) if fact["kind"] == "drug" else None
        named += [fact | {"concept_id": part, "name": learned[part]} for part in parts] if parts else [fact]
    return named


def _learned_terms(db: Database) -> tuple[dict[int, str], dict[int, list[int]]]:
    """The names of the concepts that the published run met, and each drug's ingredients."""
    run_id = published_run(db, "adr")
    lookups = read_lookups(db, run_id) if run_id else {}
    names, ingredients = known_names() | lab_names(), defaultdict(list)
    if lookups:
        names |= {row["concept_id"]: row["name"] for row in lookups["concept"].to_pylist()}
        for row in lookups["drug_ingredient"].to_pylist():
            ingredients[row["drug_concept_id"]].append(row["ingredient_id"])
    return names, ingredients
