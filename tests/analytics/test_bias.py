import anndata
import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy import sparse, stats
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

import sequela as sq
from examples import diabetes_bias

ROWS = 4000


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    group = random.choice(["a", "b", "c/d"], ROWS, p=[0.5, 0.3, 0.2])
    risk = random.normal(size=ROWS)
    return pd.DataFrame(
        {
            "group": group,
            "proxy": 1e6 + 4 * (group == "b") + random.normal(size=ROWS),
            "noise": np.where(random.random(ROWS) < 0.2, np.nan, random.normal(size=ROWS)),
            "payer": np.where(random.random(ROWS) < np.where(group == "c/d", 0.4, 0.1), "public", "private"),
            "rare": random.random(ROWS) < 0.1,
            "marker": risk - (group == "b"),
            "event": random.random(ROWS) < 1 / (1 + np.exp(-2 * risk)),
        }
    )


def encoded(table, **reading):
    return sq.pp.encode(sq.read_table(table, **reading), autodetect=True)


@pytest.mark.parametrize("in_obs", [[], ["group"]])
def test_planted_biases_are_found_and_no_others(table, in_obs):
    found = sq.pp.detect_bias(encoded(table, columns_obs_only=in_obs), ["group"])
    ((_, feature, correlation),) = (
        found["feature_correlations"].query("`Feature 1`.str.endswith('_b')").to_numpy()
    )
    assert (feature, correlation) == (
        "proxy",
        pytest.approx(stats.spearmanr(table["group"] == "b", table["proxy"])[0]),
    )
    assert set(found["standardized_mean_differences"]["Compared Feature"]) == {"proxy", "marker"}
    shares = found["categorical_value_counts"]
    assert set(shares["Compared Feature"]) == {"payer"}
    is_public, is_inside = table["payer"] == "public", table["group"] == "c/d"
    assert shares.iloc[0, 1:6].tolist() == pytest.approx(
        ["c/d", "payer", "public", 100 * is_public[is_inside].mean(), 100 * is_public[~is_inside].mean()]
    )
    assert found["feature_importances"]["Predicted Feature"].tolist() == ["proxy"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_mean_differences_leave_out_missing_values_and_groups(table, form, tmp_path):
    table.loc[:99, "group"] = None
    adata = encoded(table)
    adata.X = form(adata.X)
    sq.pp.detect_bias(adata, "all")
    adata.write_h5ad(tmp_path / "saved.h5ad")
    known = table.dropna(subset="group")
    inside, outside = (
        known.loc[(known["group"] == "b") == side, ["proxy", "noise"]] for side in (True, False)
    )
    expected = (inside.mean() - outside.mean()) / np.sqrt((inside.var() + outside.var()) / 2)
    found = anndata.read_h5ad(tmp_path / "saved.h5ad").uns["smd"]["group"]["b"]
    np.testing.assert_allclose(found[expected.index], expected, rtol=1e-6)


def test_a_copy_leaves_the_input_alone(table):
    adata = encoded(table)
    _, copy = sq.pp.detect_bias(adata, "proxy", run_feature_importances=False, copy=True)
    assert "bias" in copy.uns
    assert "bias" not in adata.uns


def test_a_split_keeps_patients_whole_and_shares_out_a_rare_outcome(table):
    table["person_id"] = np.random.default_rng(1).integers(0, 500, ROWS)
    adata = sq.read_table(table)
    sq.pp.split_by_patient(adata, 0.3, stratify="rare")
    is_test = (adata.obs["split"] == "test").to_numpy()
    assert not set(table["person_id"][is_test]) & set(table["person_id"][~is_test])
    assert is_test.mean() == pytest.approx(0.3, abs=0.01)
    assert is_test[table["rare"]].mean() == pytest.approx(0.3, abs=0.04)
    shuffled = sq.pp.split_by_patient(
        sq.read_table(table.sample(frac=1, random_state=0)), 0.3, stratify="rare", copy=True
    )
    assert (shuffled.obs["split"][adata.obs_names] == adata.obs["split"]).all()


def test_risk_is_never_learnt_from_the_same_patient():
    """Each patient has ten equal rows and a random outcome, so only a leak could predict it."""
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(120, 5))).add_prefix("x")
    people = people.assign(event=random.random(120) < 0.5, person_id=range(120))
    table = pd.concat([people] * 10, ignore_index=True)
    scores = {}
    for name, rows in {"by patient": table, "by row": table.drop(columns="person_id")}.items():
        adata = sq.tl.predict_risk(sq.read_table(rows), "event", model="boosting", folds=2, copy=True)
        scores[name] = roc_auc_score(table["event"], adata.obs["risk"])
    assert scores["by patient"] < 0.65 < 0.9 < scores["by row"]


