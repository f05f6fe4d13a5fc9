"""The published signals and cases, as the dashboard, the JSON API and CDS Hooks read them."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from operator import itemgetter
from typing import Any, Literal

from sqlglot import exp

from omop_adapter.database import Database, Name, subquery
from omop_adapter.runs import published_run

Row = dict[str, Any]

PAGE_ROWS = 50

SignalOrder = Literal["probability", "cases", "rate_ratio"]
CaseOrder = Literal["probability", "newest", "doubt"]


@dataclass(frozen=True)
class Page:
    """A stretch of a list that has `total` rows in all."""

    rows: list[Row]
    total: int
    offset: int
    limit: int


@dataclass(frozen=True)
class SignalFilter:
    """Which pairs to list. Drugs, reactions and diseases are concept ids, and a review is an opinion."""

    drug: int | None = None
    reaction: int | None = None
    # Pairs with a case in a patient who had this disease by then. `cases` then counts only those.
    disease: int | None = None
    unlisted: bool = False
    # Pairs that are not signals too.
    every_pair: bool = False
    unreviewed: bool = False
    order: SignalOrder = "probability"


@dataclass(frozen=True)
class CaseFilter:
    """Which cases to list. `unreviewed` leaves out those with an expert's opinion."""

    person: int | None = None
    drug: int | None = None
    reaction: int | None = None
    disease: int | None = None
    least_probability: float = 0.0
    unlisted: bool = False
    # The cases of pairs that are not signals too.
    every_pair: bool = False
    unreviewed: bool = False
    # `doubt` puts first the cases whose probability is nearest one half.
    order: CaseOrder = "probability"


def signals(
    db: Database, chosen: SignalFilter | None = None, offset: int = 0, limit: int = PAGE_ROWS
) -> Page:
    """Rows of `adr_signal`, signals first."""
    chosen = chosen or SignalFilter()
    parameters = asdict(chosen) | {"run_id": published_run(db, "adr")}
    if chosen.disease is None:
        counts = Name("results.all_adr_signal")
        matching = subquery("dashboard/matching_pairs", counts=counts, **parameters)
    else:
        counted = subquery("dashboard/case_counts", cases=_case_source(db, chosen.disease), **parameters)
        matching = subquery("dashboard/matching_pairs", counts=counted, **parameters)
    return _page(db, "dashboard/pair_page", matching, offset, limit, ranking=chosen.order)


def pair(db: Database, drug: int, reaction: int) -> Row | None:
    """A row of `adr_signal`, with lists of its `evidence`, `baselines`, `interactions` and `opinions`."""

    def rows(table: str) -> list[Row]:
        source = Name(f"results.{table}")
        return db.fetch("dashboard/rows_of_pair", source=source, drug=drug, reaction=reaction).to_pylist()

    if not (found := rows("adr_signal")):
        return None
    return found[0] | {
        "evidence": sorted(rows("adr_evidence"), key=itemgetter("group", "source")),
        "baselines": sorted(rows("adr_baseline"), key=itemgetter("method")),
        "interactions": db.fetch("dashboard/interactions", drug=drug, reaction=reaction).to_pylist(),
        "opinions": _opinions(db, found[0], None),
    }


def alerts(db: Database, offset: int = 0, limit: int = PAGE_ROWS) -> Page:
    """Rows of `alert`, with their pairs' current figures."""
    return _page(db, "dashboard/alert_page", subquery("dashboard/alerts"), offset, limit)


def cases(db: Database, chosen: CaseFilter | None = None, offset: int = 0, limit: int = PAGE_ROWS) -> Page:
    """Rows of `adr_case`, with the date's `precision`, `reviewed`, and the pair's standing."""
    chosen = chosen or CaseFilter()
    reviewed = subquery("dashboard/reviewed_cases")
    matching = subquery(
        "dashboard/matching_cases",
        cases=_case_source(db, chosen.disease),
        reviewed=reviewed,
        run_id=published_run(db, "adr"),
        **asdict(chosen),
    )
    return _page(db, "dashboard/case_page", matching, offset, limit, ranking=chosen.order, reviewed=reviewed)


def case(db: Database, episode_id: int, drug: int) -> Row | None:
    """A case with its `explanation`, Naranjo answers and episode, its `rivals` and its `opinions`."""
    run_id = published_run(db, "adr")
    episode = db.fetch(
        "dashboard/episode_cases",
        run_id=run_id,
        episode_id=episode_id,
        explanations=subquery("explanation/sentences", run_id=run_id),
    ).to_pylist()
    found = next((row for row in episode if row["drug_concept_id"] == drug), None)
    if found is None:
        return None
    rivals = [row for row in episode if row is not found]
    return found | {"rivals": rivals, "opinions": _opinions(db, found, episode_id)}


def _case_source(db: Database, disease: int | None) -> Name | exp.Subquery:
    if disease is None:
        return Name("results.all_adr_case")
    return subquery("dashboard/cases_with_disease", disease=disease, store=published_run(db, "store"))


def _page(db: Database, query: str, matching: exp.Subquery, offset: int, limit: int, **more: Any) -> Page:
    rows = db.fetch(query, matching=matching, skipped=offset, most=limit, **more).to_pylist()
    is_last = len(rows) < limit and (rows or not offset)
    total = offset + len(rows) if is_last else db.scalar("dashboard/count", matching=matching)
    return Page(rows, total, offset, limit)


def _opinions(db: Database, subject: Row, episode_id: int | None) -> list[Row]:
    names = {key: subject[key] for key in ("drug_name", "reaction_name")}
    ids = {"drug": subject["drug_concept_id"], "reaction": subject["reaction_concept_id"]}
    return db.fetch("dashboard/opinions", episode_id=episode_id, **ids, **names).to_pylist()
