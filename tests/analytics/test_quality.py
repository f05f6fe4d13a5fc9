import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from analytics.quality import assess_quality
from omop_adapter.store import read_store
from tests.analytics.quality_in_memory import quality_metrics
from tests.omop_adapter.store.hospitals import (
    CREATININE,
    GOUT,
    LESS_THAN,
    WEIGHT,
    Hospital,
    built,
    untidy_hospital,
)
from tests.support import rows_of

DESCRIBED = {
    "count": "observed", "mean": "mean", "std": "sd", "min": "minimum", "25%": "lower_quartile",
    "50%": "median", "75%": "upper_quartile", "max": "maximum",
}  # fmt: skip


@pytest.mark.slow
def test_sql_and_memory_both_agree_with_pandas(db):
    untidy_hospital(seed=5, persons=30).load(db)
    run_id = built(db, per="visit")
    assess_quality(db, run_id)
    adata = read_store(db, run_id)
    values = adata.to_df()
    expected = values.describe().T.rename(columns=DESCRIBED)
    reach = 1.5 * (expected["upper_quartile"] - expected["lower_quartile"]) + 1e-9
    outside = values.lt(expected["lower_quartile"] - reach) | values.gt(expected["upper_quartile"] + reach)
    expected["outliers"] = outside.sum().where(adata.var["absent_means"] == "missing")
    expected["missing_share"] = values.isna().mean()
    expected["nonzero"] = values.fillna(0).ne(0).sum()
    assert expected["outliers"].sum() > 0
    pushed_down = db.read("results.all_feature_quality").to_pandas().set_index("name")
    for metrics in (
        pushed_down,
        quality_metrics(adata),
        quality_metrics(read_store(db, run_id, sparse=True)),
    ):
        found = metrics.loc[expected.index, expected.columns].astype(float)
        pd.testing.assert_frame_equal(found, expected.astype(float), atol=1e-7, rtol=1e-7, check_names=False)


def test_a_column_that_was_never_measured_has_no_mean():
    metrics = quality_metrics(AnnData(np.array([[1.0, np.nan], [3.0, np.nan]])))
    assert metrics["missing_share"].tolist() == [0, 1]
    assert metrics["mean"].tolist() == pytest.approx([2, np.nan], nan_ok=True)


def test_missing_unmapped_and_implausible_are_separate_findings(db):
    hospital = Hospital(1)
    hospital.person(2, born=None, sex=0)
    hospital.visit(1, 1, 0, 10)
    hospital.death(1, 10)
    weights = [(70, "kg"), (700, "lb"), (700, "kg"), (70, None), (11, "stones"), (170, "cm"), (1e20, "kg")]
    for value, unit in weights:
        hospital.lab(1, WEIGHT, 0, value, unit)
    hospital.lab(1, CREATININE, 0, 0.2, operator=LESS_THAN)
    hospital.lab(1, CREATININE, 0, None)
    hospital.condition(1, 0, 0, code="local code")
    for on in (70, 71, -20_000):
        hospital.condition(1, GOUT, on)
    hospital.load(db)
    assert assess_quality(db, built(db)) == {"missing": 5, "unmapped": 2, "implausible": 5, "kept_apart": 2}
    assert rows_of(db, "results.all_quality_finding", "kind rule name records out_of") == [
        ("implausible", "after_death", "condition", 1, 4),
        ("implausible", "before_birth", "condition", 1, 4),
        ("implausible", "unit_implausible", "Body weight", 1, 7),
        ("implausible", "value_implausible", "Body weight", 1, 7),
        ("implausible", "value_unusable", "Body weight", 1, 7),
        ("kept_apart", "units_differ", "Body weight", 3, 7),
        ("kept_apart", "value_is_limit", "Creatinine", 1, 1),
        ("missing", "birth_missing", "person", 1, 2),
        ("missing", "result_missing", "measurement", 1, 9),
        ("missing", "sex_missing", "person", 1, 2),
        ("missing", "unit_missing", "Body weight", 1, 7),
        ("missing", "visit_missing", "condition", 3, 4),
        ("unmapped", "concept_unmapped", "condition", 1, 4),
        ("unmapped", "unit_unmapped", "Body weight", 1, 7),
    ]


def test_findings_of_a_cohort_are_about_its_persons(db):
    hospital = Hospital(1)
    hospital.person(2, sex=0)
    hospital.lab(2, WEIGHT, 0, 70, None)
    hospital.load(db)
    assert assess_quality(db, built(db, persons=[1])) == {}