def noise(rows=200, **columns):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 40))).add_prefix("x")
    return table.assign(event=random.random(rows) < 0.3, **columns)


def test_many_rare_features_do_not_make_risks_worse_than_the_base_rate():
    random = np.random.default_rng(0)
    table = pd.DataFrame(1.0 * (random.random((800, 100)) < 0.03)).add_prefix("code ")
    table["age"] = random.normal(size=800)
    event = random.logistic(size=800) < table["age"] - 3
    risk = sq.tl.predict_risk(sq.read_table(table.assign(event=event)), "event", copy=True).obs["risk"]
    assert log_loss(event, risk) < log_loss(event, np.full(800, event.mean()))


def test_training_rows_are_not_scored_by_a_model_that_saw_them():
    adata = sq.read_table(noise())
    sq.pp.split_by_patient(adata)
    sq.tl.predict_risk(adata, "event", split_key="split")
    is_training = (adata.obs["split"] == "train").to_numpy()
    assert roc_auc_score(noise()["event"][is_training], adata.obs["risk"][is_training]) < 0.6


@pytest.mark.filterwarnings("ignore:Observation names")
def test_oversampled_copies_of_a_row_stay_in_one_fold():
    adata = sq.pp.balanced_sample(sq.read_table(noise()), key="event", method="RandomOverSampler", copy=True)
    sq.tl.predict_risk(adata, "event")
    assert (adata.obs.groupby(level=0)["risk"].std().dropna() < 1e-12).all()


