"""Checks what callers pass to the API, and decides the name that results are kept under."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict, fields
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omop_adapter.cohorts import Cohort
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.runs import MAIN

if TYPE_CHECKING:
    from dst.adr.settings import AdrSettings
    from omop_adapter.store import StoreSettings

Paths = StrPath | Iterable[StrPath] | None


def existing_paths(*given: Paths) -> list[Path]:
    """One path, several, or none, each checked now so that a slip costs no waiting."""
    groups = ([each] if isinstance(each, str | os.PathLike) else each or [] for each in given)
    paths = [Path(path).expanduser() for group in groups for path in group]
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: there is no such file or folder.")
    return paths


def input_paths(*given: Paths) -> list[Path]:
    paths = existing_paths(*given)
    if databases := [path for path in paths if path.suffix.lower() == ".duckdb"]:
        raise InputError(f"{databases[0]} is a database, not a file to load. Give it as --db.")
    return paths


def lasting_paths(given: Paths) -> list[Path]:
    """Paths that a server's refit can read again, from whichever folder it was started in."""
    return [path.absolute() for path in existing_paths(given)]


def chosen_medcat(given: StrPath | bool | None) -> str | bool | None:
    """A pack's lasting path, or True for a model built from the vocabulary."""
    if isinstance(given, bool):
        return given
    if not given:
        return None
    return given == "vocabulary" or str(Path(given).expanduser().absolute())


def store_settings(given: dict[str, Any]) -> StoreSettings:
    from omop_adapter.store import StoreSettings

    _require_known(given, StoreSettings)
    return StoreSettings(**given)


def reaction_settings(
    given: dict[str, Any], name: str | None, cohort: Cohort | None
) -> tuple[AdrSettings, str]:
    """The settings, and the name that their results are kept under."""
    from dst.adr.settings import AdrSettings

    _require_known(given, AdrSettings)
    files: dict[str, Any] = {key: tuple(lasting_paths(given.get(key))) for key in ("leaflets", "controls")}
    # A server's refit reads these again, from whichever folder it was started in.
    lists = ("reactions", "auxiliaries", "lab_kinds", "lab_thresholds", "lab_links")
    files |= {key: Path(given[key]).expanduser().absolute() for key in lists if given.get(key)}
    settings = AdrSettings(**given | files)
    apart = [cohort.name if cohort else "", "" if settings.method == "default" else settings.method]
    return settings, name_for(name, "-".join(filter(None, apart)) or MAIN)


def _require_known(given: Iterable[str], settings: type) -> None:
    known = [each.name for each in fields(settings)]
    if unknown := [name for name in given if name not in known]:
        similar = get_close_matches(unknown[0], known, n=1)
        advice = f"Did you mean {similar[0]}?" if similar else f"The settings are {', '.join(known)}."
        raise InputError(f"There is no setting {unknown[0]}. {advice}")


def recorded_cohort(cohort: Cohort | None) -> dict[str, Any]:
    return {"cohort": asdict(cohort)} if cohort else {}


def name_for(name: str | None, default: str) -> str:
    if name == MAIN != default:
        raise InputError(
            f"Results with these settings never replace the main ones. Give a name other than {MAIN}."
        )
    return name or default
