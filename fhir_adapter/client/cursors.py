"""Remembers how far a server has been read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from fhir_adapter.client.settings import FhirServerSettings
from omop_adapter.database import Database
from omop_adapter.schema.results.exchange import FhirCursor


def read_cursors(db: Database, settings: FhirServerSettings, selection: str = "") -> dict[str, datetime]:
    rows = db.fetch("exchange/cursors", server=settings.base, selection=selection).to_pylist()
    return {row["resource_type"]: row["read_until"].replace(tzinfo=UTC) for row in rows}


def resume_from(
    settings: FhirServerSettings, cursors: Mapping[str, datetime], types: Sequence[str]
) -> datetime | None:
    """Where to read these types from; None for the beginning.

    A server stamps a change before it commits it, so each read overlaps the last.
    """
    overlap = timedelta(seconds=settings.overlap_seconds)
    starts = [cursors[name] - overlap if name in cursors else settings.since for name in types]
    return min(filter(None, starts)) if all(starts) else None


def move_cursors(
    db: Database, settings: FhirServerSettings, types: Sequence[str], until: datetime, selection: str = ""
) -> None:
    """Call this only once everything before `until` is committed."""
    key = {"server": settings.base, "selection": selection}
    db.execute("exchange/forget_cursors", types=types, **key)
    moment = until.astimezone(UTC).replace(tzinfo=None)
    rows = [key | {"resource_type": name, "read_until": moment} for name in types]
    db.append("results.fhir_cursor", pa.Table.from_pylist(rows, FhirCursor.arrow_schema()))
