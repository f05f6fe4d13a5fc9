import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats
from statsmodels.stats.multitest import multipletests

from analytics import pp
from analytics.data import frame
from analytics.pp.mcar import little_statistic
from analytics.reading import read_table
from omop_adapter.errors import InputError


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_metrics_match_pandas(mixed, form):
    table = frame(mixed)
    mixed.X = form(mixed.X)
    obs, var = pp.qc_metrics(mixed)
    assert_array_equal(mixed.obs["missing_values_abs"], table.isna().sum(axis=1))
    assert_array_equal(obs["unique_values_abs"], table[["ward", "flag"]].astype(object).nunique(axis=1))
    assert_allclose(mixed.var["missing_values_pct"], 100 * table.isna().mean())
    assert_allclose(var["entropy_of_missingness"], stats.entropy([table.isna().sum(), table.count()], base=2))
    numbers = table.drop(columns="ward")
    expected = numbers.agg(["mean", "median", "min", "max"]).T.assign(standard_deviation=numbers.std(ddof=0))
    assert_allclose(var.loc[expected.index, expected.columns], expected)
    assert np.isnan(var.loc["ward", "mean"])
    assert var.loc["ward", "unique_values_abs"] == 3


def test_constant_features_outliers_and_totals():
    adata = read_table(pd.DataFrame({"same": [5] * 5, "wild": [1, 2, 3, 4, 95]}))
    adata.var["lab"] = [False, True]
    obs, var = pp.qc_metrics(adata, qc_vars=["lab"])
    assert (var["is_constant"].tolist(), var["iqr_outliers"].tolist()) == ([1, 0], [False, True])
    assert obs["pct_features_lab"].iloc[-1] == 95


def test_filters_count_values_and_a_zero_is_one():
    values = np.array([[0, np.nan, 1], [0, np.nan, np.nan], [0, 2, 3], [0, np.nan, 4]])
    adata = anndata.AnnData(sparse.csr_matrix(values))
    assert list(pp.filter_features(adata, max_missing_pct=25, copy=True).var["n_nonmissing"]) == [4, 3]
    pp.filter_observations(adata, min_vars=2, max_vars=2)
    assert list(adata.obs_names) == ["0", "3"]
    pp.missing_data_mask(adata, mask_values=[4])
    assert adata.layers["missing_data_mask"].toarray().tolist() == [[0, 1, 0], [0, 1, 1]]


def test_little_statistic_matches_a_direct_maximum_of_the_likelihood(values):
    values = (values[:, :3] - np.nanmean(values[:, :3], axis=0)) / np.nanstd(values[:, :3], axis=0)
    is_known = ~np.isnan(values)
    patterns = [
        (each, values[(is_known == each).all(axis=1)][:, each])
        for each in np.unique(is_known, axis=0)
        if each.any()
    ]

    def model(parameters):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = parameters[3:]
        return [
            (rows, parameters[:3][known], (root @ root.T)[np.ix_(known, known)]) for known, rows in patterns
        ]

    best = optimize.minimize(
        lambda each: -sum(stats.multivariate_normal.logpdf(*part).sum() for part in model(each)),
        [0, 0, 0, 1, 0, 1, 0, 0, 1],
    )
    expected = sum(
        len(rows) * (rows.mean(axis=0) - mean) @ np.linalg.solve(covariance, rows.mean(axis=0) - mean)
        for rows, mean, covariance in model(best.x)
    )
    statistic, freedom = little_statistic(values, pd.Index(list("abc")))
    assert statistic == pytest.approx(expected, rel=1e-3)
    assert freedom == sum(known.sum() for known, _ in patterns) - 3


def test_little_is_calibrated_and_finds_gaps_that_depend_on_values():
    random, p_values = np.random.default_rng(0), []
    for _ in range(60):
        values = random.normal(size=(200, 1)) + random.normal(size=(200, 4))
        p_values.append(
            pp.mcar_test(anndata.AnnData(np.where(random.random((200, 4)) < 0.2, np.nan, values)))
        )
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert pp.mcar_test(anndata.AnnData(values)) == 1
    values[values[:, 0] > 0.5, 1] = np.nan
    assert pp.mcar_test(anndata.AnnData(values)) < 1e-6
    with pytest.raises(InputError, match="'0', '4' follow exactly"):
        pp.mcar_test(anndata.AnnData(np.column_stack([values, 2 * values[:, 0]])))


