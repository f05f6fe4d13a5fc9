"""Finding a patient, and each patient's page."""

from __future__ import annotations

import re
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from sequela.server import reading
from sequela.server.dashboard.chart import Window, read_chart
from sequela.server.dashboard.forms import Id, SearchFields, WindowFields
from sequela.server.dashboard.pages import Reader, page_router, render
from sequela.server.dashboard.people import introduce
from sequela.server.dashboard.timeline import timeline
from sequela.server.hospital import hospital_of

router = page_router()

_NOTES_PER_PAGE = 10


@router.get("/patients")
def search(request: Request, caller: Reader, fields: Annotated[SearchFields, Query()]) -> Response:
    number = fields.number.strip()
    person_id = int(number) if re.fullmatch(r"-?[0-9]{1,19}", number) else None
    with hospital_of(request).reading() as db:
        found = db.fetch(
            "dashboard/find_patients", number=number or None, person=person_id, most=reading.PAGE_ROWS
        ).to_pylist()
        if len(found) == 1:
            return RedirectResponse(f"/patients/{found[0]['person_id']}", 303)
        people = introduce(request, caller, db, found, "a search for patients")
    return render(request, "search.html", {"number": number, "people": people})


@router.get("/patients/{person_id}")
def patient(
    request: Request, caller: Reader, person_id: Id, fields: Annotated[WindowFields, Query()]
) -> Response:
    with hospital_of(request).reading() as db:
        people = introduce(request, caller, db, [{"person_id": person_id}], "a patient's timeline")
        if not people:
            raise HTTPException(404, "There is no such patient.")
        chart = read_chart(
            db, person_id, Window.of(fields.first, fields.last), *fields.stretch(_NOTES_PER_PAGE)
        )
    content = {
        "person": people[person_id],
        "fields": fields,
        "chart": chart,
        "timeline": timeline(chart, every_row=fields.every_row),
    }
    return render(request, "patient.html", content)
