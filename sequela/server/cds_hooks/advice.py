"""Chooses the cards for a patient and for draft orders."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from fhir_adapter.findings.identity import person_id_in
from fhir_adapter.findings.ingredients import IngredientMatcher
from fhir_adapter.findings.orders import read_orders
from fhir_adapter.findings.reading import probable_cases
from omop_adapter.database import Database, Name
from sequela.server.cds_hooks.cards import CardWriter, Row
from sequela.server.cds_hooks.protocol import Card
from sequela.server.live import source_of
from sequela.server.settings import ServerSettings

RECENT = timedelta(days=30)
MOST_RECENT_CARDS = 2
MOST_LEAFLET_CARDS = 2

_is_person_id = re.compile(r"-?[0-9]{1,18}|1[0-9]{18}").fullmatch
_latest_matcher: dict[object, IngredientMatcher] = {}


class Adviser:
    """Answers one request, from one snapshot."""

    def __init__(self, db: Database, settings: ServerSettings, patient_id: str) -> None:
        self._db, self._settings = db, settings
        self._cards = CardWriter(settings.cds_hooks.url)
        # That of a patient who was found by FHIR id.
        self._source_name: str | None = None
        self.person_id = self._find_person(patient_id.removeprefix("Patient/"))

    def on_view(self) -> list[Card]:
        """A warning for each of the latest reactions, and one note of all the others."""
        reactions, since = self._reactions(), date.today() - RECENT
        recent = [each for each in reactions if each["event_date"] >= since][:MOST_RECENT_CARDS]
        earlier = reactions[len(recent) :]
        cards = [self._cards.recent_reaction(each) for each in recent]
        return cards + ([self._cards.earlier_reactions(earlier)] if earlier else [])

    def on_orders(self, entries: Sequence[dict[str, Any]]) -> list[Card]:
        """Every drug that the patient reacted to gets its warning. Only the notes are capped."""
        source = source_of(self._db, self._settings.live) if self._source_name is None else self._source_name
        orders = read_orders(self._db, entries, source)
        signals = self._db.fetch("exchange/signals").to_pylist() if orders else []
        if not signals:
            return []
        names = frozenset((each["drug_concept_id"], each["drug_name"]) for each in signals)
        matcher = _matcher(self._db, signals[0]["run_id"], names)
        matches = [(order, matcher.match(self._db, order.codes)) for order in orders]
        ordered = {drug for _, match in matches for drug in match.ingredients}
        reactions, cards = self._reactions(), []
        for drug, rows in _by_drug(reactions, ordered).items():
            ids = [order.draft_id for order, match in matches if order.draft_id and drug in match.ingredients]
            cards.append(self._cards.ordered_again(rows, ids))
        if reactions and not all(match.is_read for _, match in matches):
            cards.append(self._cards.unchecked(reactions))
        warned = {(each["drug_concept_id"], each["reaction_concept_id"]) for each in reactions}
        unlisted = [
            each
            for each in signals
            if each["unlisted"] and (each["drug_concept_id"], each["reaction_concept_id"]) not in warned
        ]
        notes = list(_by_drug(unlisted, ordered).values())[:MOST_LEAFLET_CARDS]
        return cards + [self._cards.not_on_leaflet(rows) for rows in notes]

    def _find_person(self, patient_id: str) -> int | None:
        """None unless exactly one person fits: a card about someone else would be worse than none."""
        column = self._settings.cds_hooks.patient_id
        if column == "fhir":
            rows = self._fhir_persons(patient_id)
        elif column == "person_id" and not _is_person_id(patient_id):
            rows = []
        else:
            value = int(patient_id) if column == "person_id" else patient_id
            rows = self._db.fetch("exchange/persons_by_column", column=Name(column), value=value).to_pylist()
        return rows[0]["person_id"] if len(rows) == 1 else None

    def _fhir_persons(self, patient_id: str) -> list[Row]:
        rows = self._db.fetch("exchange/persons_by_fhir_id", patient_id=patient_id).to_pylist()
        if (configured := self._settings.live.source_name) is not None:
            return [each for each in rows if each["person_id"] == person_id_in(configured, patient_id)]
        # The patient's source is also where an order's Medication is looked for.
        for each in rows:
            name = each["source_name"] or ""
            self._source_name = name if each["person_id"] == person_id_in(name, patient_id) else ""
        return rows

    def _reactions(self) -> list[Row]:
        if self.person_id is None:
            return []
        cases = probable_cases([self.person_id])
        return self._db.fetch("exchange/reactions", cases=cases, person=self.person_id).to_pylist()


def _matcher(db: Database, run_id: int, names: frozenset[tuple[int, str]]) -> IngredientMatcher:
    """A new one for each run, as the vocabulary may have changed."""
    key = str(db), run_id, names
    if (matcher := _latest_matcher.get(key)) is None:
        scored = db.fetch("exchange/scored_drugs")["drug_name"].to_pylist()
        _latest_matcher.clear()
        matcher = _latest_matcher[key] = IngredientMatcher(dict(names), scored)
    return matcher


def _by_drug(rows: Sequence[Row], drugs: set[int]) -> dict[int, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        if row["drug_concept_id"] in drugs:
            grouped[row["drug_concept_id"]].append(row)
    return grouped
