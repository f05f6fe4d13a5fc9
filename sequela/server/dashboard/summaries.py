"""Figures about the whole hospital, which are kept for a while because they read every case."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from threading import Condition
from typing import Any

from cachetools import TTLCache, cached

from omop_adapter.database import Database, Name, subquery
from omop_adapter.runs import published_run
from sequela.report import queries
from sequela.report.formats import Row

# A new run shows at once. Within a run, patients who were rescored are counted after this long.
KEPT_SECONDS = 600
MOST_DISEASES = 500


def _key(summarise: Callable[..., Any], db: Database, *arguments: Hashable) -> Hashable:
    runs = frozenset(db.read("results.publication")["run_id"].to_pylist())
    return summarise, str(db), db.results_schema, runs, arguments


@cached(TTLCache(256, KEPT_SECONDS), key=_key, condition=Condition())
def kept(summarise: Callable[..., Any], db: Database, *arguments: Hashable) -> Any:
    """The result of `summarise(db, *arguments)`. Threads share it, so it must not be changed."""
    return summarise(db, *arguments)


def choices(db: Database) -> dict[str, dict[int, str]]:
    """The names that the filters offer, by id and in alphabetical order."""
    rows = db.fetch("dashboard/choices", most_diseases=MOST_DISEASES).to_pylist()
    rows.sort(key=lambda row: (row["name"].casefold(), row["concept_id"]))
    return {
        kind: {row["concept_id"]: row["name"] for row in rows if row["kind"] == kind}
        for kind in ("drug", "reaction", "disease")
    }


def provenance(db: Database) -> Row:
    run_ids = (published_run(db, step) for step in ("store", "adr"))
    return queries.provenance(db, [run_id for run_id in run_ids if run_id])


def reactions(db: Database) -> Row:
    return queries.reactions(db, published_run(db, "adr"))


def models(db: Database) -> Row:
    return queries.models(db, published_run(db, "adr"))


def data_quality(db: Database) -> Row:
    return queries.data_quality(db, published_run(db, "store"))


def strata(db: Database) -> Row:
    return queries.strata(db, published_run(db, "store"))


def stratum_reactions(db: Database, stratum_id: int, per: str) -> list[Row]:
    key = Name("visit_occurrence_id" if per == "visit" else "person_id")
    episodes = subquery("dashboard/stratum_episodes", stratum_id=stratum_id, row_key=key)
    return queries.episode_causes(db, published_run(db, "adr"), episodes)
