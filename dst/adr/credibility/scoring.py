"""Scores the credibility of every candidate case, and stores what the scores rest on."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from dst.adr.credibility.index import PARTS, CredibilityIndex, equal_weights, fit_index
from dst.adr.credibility.links import load_lab_links
from dst.adr.credibility.network import build_records, fit_network
from dst.adr.credibility.trends import find_supporting_trends, learn_usual_trends
from omop_adapter.database import Database, Name
from omop_adapter.progress import step
from omop_adapter.runs import read_rows

# With fewer, the first component is whichever part happens to vary, and cases with no support score near 1.
MIN_CASES_WITH_ARC = 30
# A component with a larger loading is that one part, not a summary of four.
MAX_LOADING = 0.95


def score_credibility(
    db: Database, run_id: int, seed: int = 0, risk_days: int = 30, lab_links: str | Path | None = None
) -> None:
    """Make work.credibility, one row per row of work.candidate, and store the network and the index.

    `risk_days` is how long a drug counts after it ends, as in the candidates.
    """
    with step("Scoring credibility"):
        prepare_parts(db, risk_days, lab_links)
        cells = fit_network(db, seed)
        measure_parts(db, "work.candidate")
        index = _fit_index(db)
        db.materialize(
            "work.credibility", "credibility/index", **dict(zip(PARTS, index.weights, strict=True))
        )

        db.insert("results.all_adr_arc", "credibility/named_arcs", run_id=run_id)
        db.append(
            "results.all_adr_network_cell", cells.append_column("run_id", pa.repeat(run_id, len(cells)))
        )
        _store_index(db, run_id, index)


def recall_credibility(db: Database, run_id: int, risk_days: int) -> None:
    """Make work.credibility by a finished run's weights, given its work.lab_link, usual_trend and arc."""
    db.materialize("work.lab_day", "credibility/lab_days")
    build_records(db, risk_days)
    measure_parts(db, "work.candidate")
    weights = {
        row["part"]: row["weight"] for row in read_rows(db, "adr_credibility_part", run_id).to_pylist()
    }
    db.materialize("work.credibility", "credibility/index", **weights)


def prepare_parts(db: Database, risk_days: int, lab_links: str | Path | None) -> None:
    """Make the work tables that `fit_network` and `measure_parts` read."""
    load_lab_links(db, lab_links)
    learn_usual_trends(db)
    build_records(db, risk_days)


def measure_parts(db: Database, cases: str, lab_lag_days: int = 0) -> None:
    """Make work.credibility_part for a table like work.candidate, by the network last fitted."""
    find_supporting_trends(db, cases, lab_lag_days)
    db.materialize("work.rival_disease", "credibility/rival_diseases", cases=Name(cases))
    db.materialize("work.credibility_part", "credibility/parts", cases=Name(cases))


def _fit_index(db: Database) -> CredibilityIndex:
    cases_with_arc, *upper_triangle = db.fetch("credibility/covariance").to_pylist()[0].values()
    if cases_with_arc < MIN_CASES_WITH_ARC:
        return equal_weights(len(PARTS))
    covariance = np.zeros((len(PARTS), len(PARTS)))
    covariance[np.triu_indices(len(PARTS))] = upper_triangle
    index = fit_index(covariance)
    if index.loadings is not None and index.loadings.max() > MAX_LOADING:
        return equal_weights(len(PARTS))
    return index


def _store_index(db: Database, run_id: int, index: CredibilityIndex) -> None:
    loadings = pa.nulls(len(PARTS), pa.float64()) if index.loadings is None else index.loadings
    parts = {"run_id": [run_id] * len(PARTS), "part": PARTS, "loading": loadings, "weight": index.weights}
    db.append("results.all_adr_credibility_part", pa.table(parts))
    db.insert(
        "results.all_adr_credibility",
        "credibility/summary",
        run_id=run_id,
        explained_variance=index.explained_variance,
    )
