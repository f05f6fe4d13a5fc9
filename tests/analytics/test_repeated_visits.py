"""A patient's row five times over is no more evidence than the row alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

from analytics import pp, tl
from analytics.reading import read_table
from omop_adapter.errors import InputError


@pytest.fixture(scope="module")
def patients():
    random, size = np.random.default_rng(0), 300
    ward, age = random.integers(3, size=size), random.normal(size=size)
    return pd.DataFrame(
        {
            "person_id": np.arange(size),
            "ward": ward,
            "is_east": ward == 0,
            "age": age + 0.15 * ward,
            "urea": 0.1 * age + random.normal(size=size),
            "sodium": np.where(random.random(size) < 0.3, np.nan, random.normal(size=size)),
            "stage": np.array(list("abc"))[(random.random(size) * 2.7 + 0.15 * ward).astype(int)],
        }
    )


@pytest.fixture
def visits(patients):
    return read_table(pd.concat([patients] * 5, ignore_index=True))


def test_table_one(patients, visits):
    def p_value(name, groupby, **options):
        return tl.table_one(visits, [name], groupby=groupby, **options)["p_value"][0]

    def ages(groupby):
        return [each for _, each in patients.groupby(groupby)["age"]]

    stages = pd.crosstab(patients["stage"], patients["ward"])
    for found, expected in [
        (p_value("age", "is_east"), stats.ttest_ind(*ages("is_east"), equal_var=False)),
        (p_value("age", "ward"), anova_oneway(ages("ward"))),
        (p_value("age", "ward", nonnormal="age"), stats.kruskal(*ages("ward"))),
        (p_value("stage", "ward"), stats.chi2_contingency(stages)),
    ]:
        assert np.log(found) == pytest.approx(np.log(expected.pvalue), rel=0.02)
    as_rows = stats.chi2_contingency(5 * stages).pvalue
    assert p_value("stage", "ward", patient_key=False) == pytest.approx(as_rows)


@pytest.mark.parametrize(
    ("method", "reference"),
    [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)],
)
def test_correlations(patients, visits, method, reference):
    found = pp.variable_correlations(visits, var_names=["age", "urea", "sodium"], method=method)[1]
    for other in ("urea", "sodium"):
        pair = patients[["age", other]].dropna()
        expected = reference(pair["age"], pair[other]).pvalue
        assert found.loc["age", other] == pytest.approx(expected, rel=0.15)


def test_missing_at_random(patients, visits):
    is_missing = patients["sodium"].isna()
    expected = stats.ttest_ind(patients["age"][is_missing], patients["age"][~is_missing], equal_var=False)
    assert pp.mcar_test(visits, "ttest").loc["sodium", "age"] == pytest.approx(expected.pvalue)


def test_a_group_of_few_patients_counts_by_them(patients):
    table = patients.assign(is_few=patients.index < 3, urea=np.r_[1.0, 1.01, 1.02, patients["urea"][3:]])
    visits = read_table(pd.concat([table] + [table[:3]] * 4, ignore_index=True))
    tl.rank_features_groups(visits, "is_few", num_cols_method="wilcoxon")
    found = tl.rank_features_groups_df(visits, 1).set_index("names").loc["urea", "pvals"]
    assert found == pytest.approx(stats.ranksums(table["urea"][:3], table["urea"][3:]).pvalue, rel=0.25)


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_copies_from_oversampling_stay_on_one_side(patients):
    adata = read_table(patients.drop(columns="person_id"))
    pp.balanced_sample(adata, key="is_east", method="RandomOverSampler")
    pp.split_by_patient(adata)
    assert adata.obs.groupby(level=0)["split"].nunique().max() == 1


def test_rows_are_ordered_by_date_and_hour_whatever_their_place():
    times = {"index_date": ["2024-02-01", "2024-01-01", "2024-01-01"], "hour": [0, 9, 1]}
    table = pd.DataFrame({"person_id": 1, **times, "pulse": [np.nan, 80, 60], "day": ["d10", "d2", "d1"]})
    adata = read_table(table, columns_obs_only=["index_date", "hour", "day"])
    ends = pp.summarize_measurements(adata, statistics=["first", "last"], groupby="person_id")
    assert ends.X.tolist() == [[60, 80]]
    assert pp.locf_impute(adata, copy=True).X[0, 0] == 80
    with pytest.raises(InputError, match="'day' must hold numbers"):
        pp.locf_impute(adata, time_key="day")
