import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from anndata import AnnData
from scipy import sparse, stats

from analytics import pp, tl
from analytics.reading import read_table
from omop_adapter.errors import InputError

NUMBERS, CATEGORIES = ["sodium", "doses", "change"], ["smoker", "frail", "ward"]


@pytest.fixture
def table():
    random, rows = np.random.default_rng(0), 600
    group = random.choice(list("abc"), rows)
    is_a = group == "a"
    table = pd.DataFrame(
        {
            "group": group,
            "sodium": random.normal(140 - 4 * is_a, 2 + 2 * is_a),
            "doses": random.poisson(0.5 + is_a).astype(float),
            "change": random.normal(size=rows).round().clip(-1),
            "smoker": (random.random(rows) < 0.1 + 0.5 * is_a).astype(float),
            "frail": (random.random(rows) < 0.3).astype(float),
            "ward": np.where(
                is_a & (random.random(rows) < 0.3), "north", random.choice(["north", "south", "east"], rows)
            ),
        }
    )
    for name in ("sodium", "frail", "ward"):
        table.loc[random.random(rows) < 0.1, name] = np.nan
    return table


def ranking(table, form=np.asarray, **options):
    adata = read_table(table, columns_obs_only=[name for name in ("group", "person_id") if name in table])
    adata.X = form(adata.X)
    tl.rank_features_groups(adata, "group", **options)
    return tl.rank_features_groups_df(adata).set_index(["group", "names"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("reference", ["rest", "b"])
@pytest.mark.parametrize("method", ["t-test", "wilcoxon"])
def test_every_test_matches_scipy(table, form, reference, method):
    found = ranking(table, form, reference=reference, num_cols_method=method)
    for group in "ac":
        is_inside = table["group"] == group
        is_outside = ~is_inside if reference == "rest" else table["group"] == reference
        for name in NUMBERS:
            sides = table[name][is_inside].dropna(), table[name][is_outside].dropna()
            if method == "t-test":
                expected = stats.ttest_ind(*sides, equal_var=False)
                assert found.loc[(group, name), "scores"] == pytest.approx(expected.statistic)
            else:
                expected = stats.mannwhitneyu(*sides, use_continuity=False)
            assert found.loc[(group, name), "pvals"] == pytest.approx(expected.pvalue, rel=1e-6, abs=0)
            assert found.loc[(group, name), "means"] == pytest.approx(sides[0].mean())
        for name in CATEGORIES:
            counts = pd.crosstab(table[name][is_inside | is_outside], is_inside)
            expected = stats.chi2_contingency(counts, lambda_="log-likelihood")
            assert list(found.loc[(group, name), ["scores", "pvals"]]) == pytest.approx(
                expected[:2], rel=1e-6
            )
        p = found.loc[group, "pvals"]
        np.testing.assert_allclose(found.loc[group, "pvals_adj"], stats.false_discovery_control(p))
        assert p.is_monotonic_increasing


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("chi-square", "pearson"),
        *((each, each) for each in ("freeman-tukey", "mod-log-likelihood", "neyman", "cressie-read")),
    ],
)
def test_other_divergences_match_scipy(table, method, name):
    found = ranking(table, cat_cols_method=method, correction_method="bonferroni").loc[("a", "ward")]
    expected = stats.chi2_contingency(pd.crosstab(table["ward"], table["group"] == "a"), lambda_=name)
    assert found["pvals_adj"] == pytest.approx(6 * expected.pvalue)


def test_direction_and_ratio_are_in_the_features_own_units(table):
    found = ranking(table, rankby_abs=False).loc["a"]
    means = table.groupby(table["group"] == "a")["doses"].mean()
    assert found.index[-1] == "sodium"
    assert found.loc["doses", "logfoldchanges"] == pytest.approx(np.log2(means[True] / means[False]))
    assert np.isnan(found.loc["change", "logfoldchanges"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_repeated_visits_get_the_sandwich_error(table, form):
    visits = table.assign(person_id=range(len(table))).loc[np.random.default_rng(1).integers(0, 200, 900)]
    visits = visits.reset_index(drop=True)
    visits.loc[::7, "group"] = "b"
    alone, found = ranking(visits.drop(columns="person_id"), form), ranking(visits, form)
    for name, power in (("sodium", 2), ("doses", 2), ("smoker", 1), ("frail", 1)):
        known = visits.dropna(subset=name)
        model = sm.OLS(known[name], sm.add_constant((known["group"] == "a").astype(float)))
        clustered = model.fit(
            cov_type="cluster", cov_kwds={"groups": known["person_id"], "use_correction": False}
        )
        design_effect = (clustered.bse.iloc[1] / model.fit(cov_type="HC0").bse.iloc[1]) ** 2
        assert (
            alone.loc[("a", name), "scores"] / found.loc[("a", name), "scores"]
        ) ** power == pytest.approx(design_effect)


@pytest.mark.parametrize("method", ["t-test", "wilcoxon"])
def test_repeated_visits_do_not_make_false_findings(method):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(150, 200))).add_prefix("number")
    people = people.join(pd.DataFrame(random.choice(list("xyz"), (150, 60))).add_prefix("level"))
    people = people.assign(group=random.choice(list("ab"), 150), person_id=range(150))
    visits = people.loc[people.index.repeat(6)].reset_index(drop=True)
    assert (ranking(visits.drop(columns="person_id"), num_cols_method=method)["pvals"] < 0.05).mean() > 0.3
    assert 0.02 < (ranking(visits, num_cols_method=method)["pvals"] < 0.05).mean() < 0.09


