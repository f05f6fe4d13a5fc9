"""Experts' opinions, and their effect on a belief."""

# The response types have bases made at run time, from the tables.
# mypy: disable-error-code="misc, valid-type"

from typing import Annotated, Any, Self

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field, model_validator

from omop_adapter.schema.results.knowledge import ExpertOpinion
from sequela.server import reading
from sequela.server.access import audit
from sequela.server.api.shapes import TEXT, Given, Id, Page, Paging, Reader, Reviewer, columns_of
from sequela.server.hospital import hospital_of
from sequela.server.live import Interval, record_opinion

router = APIRouter(prefix="/api", tags=["Opinions"])


class RecordedOpinion(columns_of(ExpertOpinion)):
    """An opinion on a pair or a case. All are kept, and each author's latest counts."""


class NewOpinion(Given):
    """An opinion on a pair or on a case. Its author is the token's name."""

    drug: Id = Field(description="The ingredient's concept id.")
    reaction: Id | None = Field(None, description="The reaction's concept id, for an opinion on a pair.")
    episode_id: Id | None = Field(None, description="The episode, as number or text, for one on a case.")
    support: float = Field(ge=0, le=1, description="Your probability that the drug is the cause.")
    reliability: float | None = Field(None, ge=0, le=1, description="How far to trust it; 0.7 unless told.")
    comment: str | None = Field(None, max_length=10_000, pattern=TEXT, description="Your reasons.")

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.reaction is None) == (self.episode_id is None):
            raise ValueError("give either reaction or episode_id")
        return self


class OpinionEffect(BaseModel):
    """What an opinion did to its pair or case."""

    opinion_id: int
    before: Interval
    after: Interval | None = Field(description="Null while a command is writing. It then counts afterwards.")


@router.get("/opinions", response_model=Page[RecordedOpinion])
def list_opinions(request: Request, caller: Reader, asked: Annotated[Paging, Query()]) -> Any:
    """Every opinion, the newest first. Needs `read`. Those on cases are audited."""
    with hospital_of(request).reading() as db:
        rows = db.fetch("server/opinions", skipped=asked.offset, most=asked.limit).to_pylist()
        total = db.count("results.expert_opinion")
    patients = [row["person_id"] for row in rows if row["person_id"] is not None]
    audit(request, caller, patients, "API: list of opinions")
    return reading.Page(rows, total, asked.offset, asked.limit)


@router.post("/opinions", response_model=OpinionEffect, status_code=201)
def add_opinion(request: Request, caller: Reviewer, opinion: NewOpinion) -> Any:
    """Record an opinion, and see its effect at once. Needs `review`."""
    hospital = hospital_of(request)
    if opinion.episode_id is not None:
        with hospital.reading() as db:
            case = reading.case(db, opinion.episode_id, opinion.drug)
        if case is None:
            raise HTTPException(422, "No such case has been scored.")
        audit(request, caller, [case["person_id"]], "API: opinion on a case")
    return record_opinion(hospital, author=caller.name, **opinion.model_dump())
