"""The queues of cases and signals that no expert has judged, and the recording of an opinion."""

from __future__ import annotations

import secrets
from dataclasses import asdict
from threading import Lock
from typing import Annotated, Any

from cachetools import LRUCache
from fastapi import Depends, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from sequela.report.formats import Row
from sequela.server import reading
from sequela.server.access import Caller, audit, need
from sequela.server.dashboard import summaries
from sequela.server.dashboard.forms import Id, OpinionFields, QueueFields, SignalFields
from sequela.server.dashboard.pages import Reader, page_router, render
from sequela.server.dashboard.people import introduce
from sequela.server.dashboard.summaries import kept
from sequela.server.hospital import hospital_of
from sequela.server.live import record_opinion

router = page_router()

Reviewer = Annotated[Caller, Depends(need("review"))]
Opinion = Annotated[OpinionFields, Form()]

# By page and receipt. The page that follows a form can then be reloaded without sending the form again.
_effects: LRUCache[tuple[str, str], Row] = LRUCache(1000)
_effects_lock = Lock()


@router.get("/review")
def case_queue(request: Request, caller: Reader, fields: Annotated[QueueFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        page = reading.cases(db, fields.chosen(unreviewed=True), *fields.stretch())
        content = {
            "choices": kept(summaries.choices, db),
            "fields": fields,
            "page": page,
            "people": introduce(request, caller, db, page.rows, "the review queue"),
        }
    return render(request, "case_queue.html", content)


@router.get("/review/signals")
def signal_queue(request: Request, fields: Annotated[SignalFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        content = {
            **kept(summaries.reactions, db),
            "choices": kept(summaries.choices, db),
            "fields": fields,
            "page": reading.signals(db, fields.chosen(unreviewed=True), *fields.stretch()),
        }
    return render(request, "signal_queue.html", content)


@router.get("/review/next")
def next_case(request: Request, fields: Annotated[QueueFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        waiting = reading.cases(db, fields.chosen(unreviewed=True), limit=1).rows
    page = "/cases/{episode_id}/{drug_concept_id}".format_map(waiting[0]) if waiting else "/review"
    return RedirectResponse(f"{page}?{request.url.query}".removesuffix("?"), 303)


@router.post("/cases/{episode_id}/{drug}")
def judge_case(request: Request, caller: Reviewer, episode_id: Id, drug: Id, opinion: Opinion) -> Response:
    with hospital_of(request).reading() as db:
        found = reading.case(db, episode_id, drug)
    audit(request, caller, [found["person_id"]] if found else [], "an opinion on a case")
    return _record(request, caller, opinion, drug=drug, episode_id=episode_id)


@router.post("/signals/{drug}/{reaction}")
def judge_pair(request: Request, caller: Reviewer, drug: Id, reaction: Id, opinion: Opinion) -> Response:
    return _record(request, caller, opinion, drug=drug, reaction=reaction)


def effect_of(request: Request, receipt: str) -> Row | None:
    """What the opinion that led to this page changed."""
    with _effects_lock:
        return _effects.get((request.url.path, receipt))


def _record(request: Request, caller: Caller, opinion: OpinionFields, **subject: Any) -> Response:
    effect = record_opinion(hospital_of(request), author=caller.name, **subject, **opinion.model_dump())
    receipt = secrets.token_hex(8)
    with _effects_lock:
        _effects[request.url.path, receipt] = asdict(effect)
    page = request.url.include_query_params(recorded=receipt)
    return RedirectResponse(f"{page.path}?{page.query}", 303)
