"""Records an expert's opinion, and shows its effect without waiting for a refit."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dst.adr.knowledge.opinions import add_opinion
from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError, InputError

if TYPE_CHECKING:
    from sequela.server.hospital import Hospital

# Opinions are numbered in the order in which they are committed.
_numbering = threading.Lock()


@dataclass(frozen=True)
class Interval:
    belief: float
    probability: float
    plausibility: float


@dataclass(frozen=True)
class OpinionEffect:
    opinion_id: int
    before: Interval
    after: Interval | None
    """None if the results cannot be written just now. The opinion is stored, and counts when they can."""


def record_opinion(
    hospital: Hospital,
    *,
    drug: int,
    reaction: int | None = None,
    episode_id: int | None = None,
    **opinion: Any,
) -> OpinionEffect:
    """As `add_opinion`, for a published pair (`reaction`) or case (`episode_id`)."""
    with _numbering, hospital.appending() as db:
        subject = _find(db, drug, reaction, episode_id)
        if subject is None:
            raise InputError("The opinion was not stored: the results have no such pair or case.")
        reaction = subject["reaction_concept_id"]
        opinion_id = add_opinion(db, drug=drug, reaction=reaction, episode_id=episode_id, **opinion)
    try:
        hospital.worker.follow()
        with hospital.reading() as db:
            revised = _find(db, drug, reaction, episode_id)
    except DatabaseError:
        revised = None
    return OpinionEffect(opinion_id, _interval(subject), _interval(revised) if revised else None)


def _find(db: Database, drug: int, reaction: int | None, episode_id: int | None) -> dict[str, Any] | None:
    if episode_id is None:
        rows = db.fetch("live/judged_pair", drug=drug, reaction=reaction)
    else:
        rows = db.fetch("live/judged_case", drug=drug, episode_id=episode_id)
    return next(iter(rows.to_pylist()), None)


def _interval(row: dict[str, Any]) -> Interval:
    return Interval(row["belief"], row["probability"], row["plausibility"])
