"""Fits strata on a sample of the store, assigns every row, and fills the strata tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from analytics.strata.assignment import Assigner, assign_rows
from analytics.strata.clustering import Clustering, choose_clustering, nearest
from analytics.strata.embedding import Embedding, principal_axes
from analytics.strata.labels import label_strata
from analytics.strata.profiles import distinguishing_features
from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData
from omop_adapter.progress import step
from omop_adapter.schema.results.strata import Stratum, StratumFeature
from omop_adapter.store import StoredMatrix
from omop_adapter.store.features import column_order
from omop_adapter.store.settings import EVENT_DOMAINS, LAB_STATISTICS

SAMPLE_ROWS = 5_000
PLOTTED_ROWS = 2_000
MOST_STRATA = 10
LEAST_ROWS = 20
_LEAST_STRATUM_ROWS = 5
_LEAST_STRATUM_SHARE = 0.01
_MOST_FEATURES = 250
_YES_OR_NO = ("readmitted",)
_AMOUNTS = ("visits", "nights_in_hospital")


def find_strata(db: Database, run_id: int, seed: int = 0) -> list[dict[str, Any]]:
    """Group the rows of a run's preferred matrix, after `assess_quality`. Return the rows of `stratum`.

    Strata are formed from clinical events alone. Age, sex, type of visit and outcomes only describe them.
    """
    matrix = StoredMatrix.of_run(db, run_id)[-1]
    if matrix.row_count < LEAST_ROWS:
        raise TooLittleData(
            f"Strata need at least {LEAST_ROWS} {matrix.per}s, and there are {matrix.row_count}."
        )
    clinical, context = _choose_features(matrix)
    features = clinical + context
    is_presence = np.array([_is_presence(feature) for feature in features])
    with step(f"Grouping {matrix.per}s into strata", total=matrix.row_count) as advance:
        embedding, points, clustering = _fit(matrix, clinical, is_presence[: len(clinical)], seed)
        moments = assign_rows(matrix, features, Assigner(embedding, clustering.centres, is_presence), advance)
    by_size = np.argsort(-moments.sizes, kind="stable")
    stratum_ids = np.argsort(by_size) + 1
    persons = _write_members(matrix, stratum_ids)
    _write_points(matrix, points[:PLOTTED_ROWS], clustering.centres, stratum_ids)
    contrasts = [
        [
            feature | contrast | {"stratum_id": int(stratum_ids[cluster])}
            for feature, contrast in zip(features, moments.contrast(cluster, is_presence), strict=True)
        ]
        for cluster in by_size
    ]
    profiles = [row for each in contrasts for row in distinguishing_features(each)]
    strata = [
        {
            "run_id": run_id,
            "stratum_id": stratum_id,
            "per": matrix.per,
            "label": label,
            "size": int(moments.sizes[cluster]),
            "persons": persons[stratum_id],
            "share": float(moments.sizes[cluster] / matrix.row_count),
            "silhouette": clustering.silhouettes[cluster],
        }
        for stratum_id, (cluster, label) in enumerate(
            zip(by_size, label_strata(contrasts), strict=True), start=1
        )
    ]
    db.append("results.all_stratum", pa.Table.from_pylist(strata, Stratum.arrow_schema()))
    db.append("results.all_stratum_feature", pa.Table.from_pylist(profiles, StratumFeature.arrow_schema()))
    return strata


def _is_presence(feature: Mapping[str, Any]) -> bool:
    statistic = feature["statistic"]
    return statistic in _YES_OR_NO or (feature["absent_means"] == "zero" and statistic not in _AMOUNTS)


def _choose_features(matrix: StoredMatrix) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The clinical features that split the most rows, with one statistic for each lab; and all the others."""
    rows = matrix.db.fetch("strata/candidates", least_rows=_LEAST_STRATUM_ROWS, **matrix.parameters)
    candidates = sorted(rows.to_pylist(), key=column_order)
    on_offer = {feature["statistic"] for feature in candidates}
    level = next((each for each in ("mean", "last", "first", "max", "min") if each in on_offer), None)

    def reach(feature: Mapping[str, Any]) -> int:
        if _is_presence(feature):
            return min(feature["nonzero"], feature["observed"] - feature["nonzero"])
        return feature["observed"] // 2

    usable = [
        feature
        for feature in sorted(candidates, key=reach, reverse=True)
        if reach(feature) and (feature["statistic"] == level or feature["statistic"] not in LAB_STATISTICS)
    ]
    clinical = [feature for feature in usable if feature["domain"] in EVENT_DOMAINS]
    if len(clinical) < 2:
        raise TooLittleData(
            f"Strata need two conditions, drugs, procedures or results that differ between {matrix.per}s and "
            f"that {_LEAST_STRATUM_ROWS} or more have. These data have {len(clinical)}."
        )
    context = [feature for feature in usable if feature["domain"] not in EVENT_DOMAINS]
    return clinical[:_MOST_FEATURES], context[: _MOST_FEATURES // 5]


def _fit(
    matrix: StoredMatrix, features: Sequence[Mapping[str, Any]], is_presence: np.ndarray, seed: int
) -> tuple[Embedding, np.ndarray, Clustering]:
    chosen = matrix.db.fetch("strata/sample", salt=f"{seed}|", size=SAMPLE_ROWS, **matrix.parameters)
    sample = np.vstack(list(matrix.blocks(features, chosen["row_id"].to_numpy())))
    embedding = Embedding.fit(
        sample, is_presence, [(each["domain"], each["absent_means"]) for each in features]
    )
    points = embedding.transform(sample)
    least_size = max(_LEAST_STRATUM_ROWS, round(_LEAST_STRATUM_SHARE * len(points)))
    clustering = choose_clustering(points, min(MOST_STRATA, len(points) // 10), least_size, seed)
    if clustering is None:
        raise TooLittleData(f"The {matrix.per}s are too alike: no two groups of at least 1% of them differ.")
    return embedding, points, clustering


def _write_members(matrix: StoredMatrix, stratum_ids: np.ndarray) -> dict[int, int]:
    """Store each row's stratum, and return the number of persons in each."""
    db = matrix.db
    clusters = np.arange(len(stratum_ids))
    db.upload("work.cluster_stratum", pa.table({"cluster": clusters, "stratum_id": stratum_ids}))
    db.insert("results.all_stratum_member", "strata/members", **matrix.parameters)
    counts = db.fetch("strata/persons", run_id=matrix.run_id).to_pylist()
    return {row["stratum_id"]: row["persons"] for row in counts}


def _write_points(
    matrix: StoredMatrix, points: np.ndarray, centres: np.ndarray, stratum_ids: np.ndarray
) -> None:
    """Project onto the plane that best separates the centres. With two, the points' own spread gives y."""
    spread = np.cov(centres, rowvar=False, bias=True) + 1e-3 * np.cov(points, rowvar=False)
    x, y = (points @ principal_axes(spread, 2)).round(6).T + 0.0
    columns = {
        "run_id": np.full(len(points), matrix.run_id),
        "point": np.arange(len(points)),
        "stratum_id": stratum_ids[nearest(points, centres)],
        "x": x,
        "y": y,
    }
    matrix.db.append("results.all_stratum_point", pa.table(columns))
