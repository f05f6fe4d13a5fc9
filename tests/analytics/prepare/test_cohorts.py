import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

from analytics import pl, pp, tl
from analytics.comparison.table_one import Moments, finish_table_one, format_table_one
from analytics.data import column, frame
from analytics.reading import read_table


def bar_lengths(axes):
    return [bar.vertices[1, 0] for bar in axes.collections[0].get_paths()]


def test_table_one_matches_pandas_scipy_and_statsmodels(mimic):
    names = ["bmi", "age", "day_28_flg"]
    data = frame(mimic, [*names, "service_unit"])
    groups = data.groupby("service_unit", observed=True)
    table = tl.table_one(mimic, names, groupby="service_unit", nonnormal="age").set_index("variable")
    columns = ["count", "mean", "sd", "lower_quartile", "median", "upper_quartile"]
    assert_allclose(table.loc["bmi", columns], groups["bmi"].describe().drop(columns=["min", "max"]))
    assert table.loc["bmi", "missing"].sum() == 466
    assert_allclose(table.loc["day_28_flg", "percent"][3:], 100 * groups["day_28_flg"].mean())
    expected = {
        "age": stats.kruskal(*(each for _, each in groups["age"])).pvalue,
        "bmi": anova_oneway([each.dropna() for _, each in groups["bmi"]]).pvalue,
        "day_28_flg": stats.chi2_contingency(pd.crosstab(data["day_28_flg"], data["service_unit"])).pvalue,
    }
    assert_allclose(table.groupby("variable")["p_value"].first(), list(expected.values()))


def test_a_table_from_sufficient_statistics_alone():
    summaries = {
        "age": {"x": Moments(4, 10, 4), "y": Moments(3, 12, 4)},
        "milk first": {"x": {"yes": 3, "no": 1}, "y": {"yes": 1, "no": 3}},
        "lactate": {"x": Moments(1, 2.0, None)},
    }
    table = finish_table_one({"x": 4, "y": 4}, summaries)
    printed = format_table_one(table)
    assert printed.loc[("age, mean (SD)", "")].tolist() == ["1", "10.0 (2.0)", "12.0 (2.0)", "0.254", "1.00"]
    # Fisher's lady tasting tea, two-sided.
    assert printed.loc[("milk first, n (%)", "yes")].tolist()[1:4] == [
        "3 (75.0)",
        "1 (25.0)",
        f"{34 / 70:.3f}",
    ]
    assert printed.loc[("lactate, mean (SD)", "")].tolist() == ["7", "2.0 (-)", "- (-)", "", ""]


def test_the_stratified_table_survives_saving(mimic, tmp_path):
    adata = tl.stratified_table_one(mimic, groupby="aline_flg", columns=["age", "service_unit"], copy=True)
    adata.write_h5ad(tmp_path / "t.h5ad")
    saved = anndata.read_h5ad(tmp_path / "t.h5ad")
    assert saved.uns["stratified_table_one"]["table"].loc[0, ["0", "1"]].tolist() == ["792", "984"]
    assert len(pl.stratified_table_one(saved, save=tmp_path / "t.png").axes) == 2


def test_table_one_takes_a_test_of_ones_own_and_corrects_for_the_columns(mimic):
    def levene(*samples):
        return stats.levene(*samples).pvalue

    options = {"columns": ["age", "bmi"], "htest": {"age": levene}, "pval_adjust": "bonferroni"}
    adata = tl.stratified_table_one(mimic, groupby="aline_flg", missing=False, copy=True, **options)
    found, groups = adata.uns["stratified_table_one"], frame(mimic).groupby("aline_flg")
    expected = [
        levene(*(each for _, each in groups["age"])),
        stats.ttest_ind(*(each.dropna() for _, each in groups["bmi"]), equal_var=False).pvalue,
    ]
    assert_allclose(found["statistics"]["p_value"][::2], np.minimum(2 * np.array(expected), 1))
    assert list(found["table"])[2:] == ["0", "1", "P-Value (adjusted)", "SMD"]


def test_a_cohort_may_branch():
    adata = read_table(pd.DataFrame({"age": [70, 71, 12, 40, 50]}))
    tracker = tl.CohortTracker(adata)
    tracker(adata, "All")
    tracker(adata[:2], "Treated")
    tracker(adata[2:], "Untreated", parent="All")
    tracker(adata[3:], "Adults")
    assert tracker.flow["excluded"].tolist() == [0, 3, 2, 1]
    axes = tracker.plot_flowchart()
    assert [text for text in texts(axes) if "excluded" in text] == ["1 excluded"]


def texts(axes):
    return [each.get_text() for each in axes.texts if each.get_text()]


def row_labels(axes):
    return [each.get_text() for each in axes.get_yticklabels()]


