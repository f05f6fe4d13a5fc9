"""The pages on the hospital as a whole: network, models, strata, disparities and data quality."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Request, Response
from starlette.exceptions import HTTPException

from omop_adapter.runs import published_run
from sequela.report import queries
from sequela.server.dashboard import summaries
from sequela.server.dashboard.disparities import MEASURES, disparities
from sequela.server.dashboard.forms import DisparityFields, Id, Paged, ReactionFields
from sequela.server.dashboard.pages import Reader, page_router, render
from sequela.server.dashboard.people import introduce
from sequela.server.dashboard.summaries import kept
from sequela.server.hospital import hospital_of
from sequela.server.reading import Page

router = page_router()

_MEMBERS_PER_PAGE = 24
_MOST_PATTERNS = 64


@router.get("/network")
def network(request: Request, fields: Annotated[ReactionFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        content = {
            **queries.network(db, published_run(db, "adr"), fields.reaction),
            "patterns": db.fetch(
                "dashboard/patterns", reaction=fields.reaction, most=_MOST_PATTERNS
            ).to_pylist(),
            "choices": kept(summaries.choices, db),
            "fields": fields,
            "most_arcs": queries.MOST_ARCS,
            "reaction_address": "/network?reaction={}".format,
        }
    for row in content["patterns"]:
        row["slots"] = {arc["slot"] for arc in content["arcs"] if row["pattern"] >> arc["slot"] & 1}
    return render(request, "network.html", content)


@router.get("/models")
def models(request: Request) -> Response:
    with hospital_of(request).reading() as db:
        content = kept(summaries.models, db)
    return render(request, "models.html", content)


@router.get("/strata")
def strata(request: Request) -> Response:
    with hospital_of(request).reading() as db:
        content = summaries.provenance(db) | kept(summaries.data_quality, db) | kept(summaries.strata, db)
    return render(request, "strata.html", content | {"stratum_address": "/strata/{stratum_id}".format_map})


@router.get("/strata/{stratum_id}")
def stratum(request: Request, caller: Reader, stratum_id: Id, fields: Annotated[Paged, Query()]) -> Response:
    offset, limit = fields.stretch(_MEMBERS_PER_PAGE)
    with hospital_of(request).reading() as db:
        every = kept(summaries.strata, db)
        found = next((row for row in every["strata"] if row["stratum_id"] == stratum_id), None)
        if found is None:
            raise HTTPException(404, "The current results hold no such stratum.")
        members = db.fetch("dashboard/stratum_members", stratum_id=stratum_id, skipped=offset, most=limit)
        page = Page(members.to_pylist(), found["persons"], offset, limit)
        content = every | {
            "stratum": found,
            "reactions": kept(summaries.stratum_reactions, db, stratum_id, found["per"]),
            "page": page,
            "people": introduce(request, caller, db, page.rows, "a stratum's patients"),
        }
    return render(request, "stratum.html", content)


@router.get("/disparities")
def group_comparison(request: Request, fields: Annotated[DisparityFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        content = {
            "groups": kept(disparities, db, fields.measure, fields.drug),
            "choices": kept(summaries.choices, db),
            "fields": fields,
            "measures": MEASURES,
        }
    return render(request, "disparities.html", content)


@router.get("/quality")
def quality(request: Request) -> Response:
    with hospital_of(request).reading() as db:
        content = summaries.provenance(db) | kept(summaries.data_quality, db)
        content["messages"] = db.read("results.message_tally").to_pylist()
    return render(request, "quality.html", content)