def test_missingness_t_tests_match_scipy(adata, values):
    lacks_a = np.isnan(values[:, 0])
    expected = stats.ttest_ind(values[lacks_a, 1:], values[~lacks_a, 1:], equal_var=False, nan_policy="omit")
    assert_allclose(pp.mcar_test(adata, "ttest").loc["a"], [np.nan, *expected.pvalue])


@pytest.mark.parametrize(
    ("method", "reference"),
    [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)],
)
def test_correlations_match_scipy_pair_by_pair(adata, method, reference):
    adata.X[:, 1], adata.X[:, 5] = adata.X[:, 1].round(-1), 0.1
    adata.X[:, 4] = np.random.default_rng(0).normal(size=300)
    table = frame(adata)
    correlations, p_values, is_significant = pp.variable_correlations(
        adata, method=method, correction_method="fdr_bh"
    )
    pairs = [(one, other) for one in "abcde" for other in "abcde" if one < other]
    expected = np.array([tuple(reference(*table[list(pair)].dropna().to_numpy().T)) for pair in pairs])
    assert_allclose(
        [(correlations.loc[pair], p_values.loc[pair[::-1]]) for pair in pairs], expected, rtol=1e-6
    )
    assert [is_significant.loc[pair] for pair in pairs] == list(
        multipletests(expected[:, 1], method="fdr_bh")[0]
    )
    assert correlations["f"].isna().all()


def test_summaries_match_pandas_in_order_of_time(adata):
    adata.obs["day"] = -np.arange(300)
    statistics = ["first", "mean", "std", "count"]
    summary = pp.summarize_measurements(adata, groupby="site", statistics=statistics, time_key="day")
    expected = frame(adata)[::-1].groupby(adata.obs["site"].astype(str)).agg(statistics)
    assert_allclose(summary.X, expected.loc[summary.obs_names])
    assert (list(summary.var_names[:2]), list(summary.obs)) == (["a_first", "a_mean"], ["site"])


@pytest.mark.parametrize("method", ["iqr", "quantile", "zscore", "modified_zscore"])
def test_an_outlier_is_judged_within_its_group(method):
    cells = np.concatenate([np.resize([9, 10, 11], 60), np.resize([99, 100, 101], 60)]).astype(float)
    cells[:2] = 100, np.nan
    adata = read_table(pd.DataFrame({"x": cells, "sex": np.repeat(["f", "m"], 60)}), columns_obs_only="sex")
    pp.qc_lab_measurements(adata, method=method, groupby="sex")
    assert np.flatnonzero(adata.obs["x_outlier"]).tolist() == [0]
    assert_allclose(adata.obs["x_score"][:60], stats.zscore(cells[:60], nan_policy="omit"))


def test_reference_ranges_go_by_unit_sex_and_the_records_own_bounds():
    labs = pd.DataFrame(
        {
            "Hemoglobin": [125, 125, 180, None],
            "Hemoglobin A1c": [5.6, 9, 3, 5],
            "Glucose": [5, 5, 5, 5],
            "Sodium": [133, 133, 150, 140],
            "sodium_low": [130, None, None, None],
            "sex": ["F", "M", None, "F"],
        }
    )
    adata = read_table(labs, columns_obs_only=["sex", "sodium_low"])
    units = {"Hemoglobin": "g/L", "Hemoglobin A1c": "%", "Sodium": "mEq/L"}
    summary = pp.qc_reference_ranges(adata, {"Sodium": ("sodium_low", None)}, units=units, sex_key="sex")
    assert adata.obs.filter(like="_range").to_dict("list") == {
        "Hemoglobin_range": ["normal", "low", "high", np.nan],
        "Hemoglobin A1c_range": ["normal", "high", "low", "normal"],
        "Sodium_range": ["normal", "low", "high", "normal"],
    }
    assert summary.loc["Glucose", "not_judged"] == 4


def test_a_store_feature_finds_its_range_by_concept():
    var = pd.DataFrame(
        {"concept_id": 3016723, "statistic": ["max", "count"], "unit": "umol/L"}, ["high", "drawn"]
    )
    summary = pp.qc_reference_ranges(anndata.AnnData(np.array([[300.0, 2], [80, 1]]), var=var))
    assert summary[["low", "normal", "high"]].to_dict("split")["data"] == [[0, 1, 1]]
