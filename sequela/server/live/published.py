"""Which results readers see, and the settings that they were made with."""

from __future__ import annotations

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from dst.adr.settings import AdrSettings
from fhir_adapter.messages import usual_source
from omop_adapter.database import Database
from omop_adapter.runs import MAIN
from sequela.arguments import chosen_medcat
from sequela.server.live.settings import LiveSettings


class State(NamedTuple):
    run_id: int | None
    notes_run_id: int | None
    last_opinion_id: int

    @classmethod
    def of(cls, db: Database) -> State:
        return cls(**db.fetch("live/state", name=MAIN).to_pylist()[0])


class NoteSettings(NamedTuple):
    terms: list[Path]
    medcat: str | bool | None


def source_of(db: Database, settings: LiveSettings) -> str:
    """The source name that notifications are loaded under. That of the unnamed source is empty."""
    return usual_source(db) if settings.source_name is None else settings.source_name


def reaction_settings(db: Database, run_id: int | None) -> AdrSettings:
    recorded = _recorded(db, run_id)
    known = {each.name: recorded[each.name] for each in fields(AdrSettings) if each.name in recorded}
    frozen: dict[str, Any] = {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
    return AdrSettings(**known | frozen)


def note_settings(db: Database, run_id: int | None) -> NoteSettings:
    recorded = _recorded(db, run_id)
    return NoteSettings(list(map(Path, recorded.get("terms", ()))), chosen_medcat(recorded.get("medcat")))


def _recorded(db: Database, run_id: int | None) -> dict[str, Any]:
    return json.loads(db.scalar("live/run_settings", run_id=run_id)) if run_id else {}
