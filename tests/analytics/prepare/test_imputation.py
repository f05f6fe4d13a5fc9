import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import KNNImputer, SimpleImputer

from analytics import pp
from analytics.data import column, dense, frame, numeric_matrix, recorded_steps
from analytics.reading import read_table
from omop_adapter.errors import InputError

MODELS = [
    ("knn_impute", {}),
    ("knn_impute", {"backend": "scikit-learn"}),
    ("miss_forest_impute", {"n_estimators": 16}),
    ("mice_forest_impute", {"n_estimators": 12, "iterations": 2}),
]
IMPUTERS = [("simple_impute", {}), *MODELS]


def error(filled, truth, is_hidden):
    return np.sqrt(np.nanmean(np.square((filled - truth) / np.nanstd(truth, axis=0))[is_hidden]))


@pytest.mark.parametrize(("name", "settings"), IMPUTERS)
def test_gaps_are_filled_with_valid_values_and_remembered(mixed, name, settings, tmp_path):
    before = mixed.X.copy()
    getattr(pp, name)(mixed, "a", **settings)
    assert_array_equal(mixed.X[:, 1:], before[:, 1:])
    getattr(pp, name)(mixed, **settings)
    assert_array_equal(mixed.X[~np.isnan(before)], before[~np.isnan(before)])
    assert not np.isnan(mixed.X).any()
    assert set(mixed.X[:, 6]) == {0, 1, 2}
    assert set(column(mixed, "flag")) == {0, 1}
    mixed.write_h5ad(tmp_path / "t.h5ad")
    saved = anndata.read_h5ad(tmp_path / "t.h5ad")
    assert_array_equal(saved.layers["missing_data_mask"], np.isnan(before))
    assert settings.items() <= recorded_steps(saved)[-1]["settings"].items()


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("name", "settings"), IMPUTERS)
def test_a_missing_category_is_not_encoded_and_gets_exactly_one_level(mixed, name, settings, is_sparse):
    encoded = pp.encode(mixed, autodetect=True, sparse=is_sparse)
    assert list(encoded.var_names[:4]) == [
        "ehrapycat_ward_day",
        "ehrapycat_ward_general",
        "ehrapycat_ward_intensive",
        "a",
    ]
    assert_array_equal(np.isnan(dense(encoded.X)[:, :3]).all(axis=1), column(mixed, "ward").isna())
    getattr(pp, name)(encoded, **settings)
    assert (np.sort(dense(encoded.X)[:, :3]) == [0, 0, 1]).all()


@pytest.mark.filterwarnings("ignore:Over 70%")
@pytest.mark.parametrize(("name", "settings"), IMPUTERS)
def test_what_could_not_be_filled_is_named_and_a_single_value_is_enough(adata, name, settings):
    adata.X[:, 2], adata.X[1:, 3], adata.X[5] = np.nan, np.nan, np.nan
    adata.X[0, 3] = 7
    with pytest.warns(UserWarning, match="'c' could not be filled"):
        getattr(pp, name)(adata, **settings)
    assert np.isnan(adata.X).any(axis=0).tolist() == [False, False, True, False, False, False]
    assert_allclose(adata.X[:, 3], 7)


@pytest.mark.parametrize(("name", "settings"), MODELS)
def test_a_lone_feature_and_a_tiny_table(name, settings):
    adata = anndata.AnnData(np.array([[2.0], [np.nan], [4.0]]))
    getattr(pp, name)(adata, **settings)
    assert 2 <= adata.X[1, 0] <= 4


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent"])
def test_simple_matches_scikit_learn(adata, values, strategy):
    pp.simple_impute(adata, strategy=strategy)
    assert_allclose(adata.X, SimpleImputer(strategy=strategy).fit_transform(values))


def test_explicit_values_include_zero_and_new_labels(mixed):
    gaps = frame(mixed).isna()
    with pytest.raises(InputError, match="'a' holds numbers"):
        pp.explicit_impute(mixed, "unknown")
    pp.explicit_impute(mixed, {"a": 0, "ward": "unknown", "default": -1})
    assert [set(frame(mixed)[name][gaps[name]]) for name in ("a", "ward", "b")] == [{0}, {"unknown"}, {-1}]


def test_the_scikit_learn_backend_is_its_imputer(adata, values):
    pp.knn_impute(adata, n_neighbors=3, backend="scikit-learn")
    assert_allclose(adata.X, KNNImputer(n_neighbors=3).fit_transform(values))


def test_knn_averages_the_nearest_rows_that_have_a_value_whatever_the_units():
    x = np.arange(200.0) ** 1.1
    y = np.where(np.arange(200) < 150, np.nan, 1e6 * x)
    adata = anndata.AnnData(np.column_stack([x, x, x, x, y]))
    with pytest.warns(UserWarning, match="Over 70%"):
        pp.knn_impute(adata, n_neighbors=40)
    assert y[150:190].mean() - 1e-3 <= adata.X[0, 4] <= y[150:].mean()


def test_errors_on_real_patients_are_no_worse_than_scikit_learn(mimic):
    names = [name for name, cells in frame(mimic).items() if cells.nunique() > 24]
    truth = numeric_matrix(mimic, names)[:700]
    is_hidden = np.random.default_rng(0).random(truth.shape) < 0.2
    given = np.where(is_hidden, np.nan, truth)
    scaler = np.nanstd(given, axis=0)
    theirs = error(KNNImputer().fit_transform(given / scaler) * scaler, truth, is_hidden)
    for name, settings in [("knn_impute", {}), ("miss_forest_impute", {"n_estimators": 40})]:
        assert (
            error(getattr(pp, name)(anndata.AnnData(given), copy=True, **settings).X, truth, is_hidden)
            < 1.02 * theirs
        )


