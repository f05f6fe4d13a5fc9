"""Inputs on which a step could give a wrong result without any error."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from sklearn import preprocessing

from analytics import pp
from analytics.data import frame
from analytics.reading import read_table
from omop_adapter.errors import InputError


@pytest.mark.parametrize(
    "impute", [pp.simple_impute, pp.knn_impute, pytest.param(pp.miss_forest_impute, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("dose", [0.1, 0.7, 36.6, 1.91])
def test_a_constant_feature_stays_constant_when_imputed(adata, impute, dose):
    adata.X[:, 0] = np.where(np.isnan(adata.X[:, 0]), np.nan, dose)
    impute(adata)
    assert set(adata.X[:, 0]) == {dose}


@pytest.mark.parametrize(
    ("normalise", "scaler"),
    [
        (pp.scale_norm, preprocessing.StandardScaler),
        (pp.minmax_norm, preprocessing.MinMaxScaler),
        (pp.robust_scale_norm, preprocessing.RobustScaler),
    ],
)
def test_rounding_error_is_not_scaled_up(normalise, scaler):
    doses = np.resize([0.3, 0.1 + 0.2], (40, 1))
    found = normalise(AnnData(doses), copy=True).X
    np.testing.assert_allclose(found, scaler().fit_transform(doses), atol=1e-9)


def test_a_feature_that_a_covariate_explains_in_full_does_not_bring_it_back(adata):
    adata.X[:, 0], adata.X[:, 1] = 36.6, adata.obs["site"].map({"north": 0, "south": 0.7, "east": 1.3})
    pp.regress_out(adata, keys="site")
    pp.scale_norm(adata)
    assert not adata.X[:, :2].any()


@pytest.mark.parametrize("spell", [pd.Series.copy, lambda dates: dates.astype("int64")], ids=["date", "ns"])
def test_a_date_is_regressed_out_as_a_trend(spell):
    random, days = np.random.default_rng(0), np.arange(200)
    is_male = random.integers(2, size=200)
    weights = 70 + 0.05 * days + 9 * is_male + random.normal(size=200)
    adata = read_table(pd.DataFrame({"weight": weights}))
    adata.obs["male"] = is_male
    adata.obs["date"] = spell(pd.Series(pd.date_range("2020-01-01", periods=200), adata.obs_names))
    pp.regress_out(adata, keys=["date", "male"])
    design = np.column_stack([np.ones(200), days, is_male])
    np.testing.assert_allclose(
        adata.X[:, 0], weights - design @ np.linalg.lstsq(design, weights)[0], atol=1e-8
    )


def test_a_covariate_with_a_level_for_each_row_is_refused(adata):
    adata.obs["visit"] = adata.obs_names
    with pytest.raises(InputError, match="'visit' would explain every row"):
        pp.regress_out(adata, keys="visit")


def test_the_feature_that_names_the_groups_is_not_normalised_away():
    adata = read_table(pd.DataFrame({"site": [3, 3, 7, 7], "age": [20, 40, 60, 80]}))
    pp.scale_norm(adata, group_key="site")
    assert frame(adata).to_dict("list") == {"site": [3, 3, 7, 7], "age": [-1, 1, -1, 1]}


def test_text_in_a_layer_keeps_its_meaning_in_new_data():
    train, test = (
        read_table(pd.DataFrame({"ward": wards, "age": [50, 60, 70]}))
        for wards in (["day", "general", "icu"], ["icu", "general", "icu"])
    )
    for each in train, test:
        each.layers["raw"] = each.X.copy()
    steps = pp.Preprocessor([("encode", {"autodetect": True, "layer": "raw"})]).fit(train)
    for layer in None, "raw":
        assert list(frame(steps.transform(test), None, layer)["ehrapycat_ward_icu"]) == [1, 0, 1]


def with_objects(wards):
    adata = AnnData(np.array([[ward, 60] for ward in wards], object), var=pd.DataFrame(index=["ward", "age"]))
    adata.layers["original"] = adata.X.copy()
    return adata


def test_text_kept_as_objects_is_filled_with_the_training_label():
    steps = pp.Preprocessor(["simple_impute"]).fit(with_objects(["general", "general", "icu"]))
    filled = steps.transform(with_objects(["day", None, "icu"]))
    assert list(frame(filled)["ward"]) == ["day", "general", "icu"]


def test_a_layer_of_objects_can_be_read_after_its_copy_was_imputed():
    adata = with_objects(["icu", None, "day"])
    pp.explicit_impute(adata, {"ward": "unknown"})
    pp.explicit_impute(adata, {"ward": "home"}, layer="original")
    assert list(frame(adata)["ward"]) == ["icu", "unknown", "day"]
    assert list(frame(adata, None, "original")["ward"]) == ["icu", "home", "day"]


def test_a_refused_fill_changes_nothing():
    adata = AnnData(np.array([["", 1], ["icu", np.nan]], object), var=pd.DataFrame(index=["ward", "age"]))
    with pytest.raises(InputError, match="'age' holds numbers"):
        pp.explicit_impute(adata, "unknown")
    assert adata.X[0, 0] == ""


def test_asking_for_the_mask_again_does_not_forget_what_was_imputed(adata, values):
    pp.simple_impute(adata)
    pp.missing_data_mask(adata)
    np.testing.assert_array_equal(adata.layers["missing_data_mask"], np.isnan(values))


def test_a_clipped_result_is_not_called_normal():
    adata = read_table(pd.DataFrame({"potassium": [*np.linspace(3.6, 4.9, 199), 7.5]}))
    pp.winsorize(adata)
    with pytest.raises(InputError, match="'potassium' has been clipped"):
        pp.qc_reference_ranges(adata, units={"potassium": "mmol/L"})


def test_a_summary_of_rescaled_values_is_known_to_be_rescaled(adata):
    pp.scale_norm(adata)
    summary = pp.summarize_measurements(adata, groupby="site")
    with pytest.raises(InputError, match="'a_max' has been rescaled"):
        pp.qc_reference_ranges(summary, {"a_max": (1, 2)})


def test_a_sum_over_no_measured_time_is_not_zero():
    values = np.random.default_rng(0).normal(50, 1, (40, 2, 3))
    values[:10] = np.nan
    adata = AnnData(shape=(40, 2), layers={"times": values})
    found = pp.variable_correlations(adata, layer="times", agg="sum")[0]
    assert found.iat[0, 1] == pytest.approx(np.corrcoef(values[10:].sum(axis=2).T)[0, 1])


def test_neighbours_do_not_depend_on_the_order_of_rows():
    random = np.random.default_rng(0)
    values = np.where(random.random((2_000, 20)) < 0.2, np.nan, random.normal(size=(2_000, 20)))
    order = random.permutation(len(values))
    filled, shuffled = (pp.knn_impute(AnnData(each), copy=True).X for each in (values, values[order]))
    np.testing.assert_allclose(filled[order], shuffled)


def test_a_table_without_rows_is_refused(adata):
    with pytest.raises(InputError, match="no rows"):
        pp.combat(adata[:0], key="site")


def test_an_infinite_result_is_an_outlier():
    adata = AnnData(np.array([[1.0], [2], [3], [np.inf]]))
    pp.qc_lab_measurements(adata)
    assert list(adata.obs["0_outlier"]) == [False, False, False, True]


def test_all_features_are_features_even_if_obs_has_their_names(adata, values):
    adata.obs["a"] = 0
    np.testing.assert_array_equal(frame(adata), values)
