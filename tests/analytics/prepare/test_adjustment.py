import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

from analytics import pp
from analytics.data import frame, recorded_steps
from omop_adapter.errors import InputError


def test_combat_matches_scanpy(adata):
    pp.simple_impute(adata)
    adata.X[::3] = 1.5 * adata.X[::3] + 2
    assert_allclose(
        pp.combat(adata, key="site", inplace=False),
        scanpy.pp.combat(adata, "site", inplace=False),
        rtol=2e-3,
        atol=2e-4,
    )


def test_combat_removes_a_planted_shift_and_keeps_a_covariate_in_new_data_too():
    random = np.random.default_rng(0)
    site = np.resize([0, 1], 4000)
    is_ill = random.random(4000) < 0.2 + 0.5 * site
    values = random.normal(size=(4000, 8)) + 3 * is_ill[:, None] + site[:, None] * np.arange(8)
    values[::7, 0] = np.nan
    adata = anndata.AnnData(
        values, pd.DataFrame({"batch": site, "ill": is_ill, "same": site}, np.arange(4000).astype(str))
    )
    new = pp.Preprocessor([("combat", {"covariates": "ill"})]).fit(adata[:3000]).transform(adata[3000:])
    effects = smf.ols("y ~ batch + ill", new.obs.assign(y=new.X[:, 7])).fit().params
    assert_allclose(effects[["batch", "ill[T.True]"]], [0, 3], atol=0.25)
    assert_array_equal(np.isnan(new.X), np.isnan(values[3000:]))
    with pytest.raises(InputError, match="'same' cannot be told apart"):
        pp.combat(adata, covariates="same")


def test_residuals_match_statsmodels(adata):
    with pytest.raises(InputError, match=r"missing.*'a'"):
        pp.regress_out(adata, keys=["a"])
    pp.simple_impute(adata, "a")
    table = frame(adata, ["a", "b", "site"])
    pp.regress_out(adata, keys=["a", "site"])
    assert_allclose(adata.X[:, 1], smf.ols("b ~ a + site", table).fit().resid.reindex(table.index))
    assert_array_equal(adata.X[:, 0], table["a"])


def test_a_sample_can_be_drawn_again_from_its_recorded_seed(adata):
    first = pp.sample(adata, 0.29, copy=True)
    pp.sample(adata, n_obs=87, rng=recorded_steps(first)[-1]["settings"]["rng"])
    assert list(adata.obs_names) == list(first.obs_names)
    assert adata.obs_names.is_unique
    with pytest.raises(InputError, match="replace=True"):
        pp.sample(adata, 2)


@pytest.mark.filterwarnings("ignore:Observation names")
@pytest.mark.parametrize(
    ("method", "size", "distinct"), [("RandomUnderSampler", 30, 60), ("RandomOverSampler", 270, 300)]
)
def test_balanced_classes(adata, method, size, distinct):
    adata.obs["died"] = np.arange(300) < 30
    pp.balanced_sample(adata, key="died", method=method)
    assert (adata.obs["died"].value_counts().tolist(), adata.obs_names.nunique()) == ([size, size], distinct)


def test_overdispersed_features_are_found_at_every_size():
    random = np.random.default_rng(0)
    means, is_variable = np.geomspace(2, 500, 200), np.arange(200) % 20 == 10
    adata = anndata.AnnData(
        random.poisson(means * np.where(is_variable, random.gamma(2, 0.5, (500, 200)), 1))
    )
    adata.X[:, 0] = 3
    pp.highly_variable_features(adata, top_features_percentage=0.05)
    assert_array_equal(adata.var["highly_variable"], is_variable)
    assert_allclose(adata.var["variances"], adata.X.var(axis=0, ddof=1))
