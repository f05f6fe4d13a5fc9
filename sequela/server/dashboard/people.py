"""Says who a page's patients are. Every page that shows one comes through here, and so is audited."""

from __future__ import annotations

from collections.abc import Iterable

from fastapi import Request

from omop_adapter import standard_concepts
from omop_adapter.database import Database
from sequela.report.formats import Row
from sequela.server.access import Caller, audit


def introduce(
    request: Request, caller: Caller, db: Database, rows: Iterable[Row], what: str
) -> dict[int, Row]:
    """Each patient's `number`, `sex` and birth, once it is on record that the caller saw `what`."""
    ids = sorted({row["person_id"] for row in rows})
    if not ids:
        return {}
    audit(request, caller, ids, what)
    return {
        row["person_id"]: row | {"sex": standard_concepts.NAMES.get(row["gender_concept_id"])}
        for row in db.fetch("dashboard/people", persons=ids).to_pylist()
    }
