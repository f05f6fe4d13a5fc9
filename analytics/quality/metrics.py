"""Each feature's distribution. SQL and memory give the same sufficient statistics to one function."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from analytics.distribution import FENCE, sufficient_statistics
from omop_adapter.runs import read_rows
from omop_adapter.store import StoredMatrix

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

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


def quality_metrics(adata: AnnData) -> pd.DataFrame:
    """The same metrics for a matrix in memory, with one row for each feature."""
    import pandas as pd
    from scipy.sparse import issparse

    by_column = adata.X.tocsc() if issparse(adata.X) else adata.X
    absent_means = adata.var.get("absent_means", ["missing"] * adata.n_vars)
    rows = []
    for position, absent in enumerate(absent_means):
        column = by_column[:, position].toarray() if issparse(by_column) else by_column[:, position]
        rows.append(finish(sufficient_statistics(column), adata.n_obs, absent == "zero"))
    return pd.DataFrame(rows, index=adata.var_names)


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
