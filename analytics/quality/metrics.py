"""Each feature's distribution, finished from the sufficient statistics that SQL gives."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from analytics.distribution import FENCE
from omop_adapter.runs import read_rows
from omop_adapter.store import StoredMatrix

_SIGNIFICANT_DIGITS = 9


def stored_metrics(matrix: StoredMatrix) -> list[dict[str, Any]]:
    """Rows for `feature_quality`, computed in the database."""
    rows = matrix.db.fetch(
        "quality/feature_statistics", row_count=matrix.row_count, fence=FENCE, **matrix.parameters
    )
    statistics = {row["feature_id"]: row for row in rows.to_pylist()}
    return [
        feature | {"per": matrix.per} | finish(found, matrix.row_count, feature["absent_means"] == "zero")
        for feature in read_rows(matrix.db, "feature", matrix.run_id).to_pylist()
        if (found := statistics.get(feature["feature_id"]))
    ]


def finish(statistics: Mapping[str, float], row_count: int, is_count: bool) -> dict[str, Any]:
    """One feature's metrics from its sufficient statistics."""
    observed = int(statistics["observed"])
    metrics: dict[str, Any] = {
        "row_count": row_count,
        "observed": observed,
        "nonzero": int(statistics["nonzero"]),
        "missing_share": 1 - observed / max(row_count, 1),
    }
    if not observed:
        return metrics
    magnitude = max(abs(statistics["minimum"]), abs(statistics["maximum"]))
    variance = statistics["squared_deviations"] / max(observed - 1, 1)
    quartiles = ("lower_quartile", "median", "upper_quartile")
    return metrics | {
        "mean": _steady(statistics["total"] / observed, magnitude),
        "sd": _steady(math.sqrt(variance), magnitude) if observed > 1 else None,
        "minimum": statistics["minimum"],
        **{name: _steady(statistics[name], abs(statistics[name])) for name in quartiles},
        "maximum": statistics["maximum"],
        # Most counts are zero, which would make every other value an outlier.
        "outliers": None if is_count else int(statistics["outliers"]),
    }


def _steady(value: float, magnitude: float) -> float:
    """Drop the digits that depend on the order of adding. The nudge sends exact halves the same way."""
    digits = _SIGNIFICANT_DIGITS - math.floor(math.log10(max(magnitude, 1e-30)))
    return round(value + 1e-3 * 10.0**-digits, digits)
