"""Gathers what the report shows. Every query returns a bounded number of rows."""

from __future__ import annotations

from typing import Any

from omop_adapter.database import Database, subquery
from omop_adapter.errors import InputError
from omop_adapter.ledger import commonest_reasons, record_totals
from omop_adapter.runs import published_run, read_rows

Row = dict[str, Any]

MOST_SIGNALS = 100
MOST_OTHER_PAIRS = 10
MOST_CASES = 12
MOST_BARS = 15
MOST_FINDINGS = 12
CASES_PER_PAIR = 2
# Below this a case is no lead, however it ranks.
LEAST_CASE_PROBABILITY = 0.2


def gather(db: Database, name: str) -> Row:
    """The results published under `name`; a step that has none there is taken from the main run."""
    own = {step: published_run(db, step, name) for step in ("store", "adr")}
    if not any(own.values()):
        raise InputError(f"No results are kept under the name {name}. Run `sequela run` first.")
    store, adr = (own[step] or published_run(db, step) for step in own)
    shown = [run_id for run_id in (store, adr) if run_id]
    steps = db.fetch("report/steps", run_ids=shown, newest=max(shown)).to_pylist()
    return {
        "name": name,
        "run": next(run for run in db.read("results.run").to_pylist() if run["run_id"] == max(shown)),
        "steps": {step["step"]: step for step in steps},
        "later_loads": db.scalar("report/later_loads", run_id=min(shown)),
        **_data_quality(db, store),
        **_strata(db, store),
        **_reactions(db, adr),
    }


def leading_pairs(db: Database, run_id: int | None, signals: bool, most: int) -> list[Row]:
    return db.fetch("report/leading_pairs", run_id=run_id, signals=signals, most=most).to_pylist()


def _rows(db: Database, table: str, run_id: int | None, *order: str) -> list[Row]:
    """A small table's rows. A minus before a column sorts it downwards."""
    rows = read_rows(db, table, run_id)
    keys = [(key.lstrip("-"), "descending" if key[0] == "-" else "ascending") for key in order]
    return (rows.sort_by(keys) if keys else rows).to_pylist()


def _data_quality(db: Database, run_id: int | None) -> Row:
    return {
        "records": [row for row in record_totals(db).to_pylist() if row["read"]],
        "reasons": commonest_reasons(db, MOST_FINDINGS),
        "integrity": _rows(db, "integrity_finding", published_run(db, "integrity"), "table_name", "finding"),
        "coverage": _rows(db, "event_coverage", run_id, "-events", "domain"),
        "matrix": next(iter(_rows(db, "store", run_id, "-preferred")), None),
        "findings": _rows(db, "quality_finding", run_id, "-records", "message"),
        "measurements": db.fetch("report/commonest_measurements", run_id=run_id, most=MOST_BARS).to_pylist(),
        "common_events": db.fetch("report/commonest_events", run_id=run_id, most=MOST_BARS).to_pylist(),
    }


def _strata(db: Database, run_id: int | None) -> Row:
    return {
        "strata": _rows(db, "stratum", run_id, "stratum_id"),
        "stratum_features": _rows(db, "stratum_feature", run_id, "stratum_id", "rank"),
        "stratum_points": _rows(db, "stratum_point", run_id, "point"),
    }


def _reactions(db: Database, run_id: int | None) -> Row:
    cases = db.fetch(
        "report/leading_cases",
        run_id=run_id,
        explanations=subquery("explanation/sentences", run_id=run_id),
        least_probability=LEAST_CASE_PROBABILITY,
        per_pair=CASES_PER_PAIR,
        most=MOST_CASES,
    )
    return {
        "totals": db.fetch("report/reaction_totals", run_id=run_id).to_pylist()[0],
        "fit": next(iter(_rows(db, "adr_fit", run_id)), None),
        "knowledge": _rows(db, "adr_knowledge", run_id, "role", "source"),
        "signals": leading_pairs(db, run_id, signals=True, most=MOST_SIGNALS),
        "other_pairs": leading_pairs(db, run_id, signals=False, most=MOST_OTHER_PAIRS),
        "interactions": [
            row for row in _rows(db, "adr_interaction", run_id, "-probability", "-cases") if row["is_signal"]
        ],
        "causes": db.fetch("report/episode_causes", run_id=run_id, most=MOST_BARS).to_pylist(),
        "cases": cases.to_pylist(),
        "written": db.scalar("report/written", run_id=run_id),
    }
