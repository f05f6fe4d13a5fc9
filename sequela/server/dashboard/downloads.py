"""The lists as CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Query, Request, Response
from starlette.exceptions import HTTPException

from sequela.report.formats import Row
from sequela.server import reading
from sequela.server.access import audit
from sequela.server.dashboard.disparities import disparities
from sequela.server.dashboard.forms import CaseFields, DisparityFields, SignalFields
from sequela.server.dashboard.pages import Reader, page_router
from sequela.server.dashboard.summaries import kept
from sequela.server.hospital import hospital_of
from sequela.spreadsheets import guarded

router = page_router()

MOST_ROWS = 100_000


@router.get("/signals.csv")
def signals(request: Request, caller: Reader, fields: Annotated[SignalFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        rows = _whole(reading.signals(db, fields.chosen(), limit=MOST_ROWS))
    audit(request, caller, [None], "a download of signals")
    return _download("signals", rows)


@router.get("/cases.csv")
def cases(request: Request, caller: Reader, fields: Annotated[CaseFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        rows = _whole(reading.cases(db, fields.chosen(), limit=MOST_ROWS))
    audit(request, caller, [row["person_id"] for row in rows], "a download of cases")
    return _download("cases", rows)


@router.get("/disparities.csv")
def groups(request: Request, caller: Reader, fields: Annotated[DisparityFields, Query()]) -> Response:
    with hospital_of(request).reading() as db:
        rows = kept(disparities, db, fields.measure, fields.drug)
    audit(request, caller, [None], "a download of disparities")
    return _download("disparities", rows)


def _whole(page: reading.Page) -> list[Row]:
    if page.total > page.limit:
        raise HTTPException(
            413,
            f"A download holds at most {page.limit:,} rows, and this has {page.total:,}. Narrow the filters.",
        )
    return page.rows


def _download(name: str, rows: list[Row]) -> Response:
    if not rows:
        raise HTTPException(404, "Nothing passes these filters, so there is nothing to download.")
    disposition = {"Content-Disposition": f'attachment; filename="sequela-{name}.csv"'}
    return Response(as_csv([rows[0].keys(), *(row.values() for row in rows)]), 200, disposition, "text/csv")


def as_csv(lines: Iterable[Iterable[Any]]) -> bytes:
    """With a byte order mark, without which Excel garbles accents."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in line] for line in lines
    )
    return text.getvalue().encode("utf-8-sig")
