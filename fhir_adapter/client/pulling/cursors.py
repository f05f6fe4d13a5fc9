"""Remembers how far a server has been read, and under which source name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from fhir_adapter.client.settings import FhirServerSettings
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.schema.results.exchange import FhirCursor


@dataclass(frozen=True)
class Cursors:
    """One for each resource type. `selection` names an export's group and filters."""

    settings: FhirServerSettings
    source_name: str
    selection: str = ""

    def resume_points(self, db: Database, types: Sequence[str]) -> dict[str, datetime]:
        """Where to read each type from. One that is missing is read from the beginning.

        A server stamps a change before it commits it, so each read overlaps the last.
        """
        rows = db.fetch("exchange/cursors", server=self.settings.base, selection=self.selection).to_pylist()
        overlap = timedelta(seconds=self.settings.overlap_seconds)
        stored = {row["resource_type"]: row["read_until"].replace(tzinfo=UTC) - overlap for row in rows}
        return {name: start for name in types if (start := stored.get(name, self.settings.since))}

    def move(self, db: Database, types: Sequence[str], until: datetime) -> None:
        """Call this only once everything before `until` is committed. It also fixes the source name."""
        db.insert(
            "results.fhir_server",
            "exchange/new_server",
            server=self.settings.base,
            source_name=self.source_name,
        )
        key = {"server": self.settings.base, "selection": self.selection}
        db.execute("exchange/forget_cursors", types=types, **key)
        rows = [key | {"resource_type": name, "read_until": until} for name in types]
        db.append("results.fhir_cursor", pa.Table.from_pylist(rows, FhirCursor.arrow_schema()))


def settled_source(db: Database, settings: FhirServerSettings, given: str | None) -> str | None:
    """The source name given, else the one that this server was read under. It may never change."""
    used = db.scalar("exchange/source_of_server", server=settings.base)
    if used is not None and given not in (None, used):
        raise InputError(
            f'{settings.base} was loaded under the source name "{used}", and another would double its '
            "patients. Give that one as --source-name, or as source_name under [live]."
        )
    return given if used is None else used