def test_a_small_group_without_a_rare_count_is_no_finding():
    counts = np.where(np.arange(20_000) % 100 == 50, 2.0, 0)
    found = ranking(pd.DataFrame({"group": np.where(np.arange(20_000) < 20, "few", "many"), "stays": counts}))
    assert (found["pvals"] > 0.5).all()


@pytest.mark.parametrize("method", ["t-test", "wilcoxon"])
def test_what_cannot_be_tested_comes_last_without_a_p(table, method):
    table = table.assign(constant=0.1, unmeasured=table["sodium"].where(table["group"] != "a"))
    found = ranking(table, num_cols_method=method).loc["a"]
    assert set(found.index[-2:]) == set(found.index[found["pvals_adj"].isna()]) == {"constant", "unmeasured"}


def test_obs_columns_are_ranked_and_the_grouping_itself_is_not(table):
    adata = pp.encode(read_table(table, columns_obs_only=["sodium", "ward"]), autodetect=True)
    tl.rank_features_groups(adata, "group", field_to_rank="layer_and_obs")
    found = tl.rank_features_groups_df(adata).set_index(["group", "names"])
    pd.testing.assert_series_equal(found["pvals"].sort_index(), ranking(table)["pvals"].sort_index())


def test_the_filter_keeps_markers_and_measurements(table):
    adata = read_table(table, columns_obs_only=["group", "ward"])
    tl.rank_features_groups(adata, "group")
    tl.filter_rank_features_groups(adata)
    kept = (
        tl.rank_features_groups_df(adata, key="rank_features_groups_filtered")
        .groupby("group")["names"]
        .agg(set)
    )
    assert kept.to_dict() == {"a": {"sodium", "smoker", "doses"}, "b": {"sodium"}, "c": {"sodium"}}
    assert len(tl.rank_features_groups_df(adata)) == 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "d"}, "no group named 'd'"),
        ({"num_cols_method": "anova"}, "num_cols_method must be one of"),
        ({"columns_to_rank": {"var_names": ["sodum"]}}, "Did you mean 'sodium'"),
        ({"groups": ["a"], "reference": "a"}, "nothing to compare"),
    ],
)
def test_bad_settings_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        ranking(table, **options)


@pytest.mark.parametrize("model", ["rf", "regression", "svm"])
@pytest.mark.parametrize("outcome", ["stay", "died"])
def test_supervised_ranking_finds_the_planted_features(model, outcome):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 5)) * [1, 100, 1, 1, 1], columns=list("abcde"))
    signal = 2 * table["a"] - table["b"] / 100
    table[outcome] = signal if outcome == "stay" else (signal > 0).astype(float)
    adata = read_table(table)
    options = {"n_estimators": 20, "max_features": 3} if model == "rf" else {}
    for importance in ("model", "permutation"):
        score = tl.rank_features_supervised(
            adata, outcome, model=model, importance=importance, return_score=True, **options
        )
        assert list(adata.var["feature_importances"].abs().nlargest(2).index) == ["a", "b"]
        assert score > 0.8
    assert np.isnan(adata.var.loc[outcome, "feature_importances"])


def test_supervised_ranking_cannot_learn_a_patient_by_heart():
    random, people = np.random.default_rng(0), np.repeat(np.arange(200), 5)
    obs = pd.DataFrame({"died": random.integers(0, 2, 200)[people]}, map(str, range(1_000)))
    adata = AnnData(random.normal(size=(200, 6))[people], obs)
    assert tl.rank_features_supervised(adata, "died", return_score=True, n_estimators=20) > 0.9
    adata.obs["person_id"] = people
    assert tl.rank_features_supervised(adata, "died", return_score=True, n_estimators=20) < 0.7


def test_an_outcomes_own_indicators_are_not_inputs(table):
    adata = pp.encode(read_table(table[["group", "doses", "change"]]), autodetect=True)
    for outcome in ("group", "ehrapycat_group_a"):
        tl.rank_features_supervised(adata, outcome, model="regression")
        assert list(adata.var["feature_importances"].dropna().index) == ["doses", "change"]


def test_logreg_ranks_by_what_a_feature_adds_to_the_others():
    random = np.random.default_rng(0)
    cause, other = random.normal(size=(2, 4_000))
    features = pd.DataFrame({"echo": cause + 0.5 * random.normal(size=4_000), "cause": cause, "other": other})
    is_ill = random.logistic(size=4_000) < 2 * cause - 0.7 * other
    adata = read_table(features.assign(ill=np.where(is_ill, "yes", "no")), columns_obs_only="ill")
    tl.rank_features_groups(adata, "ill", num_cols_method="logreg")
    found = tl.rank_features_groups_df(adata, "yes")
    assert found["names"].tolist() == ["cause", "other", "echo"]
    expected = sm.Logit(is_ill, sm.add_constant(features / features.std())).fit(disp=False).params
    np.testing.assert_allclose(found["scores"], expected[found["names"]], atol=0.03)
