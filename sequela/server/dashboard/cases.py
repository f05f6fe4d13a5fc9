"""The list of cases, and each case's page."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Request, Response
from starlette.exceptions import HTTPException

from omop_adapter.runs import published_run
from sequela.report.formats import Row
from sequela.report.queries import PAPER, mean_shap
from sequela.server import reading
from sequela.server.dashboard import summaries
from sequela.server.dashboard.chart import Window, read_chart
from sequela.server.dashboard.forms import CaseFields, Id
from sequela.server.dashboard.pages import Reader, page_router, render
from sequela.server.dashboard.people import introduce
from sequela.server.dashboard.review import effect_of
from sequela.server.dashboard.summaries import kept
from sequela.server.dashboard.timeline import timeline
from sequela.server.hospital import hospital_of

router = page_router()

_NEAREST_NOTES = 3


@router.get("/cases")
def cases(request: Request, caller: Reader, fields: Annotated[CaseFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        page = reading.cases(db, fields.chosen(), *fields.stretch())
        content = {
            "choices": kept(summaries.choices, db),
            "fields": fields,
            "page": page,
            "people": introduce(request, caller, db, page.rows, "the list of cases"),
        }
    return render(request, "cases.html", content)


@router.get("/cases/{episode_id}/{drug}")
def case(request: Request, caller: Reader, episode_id: Id, drug: Id, recorded: str = "") -> Response:
    with hospital_of(request).reading() as db:
        found = reading.case(db, episode_id, drug)
        if found is None:
            raise HTTPException(404, "The current results hold no such case. Its records may have changed.")
        chart = read_chart(
            db, found["person_id"], Window.around(found), 0, _NEAREST_NOTES, found["event_date"]
        )
        paper = published_run(db, "adr", PAPER)
        content = {
            "case": found,
            "people": introduce(request, caller, db, [found], "a case"),
            "pair": reading.pair(db, drug, found["reaction_concept_id"]),
            "chart": chart,
            "timeline": timeline(chart, found),
            "case_masses": _masses(found),
            "reaction_shap": mean_shap(db, found["reaction_concept_id"], paper),
            "shap": db.fetch(
                "dashboard/case_shap", run_id=paper, episode_id=episode_id, drug=drug
            ).to_pylist(),
            "effect": effect_of(request, recorded),
        }
    return render(request, "case.html", content)


def _masses(case: Row) -> list[Row]:
    """Each expert's latest masses, and the case's own, which hold them and the records."""
    latest = {opinion["author"].casefold(): opinion for opinion in reversed(case["opinions"])}
    sources = [
        (
            f"expert: {row['author']}",
            row["reliability"] * row["support"],
            row["reliability"] * (1 - row["support"]),
        )
        for row in latest.values()
    ]
    sources.append(("all together" if latest else "records", case["belief"], 1 - case["plausibility"]))
    return [
        {"source": source, "m_causes": causes, "m_not": against, "m_unknown": 1 - causes - against}
        for source, causes, against in sources
    ]