def test_the_forest_learns_a_curve_as_well_as_extra_trees():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (800, 4))
    y = np.sin(2 * x[:, 0]) * x[:, 1] + 0.1 * random.normal(size=800)
    adata = anndata.AnnData(np.column_stack([x, np.where(np.arange(800) < 200, np.nan, y)]))
    pp.miss_forest_impute(adata, max_iter=1)
    theirs = ExtraTreesRegressor(random_state=0).fit(x[200:], y[200:]).predict(x[:200])
    assert np.std(adata.X[:200, 4] - y[:200]) < 1.1 * np.std(theirs - y[:200])


@pytest.mark.parametrize(("name", "settings"), MODELS[2:])
def test_one_mistyped_value_does_not_spread(name, settings):
    values = np.random.default_rng(0).normal(7.4, 0.05, (400, 3))
    values[:100, 0], values[100, 0] = np.nan, 735
    assert getattr(pp, name)(anndata.AnnData(values), copy=True, **settings).X[:100, 0].max() < 8.5


def test_mice_draws_observed_values_with_their_spread_and_repeats_with_its_seed():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 3))
    y = x[:, 0] + random.normal(size=1500)
    adata = anndata.AnnData(np.column_stack([x, np.where(np.arange(1500) < 500, np.nan, y)]))
    first, again, other = (
        pp.mice_forest_impute(adata, iterations=1, out_of_bag=True, random_state=seed, copy=True).X[:500, 3]
        for seed in (1, 1, 2)
    )
    assert np.isin(first, y[500:]).all()
    assert first.std() == pytest.approx(np.sqrt(2), rel=0.1)
    assert np.polyfit(x[:500, 0], first, 1)[0] == pytest.approx(1, abs=0.2)
    assert_array_equal(first, again)
    assert (first != other).mean() > 0.9


@pytest.mark.parametrize(
    ("fallback", "expected"),
    [(None, [5, np.nan, 5, 1, np.nan, 1]), ("bfill", [5, 5, 5, 1, np.nan, 1]), ("mean", [5, 3, 5, 1, 3, 1])],
)
def test_values_are_carried_forward_in_time_and_never_to_another_patient(fallback, expected):
    visits = pd.DataFrame(
        {"person_id": [1, 1, 1, 2, 3, 2], "day": [9, 1, 4, 1, 5, 2], "x": [None, None, 5, 1, None, None]}
    )
    adata = read_table(visits, columns_obs_only="day")
    pp.locf_impute(adata, time_key="day", fallback_method=fallback)
    assert_array_equal(adata.X.ravel(), expected)


def test_a_layer_with_a_time_axis(values):
    series = values.reshape(60, 5, 6).swapaxes(1, 2)
    adata = anndata.AnnData(shape=(60, 6), layers={"times": series.copy()})
    carried = pp.locf_impute(adata, layer="times", fallback_method=None, copy=True).layers["times"]
    assert_array_equal(carried[:, 2], pd.DataFrame(series[:, 2]).ffill(axis=1))
    for step in pp.knn_impute, pp.scale_norm:
        flat = step(anndata.AnnData(values), copy=True).X
        assert_allclose(
            step(adata, layer="times", copy=True).layers["times"].swapaxes(1, 2).reshape(-1, 6), flat
        )
    assert_allclose(
        pp.summarize_measurements(adata, layer="times", statistics=["max"]).X, np.fmax.reduce(series, axis=2)
    )


@pytest.mark.parametrize(("name", "settings"), IMPUTERS[:4])
def test_a_new_row_depends_on_the_training_data_and_on_no_other_new_row(mixed, name, settings):
    steps = pp.Preprocessor([("encode", {"autodetect": True}), (name, settings), "winsorize", "scale_norm"])
    train = steps.fit_transform(mixed[:200])
    by_hand = pp.encode(mixed[:200], autodetect=True)
    getattr(pp, name)(by_hand, **settings)
    pp.winsorize(by_hand)
    pp.scale_norm(by_hand)
    assert_allclose(train.X, by_hand.X)

    new = mixed[200:].copy()
    alone = steps.transform(new[:20]).X
    new.X[20:, :6] *= 1000
    assert_allclose(steps.transform(new).X[:20], alone)
    assert not np.isnan(alone).any()


def test_new_data_read_on_its_own_is_matched_by_label():
    steps = pp.Preprocessor(
        [("filter_features", {"min_obs": 2}), ("encode", {"autodetect": True}), "simple_impute"]
    )
    with pytest.raises(InputError, match="not been fitted"):
        steps.transform(anndata.AnnData(np.ones((1, 1))))
    steps.fit(
        read_table(pd.DataFrame({"ward": ["b", "c", "c"], "rare": [3, None, None], "age": [10, 20, 60]}))
    )
    new = read_table(pd.DataFrame({"age": [None, 5, 5, 5], "rare": 1, "ward": ["a", "b", "c", None]}))
    assert steps.transform(new).X.tolist() == [[0, 0, 30], [1, 0, 5], [0, 1, 5], [0, 1, 5]]
    with pytest.raises(InputError, match="no feature named 'age'"):
        steps.transform(new[:, 1:])
    with pytest.raises(InputError, match="learns nothing"):
        pp.Preprocessor(["qc_metrics"])


@pytest.mark.parametrize(("is_missing", "expected"), [(True, "unknown"), (False, "")])
def test_an_empty_label_is_filled_unless_told_otherwise(is_missing, expected):
    adata = anndata.AnnData(np.array([["day"], [""], [None]], object))
    pp.explicit_impute(adata, "unknown", impute_empty_strings=is_missing)
    assert column(adata, "0").tolist() == ["day", expected, "unknown"]
