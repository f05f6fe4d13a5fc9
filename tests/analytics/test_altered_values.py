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
