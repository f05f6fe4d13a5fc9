"""The overview, the list of signals, the alerts, and each pair's page."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Request, Response
from starlette.exceptions import HTTPException

from omop_adapter.runs import published_run
from sequela.report import queries
from sequela.server import reading
from sequela.server.dashboard import summaries
from sequela.server.dashboard.forms import Id, Paged, SignalFields
from sequela.server.dashboard.pages import Reader, page_router, render
from sequela.server.dashboard.people import introduce
from sequela.server.dashboard.review import effect_of
from sequela.server.dashboard.summaries import kept
from sequela.server.hospital import hospital_of

router = page_router()

_LEADING_SIGNALS, _LEADING_ALERTS, _LEADING_CASES = 8, 5, 10
_LONGEST_ONSET_DAYS = 3650


@router.get("/")
def overview(request: Request) -> Response:
    with hospital_of(request).reading() as db:
        content = {
            **summaries.provenance(db),
            **kept(summaries.reactions, db),
            "signals": reading.signals(db, limit=_LEADING_SIGNALS),
            "alerts": reading.alerts(db, limit=_LEADING_ALERTS),
        }
    return render(request, "overview.html", content)


@router.get("/signals")
def signals(request: Request, fields: Annotated[SignalFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        content = {
            **kept(summaries.reactions, db),
            "choices": kept(summaries.choices, db),
            "fields": fields,
            "page": reading.signals(db, fields.chosen(), *fields.stretch()),
        }
    return render(request, "signals.html", content)


@router.get("/alerts")
def alerts(request: Request, fields: Annotated[Paged, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        content = {**kept(summaries.reactions, db), "page": reading.alerts(db, *fields.stretch())}
    return render(request, "alerts.html", content)


@router.get("/signals/{drug}/{reaction}")
def pair(request: Request, caller: Reader, drug: Id, reaction: Id, recorded: str = "") -> Response:
    with hospital_of(request).reading() as db:
        found = reading.pair(db, drug, reaction)
        if found is None:
            raise HTTPException(404, "The current results hold no such drug and reaction.")
        chosen = reading.CaseFilter(drug=drug, reaction=reaction, every_pair=True)
        cases = reading.cases(db, chosen, limit=_LEADING_CASES)
        days = db.fetch("dashboard/onset_days", drug=drug, reaction=reaction, longest=_LONGEST_ONSET_DAYS)
        content = {
            **kept(summaries.reactions, db),
            "pair": found,
            "cases": cases,
            "people": introduce(request, caller, db, cases.rows, "a pair's leading cases"),
            "onset_days": days.to_pylist(),
            "shap": queries.mean_shap(db, reaction, published_run(db, "adr", queries.PAPER)),
            "effect": effect_of(request, recorded),
        }
    return render(request, "pair.html", content)
