"""Signals, cases and alerts."""

# The response types have bases made at run time, from the tables.
# mypy: disable-error-code="misc, valid-type"

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field

from omop_adapter.schema.results import live
from omop_adapter.schema.results.adr import AdrCase, AdrEpisode, AdrEvidence, AdrInteraction, AdrSignal
from omop_adapter.schema.results.baselines import AdrBaseline
from omop_adapter.schema.results.explanations import AdrAssessment, AdrExplanation
from omop_adapter.schema.results.knowledge import ExpertOpinion
from sequela.server import reading
from sequela.server.access import audit
from sequela.server.api.shapes import Id, IdInPath, Page, Paging, Reader, columns_of
from sequela.server.hospital import hospital_of

router = APIRouter(prefix="/api")

_CaseColumns = columns_of(AdrCase)
_Standing = columns_of(AdrSignal, "is_signal", "listed")
_Episode = columns_of(
    AdrEpisode, "precision", "probability_disease", "probability_other", "disease_concept_id", "disease_name"
)
_Explanation = columns_of(AdrExplanation, "explanation", "naranjo_score", "naranjo_band")
_Answers = columns_of(
    AdrAssessment,
    *("earlier_reports", "onset_after_drug", "better_on_withdrawal", "back_on_rechallenge"),
    *("other_causes", "similar_before", "objective_evidence", "naranjo_unknown"),
)


class Signal(columns_of(AdrSignal)):
    """Whether an ingredient causes a reaction at all."""


class Evidence(columns_of(AdrEvidence, "source", "group", "m_causes", "m_not", "m_unknown")):
    """What one source says of a pair."""


class Baseline(columns_of(AdrBaseline, "method", "cases", "estimate", "estimate_lower", "estimate_upper")):
    """A standard method's estimate, not calibrated."""


class Interaction(columns_of(AdrInteraction)):
    """Two ingredients whose harm together is more than each one's alone explains."""


class Opinion(
    columns_of(ExpertOpinion, "opinion_id", "author", "opinion_date", "support", "reliability", "comment")
):
    """An expert's opinion. Each author's latest counts."""


class SignalDetail(Signal):
    """A pair, and what its belief rests on."""

    evidence: list[Evidence]
    baselines: list[Baseline]
    interactions: list[Interaction]
    opinions: list[Opinion]


class Case(_Standing, _CaseColumns):
    """Whether an ingredient caused one patient's episode of a reaction."""

    reviewed: bool = Field(description="Whether an expert has given an opinion on it.")


class Rival(columns_of(AdrCase, "drug_concept_id", "drug_name", "belief", "probability", "plausibility")):
    """Another drug that may have caused the same episode."""


class CaseDetail(_Answers, _Explanation, _Episode, _Standing, _CaseColumns):
    """A case, its rival causes and the reasons for its score."""

    rivals: list[Rival]
    opinions: list[Opinion]


class Alert(columns_of(live.Alert)):
    """A signal strong enough to hold however often the records are looked at."""


class PairQuery(Paging):
    drug: Id | None = Field(None, description="Only this ingredient's concept id.")
    reaction: Id | None = Field(None, description="Only this reaction's concept id.")
    disease: Id | None = Field(None, description="Only cases in patients who had this disease by then.")
    unlisted: bool = Field(False, description="Only pairs that are not on the leaflet.")
    every_pair: bool = Field(False, description="Pairs that are not signals too.")


class SignalQuery(PairQuery):
    order: reading.SignalOrder = Field(
        "probability", description="Signals first, then highest first. Confounded rate ratios come last."
    )


class CaseQuery(PairQuery):
    person: Id | None = Field(None, description="Only this person_id.")
    least_probability: float = Field(0, ge=0, le=1, description="Only cases at least this probable.")
    unreviewed: bool = Field(False, description="Only cases with no expert's opinion.")
    order: reading.CaseOrder = "probability"


@router.get("/signals", response_model=Page[Signal], tags=["Signals"])
def list_signals(request: Request, caller: Reader, asked: Annotated[SignalQuery, Query()]) -> Any:
    """Drug-reaction pairs, signals first. Needs `read`."""
    with hospital_of(request).reading() as db:
        return reading.signals(db, reading.SignalFilter(**asked.filters()), asked.offset, asked.limit)


@router.get("/signals/{drug}/{reaction}", response_model=SignalDetail, tags=["Signals"])
def get_signal(request: Request, caller: Reader, drug: IdInPath, reaction: IdInPath) -> Any:
    """One pair by its concept ids, with each source's evidence. Needs `read`."""
    with hospital_of(request).reading() as db:
        found = reading.pair(db, drug, reaction)
    if found is None:
        raise HTTPException(404, "No such pair has been scored.")
    return found


@router.get("/alerts", response_model=Page[Alert], tags=["Signals"])
def list_alerts(request: Request, caller: Reader, asked: Annotated[Paging, Query()]) -> Any:
    """The alerts that stand, the newest first, and then those withdrawn. Needs `read`."""
    with hospital_of(request).reading() as db:
        return reading.alerts(db, asked.offset, asked.limit)


@router.get("/cases", response_model=Page[Case], tags=["Cases"])
def list_cases(request: Request, caller: Reader, asked: Annotated[CaseQuery, Query()]) -> Any:
    """Cases of signals, or of every pair. Needs `read`. Each patient shown is audited."""
    with hospital_of(request).reading() as db:
        page = reading.cases(db, reading.CaseFilter(**asked.filters()), asked.offset, asked.limit)
    # An empty list tells something of the patient that was asked for.
    shown = [row["person_id"] for row in page.rows] if asked.person is None else [asked.person]
    audit(request, caller, shown, "API: list of cases")
    return page


@router.get("/cases/{episode_id}/{drug}", response_model=CaseDetail, tags=["Cases"])
def get_case(request: Request, caller: Reader, episode_id: IdInPath, drug: IdInPath) -> Any:
    """One case, by its episode and its ingredient's concept id. Needs `read`, and is audited."""
    with hospital_of(request).reading() as db:
        found = reading.case(db, episode_id, drug)
    if found is None:
        raise HTTPException(404, "No such case has been scored.")
    audit(request, caller, [found["person_id"]], "API: case")
    return found
