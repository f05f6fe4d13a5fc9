"""The `[reactions]` of a study: the settings of `sequela adr`, with files found from the study's folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from analytics.data import unknown_name
from dst.adr.settings import AdrSettings
from dst.adr.synthesis.protocol import LIST_FILES
from omop_adapter.cohorts import Cohort
from omop_adapter.errors import InputError
from sequela.studies.data import found_file
from sequela.studies.type_checks import check_parameters

_SEVERAL_FILES = ("leaflets", "controls")
_ONE_FILE = (*LIST_FILES, "lab_links")


@dataclass(frozen=True)
class Reactions:
    settings: AdrSettings
    cohort: Cohort | None

    @classmethod
    def read(cls, given: Mapping[str, Any], folder: Path, seed: int) -> Reactions:
        known = ["cohort", *(each.name for each in fields(AdrSettings))]
        for key in given:
            if key not in known:
                raise unknown_name("setting", key, known)
        settings: dict[str, Any] = {
            key: [value] if key in _SEVERAL_FILES and isinstance(value, str) else value
            for key, value in given.items()
        }
        cohort = settings.pop("cohort", None)
        if not isinstance(cohort, str | None):
            raise InputError("cohort must name an ATLAS JSON file, since an id holds at one site only.")
        check_parameters(AdrSettings, settings)
        for key in settings.keys() & _SEVERAL_FILES:
            settings[key] = tuple(found_file(folder, each) for each in settings[key])
        for key in settings.keys() & _ONE_FILE:
            settings[key] = found_file(folder, settings[key])
        settings.setdefault("seed", seed)
        return cls(AdrSettings(**settings), Cohort.of(cohort and found_file(folder, cohort)))
