"""Fills the quality tables of a run."""

from __future__ import annotations

from collections import Counter

import pyarrow as pa

from analytics.quality.findings import find_flaws
from analytics.quality.metrics import stored_metrics
from omop_adapter.database import Database
from omop_adapter.progress import step
from omop_adapter.schema.results.quality import FeatureQuality, QualityFinding
from omop_adapter.store import StoredMatrix


def assess_quality(db: Database, run_id: int) -> dict[str, int]:
    """Describe features and flawed records, straight after `build_store`. Count the findings by kind."""
    with step("Checking data quality"):
        for matrix in StoredMatrix.of_run(db, run_id):
            metrics = pa.Table.from_pylist(stored_metrics(matrix), FeatureQuality.arrow_schema())
            db.append("results.all_feature_quality", metrics)
        findings = [finding | {"run_id": run_id} for finding in find_flaws(db)]
        db.append(
            "results.all_quality_finding", pa.Table.from_pylist(findings, QualityFinding.arrow_schema())
        )
    return dict(Counter(str(finding["kind"]) for finding in findings))