def test_the_tracker_counts_rows_and_patients_down_to_none(tmp_path):
    adata = read_table(
        pd.DataFrame({"person_id": [1, 1, 2, 3], "age": [70, 71, 12, 40], "sex": list("ffmm")})
    )
    tracker = tl.CohortTracker(adata)
    tracker(adata, "All")
    tracker(adata[column(adata, "age") > 17], "Adults", "Under 18")
    tracker(adata[:0])
    assert tracker.flow[["rows", "patients", "excluded"]].to_numpy().tolist() == [
        [4, 3, 0],
        [3, 2, 1],
        [0, 0, 3],
    ]
    assert tracker.tracked_tables[1].loc[("sex, n (%)", "f"), "Overall"] == "2 (66.7)"
    assert texts(tracker.plot_flowchart(save=tmp_path / "flow.png"))[1:3] == [
        "Adults\nn = 3 (2 patients)",
        "Under 18\n1 excluded",
    ]
    assert texts(tracker.plot_cohort_barplot(save=tmp_path / "bars.png").axes[1]) == [
        "50%",
        "67%",
        "50%",
        "33%",
    ]


def test_missingness_plots_show_the_emptiest_features(mixed, tmp_path):
    shares = frame(mixed).isna().mean().sort_values(ascending=False, kind="stable")[:4]
    options = {"max_cols": 4, "save": tmp_path / "plot.svg"}
    assert_allclose(bar_lengths(pl.missing_values_barplot(mixed, **options)), shares)
    for plot in pl.missing_values_heatmap, pl.missing_values_dendrogram:
        assert sorted(row_labels(plot(mixed, **options))) == sorted(shares.index)


def test_correlation_plots_draw_the_correlations(adata, tmp_path):
    expected = frame(adata).corr()
    assert_allclose(pl.variable_correlations(adata, save=tmp_path / "a.svg").images[0].get_array(), expected)
    strongest = bar_lengths(pl.variable_dependencies(adata, save=tmp_path / "b.svg"))[0]
    assert strongest == pytest.approx(np.triu(expected, 1).max())


def test_a_time_series_is_the_median_or_one_patient(tmp_path):
    adata = read_table(
        pd.DataFrame(
            {"person_id": [1, 2, 3] * 2, "hour": [5] * 3 + [0] * 3, "pulse": [60, 70, 110, 90, 95, None]}
        ),
        columns_obs_only="hour",
    )
    assert pl.timeseries(adata, save=tmp_path / "a.svg").lines[0].get_xydata().tolist() == [
        [0, 92.5],
        [5, 70],
    ]
    assert pl.timeseries(adata, obs_names=1, save=tmp_path / "b.svg").lines[0].get_ydata().tolist() == [
        90,
        60,
    ]


@pytest.mark.slow
class TestDiabetes130:
    """The figures of the ehrapy paper (Heumos et al. 2024), and the set's own counts."""

    @pytest.fixture
    def medications(self, diabetes):
        return diabetes[:, ["num_medications", "time_in_hospital"]].copy()

    def test_counts(self, diabetes):
        assert (diabetes.n_obs, diabetes.obs["person_id"].nunique()) == (101_766, 71_518)
        assert column(diabetes, "readmitted").value_counts().to_dict() == {
            "NO": 54_864,
            ">30": 35_545,
            "<30": 11_357,
        }
        assert round(100 * (column(diabetes, "A1Cresult") != "None").mean(), 1) == 16.7
        _, var = pp.qc_metrics(diabetes[:, ["weight", "A1Cresult", "num_medications"]].copy())
        assert var["missing_values_pct"].round(1).tolist() == [96.9, 0, 0]
        assert round(var.loc["num_medications", "mean"], 2) == 16.02
        assert round(var.loc["num_medications", "standard_deviation"], 1) == 8.1

    def test_mean_imputing_three_tenths_shrinks_the_deviation(self, medications):
        medications.X[np.random.default_rng(0).random(medications.n_obs) < 0.3, 0] = np.nan
        assert pp.mcar_test(medications) > 0.01
        pp.simple_impute(medications)
        assert medications.X[:, 0].mean() == pytest.approx(16.02, abs=0.05)
        assert round(medications.X[:, 0].std(), 1) == 6.8

    def test_a_forest_undoes_the_bias_of_gaps_that_follow_the_stay(self, medications):
        chance = stats.logistic.cdf(stats.zscore(medications.X[:, 1]) * 1.2 - 0.6)
        medications.X[np.random.default_rng(0).random(medications.n_obs) < chance, 0] = np.nan
        assert pp.mcar_test(medications) < 1e-4
        assert pp.simple_impute(medications, copy=True).X[:, 0].mean() < 15
        pp.miss_forest_impute(medications, n_estimators=10)
        assert medications.X[:, 0].mean() == pytest.approx(16.02, abs=0.1)

    def test_selecting_medicare_makes_the_cohort_whiter(self, diabetes):
        tracker = tl.CohortTracker(diabetes, ["race"])
        tracker(diabetes)
        tracker(diabetes[column(diabetes, "payer_code") == "MC"])
        before, after = tracker.statistics.query("level == 'Caucasian'")["percent"]
        assert after > before + 3
