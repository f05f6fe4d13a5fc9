"""The tables of an export, as in OHDSI's results data model. Only what is listed here leaves a site."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from dst.adr.synthesis import disclosure
from dst.adr.synthesis.terms import DRUG, REACTION

FORMAT_VERSION = 1
CELL_COUNTS = range(1, 1001)
SPECIFICATION = "resultsDataModelSpecification.csv"
DATABASE, TERM, BAND, PAIR, TALLY, EFFECT = (
    f"sq_{name}" for name in ("database", "term", "band", "pair", "tally", "effect")
)


class Field(NamedTuple):
    name: str
    data_type: str
    description: str
    is_key: bool = False
    is_required: bool = True
    is_count: bool = False
    allowed: tuple[str, ...] | range | None = None


def _key(name: str, data_type: str, description: str) -> Field:
    return Field(name, data_type, description, is_key=True)


def _optional(name: str, data_type: str, description: str) -> Field:
    return Field(name, data_type, description, is_required=False)


_FLAG, _PERCENT, _PER_MILLION = range(2), range(101), range(disclosure.MILLION + 1)
_SITE = _key("database_id", "varchar", "The site.")
_PAIR_KEY = (
    _SITE,
    _key("drug_code", "varchar", "The ingredient's code in sq_term."),
    _key("reaction_code", "varchar", "The reaction's code in sq_term."),
)
VERSION = Field("format_version", "int", "The version of these tables.")

TABLES: dict[str, tuple[Field, ...]] = {
    DATABASE: (
        _SITE,
        VERSION,
        Field("study_name", "varchar", "The name that the results were kept under, after 'study '."),
        Field("study_id", "varchar", "A digest of the study's settings, cohorts and steps."),
        Field(
            "min_cell_count", "int", "Smaller counts, bar 0, are given as minus this.", allowed=CELL_COUNTS
        ),
        _optional("risk_days", "int", "The longest that a risk may outlast a course.")._replace(
            allowed=range(1, 731)
        ),
        _optional("false_discovery_rate", "float", "The share of signals that the study allows to be false."),
        _optional("subjects", "bigint", "Persons analysed, rounded down.")._replace(is_count=True),
        _optional(
            "mark_by_id", "varchar", "One digest of many persons, to know the database under another name."
        ),
        _optional("mark_by_date", "varchar", "Another such digest."),
    ),
    TERM: (
        _SITE,
        Field("kind", "varchar", "drug or reaction.", is_key=True, allowed=(DRUG, REACTION)),
        _key("code", "varchar", "The vocabulary and code. Sites are matched on it."),
        Field("name", "varchar", "Its name in Sequela's lists or the vocabulary."),
        _optional("concept_id", "int", "Its id in the OHDSI vocabularies."),
    ),
    BAND: (
        _key("band_id", "int", "The band."),
        Field("description", "varchar", "Which of a patient's days it holds. Bands do not overlap."),
    ),
    PAIR: (
        *_PAIR_KEY,
        Field("leaflet", "varchar", "listed, unlisted, or absent for the drug.", allowed=disclosure.LEAFLETS),
        Field("negative_control", "int", "1 for a negative control.", allowed=_FLAG),
        Field(
            "status", "varchar", "counted, or why sq_tally has no rows for it.", allowed=disclosure.STATUSES
        ),
        Field(
            "first_day",
            "varchar",
            "How the site reads an excess on the first day.",
            allowed=disclosure.FIRST_DAYS,
        ),
        Field(
            "own_percent", "int", "The chance that an excess is the drug's, not a rival's.", allowed=_PERCENT
        ),
        Field("confounding_percent", "int", "The error allowed for flares and stays.", allowed=_PERCENT),
        Field("weight_percent", "int", "How much the site's likelihood counts.", allowed=_PERCENT),
        Field("inseparable", "int", "1 if the site cannot tell the drug from another cause.", allowed=_FLAG),
    ),
    TALLY: (
        *_PAIR_KEY,
        _key("band_id", "int", "The band in sq_band."),
        Field("episodes", "int", "Episodes in the band, among the drug's patients.", is_count=True),
        Field(
            "expected_per_million",
            "int",
            "The band's share of them if the drug does nothing.",
            allowed=_PER_MILLION,
        ),
        Field(
            "baseline_percent", "int", "The part of that share that no other cause adds.", allowed=_PERCENT
        ),
        _optional(
            "observed_baseline_percent", "int", "The same on the days of the episodes, if enough."
        )._replace(allowed=_PERCENT),
    ),
    EFFECT: (
        _SITE,
        _key("step_number", "int", "The study's step."),
        _key("term", "varchar", "The covariate or treatment."),
        Field("step_title", "varchar", "The step's title."),
        Field("measure", "varchar", "Such as hazard ratio or difference."),
        Field("estimate", "float", "The estimate; for a ratio, its natural log."),
        Field("standard_error", "float", "Its standard error."),
    ),
}


def specification() -> pd.DataFrame:
    answer = {True: "Yes", False: "No"}
    return pd.DataFrame(
        {
            "table_name": table,
            "column_name": field.name,
            "data_type": field.data_type,
            "is_required": answer[field.is_required],
            "primary_key": answer[field.is_key],
            "min_cell_count": answer[field.is_count],
            "description": field.description,
        }
        for table, fields in TABLES.items()
        for field in fields
    )