def test_a_split_that_divides_patients_is_refused():
    adata = sq.read_table(noise(person_id=np.arange(200) // 2))
    adata.obs["split"] = ["train"] * 101 + ["test"] * 99
    with pytest.raises(sq.InputError, match="1 patients are on both sides"):
        sq.tl.predict_risk(adata, "event", split_key="split")


@pytest.mark.parametrize("otherwise", [0, np.nan])
def test_a_feature_recorded_with_the_outcome_is_refused_unless_named(otherwise):
    adata = sq.read_table(
        noise(**{"day of death": lambda rows: (rows["x0"] + 9).where(rows["event"], otherwise)})
    )
    with pytest.raises(sq.InputError, match="'day of death' alone tells 'event'"):
        sq.tl.predict_risk(adata, "event")
    with pytest.warns(UserWarning, match="alone tells"):
        sq.tl.predict_risk(adata, "event", features=["day of death", "x1"])


def test_gaps_filled_from_the_outcome_are_refused(table):
    rows = table[["noise", "marker", "event"]].iloc[:300]
    with pytest.raises(sq.InputError, match="knn_impute filled gaps"):
        sq.tl.predict_risk(sq.pp.knn_impute(sq.read_table(rows), copy=True), "event")
    apart = sq.pp.knn_impute(sq.read_table(rows, columns_obs_only="event"), copy=True)
    assert sq.tl.predict_risk(apart, "event", copy=True).obs["risk"].between(0, 1).all()


def test_metrics_are_those_of_fairlearn_with_wilson_intervals(table):
    found = sq.tl.metrics_by_group(sq.read_table(table), "event", "marker", "group", threshold=0)
    functions = {
        "selection_rate": metrics.selection_rate,
        "false_negative_rate": metrics.false_negative_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "balanced_accuracy": balanced_accuracy_score,
    }
    calls = (table["marker"] >= 0).astype(int)
    expected = metrics.MetricFrame(
        metrics=functions, y_true=table["event"].astype(int), y_pred=calls, sensitive_features=table["group"]
    )
    np.testing.assert_allclose(found[list(functions)], [*expected.by_group.to_numpy(), expected.overall])
    interval = stats.binomtest(calls.sum(), ROWS).proportion_ci(method="wilson")
    assert found.loc["(all)", ["selection_rate_lower", "selection_rate_upper"]].tolist() == pytest.approx(
        interval
    )


def test_repeating_a_patients_row_does_not_narrow_an_interval(table):
    once, thrice = (
        sq.tl.metrics_by_group(
            sq.read_table(pd.concat([table.assign(person_id=range(ROWS))] * times, ignore_index=True)),
            "event",
            "marker",
            "group",
        )
        for times in (1, 3)
    )
    np.testing.assert_allclose(once.filter(like="_lower"), thrice.filter(like="_lower"))


@pytest.mark.parametrize("constraints", ["false_negative_rate_parity", "equalized_odds"])
def test_thresholds_by_group_close_a_planted_gap_on_other_patients(table, constraints, tmp_path):
    adata = sq.read_table(table)
    sq.pp.split_by_patient(adata, 0.5)
    sq.tl.predict_risk(adata, "event", features="marker", split_key="split")
    sq.tl.mitigate_thresholds(adata, "event", "risk", "group", constraints=constraints)
    before, after = (
        sq.tl.metrics_by_group(adata, "event", name, "group", split_key="split")["false_negative_rate"]
        for name in ("risk", "decision")
    )
    assert before["b"] - before["a"] > 0.25
    assert abs(after["b"] - after["a"]) < 0.12
    adata.write_h5ad(tmp_path / "saved.h5ad")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda adata: sq.pp.detect_bias(adata, "group"), "sq.pp.encode"),
        (lambda adata: sq.pp.detect_bias(adata[:, ["proxy", "noise"]], "proxi"), "Did you mean 'proxy'"),
        (lambda adata: sq.tl.predict_risk(adata, "payer"), "'payer' must hold only 0 and 1"),
        (lambda adata: sq.tl.predict_risk(adata, "event", features=["event"]), "not the outcome"),
        (lambda adata: sq.tl.mitigate_thresholds(adata, "event", "marker", "group"), "split_by_patient"),
        (
            lambda adata: sq.tl.mitigate_thresholds(adata, "event", "marker", "event", split_key=None),
            "lack one value",
        ),
        (lambda adata: sq.pl.metrics_by_group(adata), "Run sq.tl.metrics_by_group"),
    ],
)
def test_refusals(table, call, message):
    with pytest.raises(sq.InputError, match=message):
        call(sq.read_table(table))


@pytest.mark.slow
def test_the_diabetes_example_agrees_with_the_paper(shared_data, tmp_path):
    results = diabetes_bias.main(shared_data, tmp_path)
    before, after = results["one threshold"], results["thresholds by race"]
    assert before.loc["(all)", "balanced_accuracy"] == pytest.approx(0.59, abs=0.01)
    assert before["false_negative_rate"].idxmax() == before["selection_rate"].idxmin() == "Unknown"
    assert np.ptp(after["false_negative_rate"]) < np.ptp(before["false_negative_rate"])
    assert {path.name for path in tmp_path.iterdir()} == {"differences.png", "rates.png"}


@pytest.mark.parametrize("visits", [1, 20])
def test_tiny_groups_are_flagged_only_beyond_chance(visits):
    values = np.random.default_rng(0).normal(size=(600, 30))
    group = np.r_[np.arange(40) // 4, np.full(560, 10)]
    values[group == 0, 0] += 4
    obs = pd.DataFrame({"ward": np.array(list("abcdefghijk"))[group], "person_id": np.arange(600)})
    obs = pd.concat([obs] * visits, ignore_index=True).rename(index=str)
    adata = anndata.AnnData(np.tile(values, (visits, 1)), obs)
    found = sq.pp.detect_bias(adata, "ward", run_feature_importances=False)["standardized_mean_differences"]
    assert (adata.uns["smd"]["ward"].abs() > 0.5).to_numpy().sum() > 50
    assert found[["Sensitive Group", "Compared Feature"]].to_numpy().tolist() == [["a", "0"]]
