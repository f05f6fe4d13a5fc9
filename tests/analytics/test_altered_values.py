import warnings

import anndata
import numpy as np
import pandas as pd
import pytest

from analytics import pp, tl
from analytics.modelling.rows import ModelWarning
from analytics.reading import read_table
from omop_adapter.errors import InputError

MODELS = {
    "ols": lambda adata, **options: tl.ols(adata, formula="days ~ age", **options),
    "curve": lambda adata, **options: tl.kaplan_meier(adata, "days", "died", **options),
    "cox": lambda adata, **options: tl.cox_ph(adata, "days", "died", formula="age", **options),
    "causal": lambda adata, **options: tl.aipw(adata, "drug", "days", covariates=["age"], **options),
}


@pytest.fixture
def stays():
    random = np.random.default_rng(0)
    drug, died = random.integers(2, size=(2, 200))
    days = 5 + 2 * drug + random.random(200)
    table = pd.DataFrame({"days": days, "died": died, "drug": drug, "age": random.normal(60, 9, 200)})
    adata = read_table(table.assign(sodium=np.repeat([130, 140, 140, 150], 50)))
    adata.layers["raw"] = adata.X.copy()
    return adata


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_rescaled_outcome_is_named_but_not_a_covariate_or_another_layer(stays, model):
    with warnings.catch_warnings(action="error", category=ModelWarning):
        pp.scale_norm(stays, "age")
        model(stays)
        pp.maxabs_norm(stays, "days")
        model(stays, layer="raw")
    with pytest.warns(ModelWarning, match="'days' has been rescaled"):
        model(stays)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_clipped_outcome_is_named_only_if_a_value_changed(stays, model):
    with warnings.catch_warnings(action="error", category=ModelWarning):
        pp.clip_quantile(stays, (0, 100), "days")
        model(stays)
    pp.winsorize(stays)
    with pytest.warns(ModelWarning, match="'days' has had its extremes clipped"):
        model(stays)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_imputed_outcomes_are_counted(stays, model):
    stays.X[:7, 0] = np.nan
    pp.missing_data_mask(stays)
    with warnings.catch_warnings(action="error", category=ModelWarning):
        model(stays, missing="drop")
    pp.simple_impute(stays)
    with pytest.warns(ModelWarning, match="7 values of 'days' were imputed"):
        model(stays)


@pytest.mark.parametrize(
    "rescale", [pp.scale_norm, pp.log_norm, lambda adata: pp.regress_out(adata, keys="age")]
)
def test_reference_ranges_judge_only_measured_values(stays, rescale, tmp_path):
    rescale(stays)
    stays.write_h5ad(tmp_path / "stays.h5ad")
    stays, ranges = anndata.read_h5ad(tmp_path / "stays.h5ad"), {"sodium": (135, 145)}
    with pytest.raises(InputError, match="'sodium' has been rescaled"):
        pp.qc_reference_ranges(stays, ranges)
    counts = pp.qc_reference_ranges(stays, ranges, layer="raw")
    assert counts.loc["sodium", ["low", "normal", "high"]].tolist() == [50, 100, 50]


def test_reference_ranges_do_not_judge_imputed_values(stays):
    stays.X[:50, stays.var_names.get_loc("sodium")] = np.nan
    pp.simple_impute(stays)
    counts = pp.qc_reference_ranges(stays, {"sodium": (135, 145)})
    assert counts.loc["sodium", ["not_judged", "low", "normal", "high"]].tolist() == [50, 0, 100, 50]


def test_imputed_outcomes_are_not_taken_for_the_truth(stays):
    stays.X[:60, stays.var_names.get_loc("died")] = np.nan
    pp.simple_impute(stays)
    assert tl.metrics_by_group(stays, "died", "drug", "sodium").loc["(all)", "left_out"] == 60


@pytest.mark.parametrize("gaps_in", ["outcome", "inputs"])
def test_an_imputer_does_not_let_noise_predict_noise(gaps_in):
    random = np.random.default_rng(0)
    values = random.normal(size=(1_000, 3))
    columns = [0] if gaps_in == "outcome" else [1, 2]
    values[np.ix_(random.random(1_000) < 0.65, columns)] = np.nan
    adata = read_table(pd.DataFrame(values, columns=list("yab"), copy=True))
    pp.knn_impute(adata)
    assert tl.rank_features_supervised(adata, "y", n_estimators=20, return_score=True) < 0.02
    known = np.isfinite(values[:, 0]).sum()
    assert adata.uns["feature_importances"]["test_rows"] == pytest.approx(0.2 * known, rel=0.25)


def test_raw_keeps_the_measured_values(stays):
    stays.raw = stays
    pp.scale_norm(stays)
    np.testing.assert_array_equal(stays.raw.X, stays.layers["raw"])
