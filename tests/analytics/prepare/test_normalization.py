import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csr_matrix
from scipy.stats import mstats
from sklearn import preprocessing

from analytics import pp
from analytics.data import dense, recorded_steps
from analytics.data.column_statistics import column_maxima, column_moments
from analytics.reading import read_table
from omop_adapter.errors import InputError

SCALERS = [
    ("scale_norm", preprocessing.StandardScaler, {}),
    ("scale_norm", preprocessing.StandardScaler, {"with_mean": False}),
    ("minmax_norm", preprocessing.MinMaxScaler, {}),
    ("minmax_norm", preprocessing.MinMaxScaler, {"feature_range": (-2, 3), "clip": True}),
    ("maxabs_norm", preprocessing.MaxAbsScaler, {}),
    ("robust_scale_norm", preprocessing.RobustScaler, {"quantile_range": (10, 80)}),
    ("quantile_norm", preprocessing.QuantileTransformer, {"n_quantiles": 50}),
    (
        "quantile_norm",
        preprocessing.QuantileTransformer,
        {"n_quantiles": 50, "output_distribution": "normal"},
    ),
    ("power_norm", preprocessing.PowerTransformer, {}),
]


@pytest.mark.parametrize(("name", "scaler", "settings"), SCALERS)
def test_norms_match_scikit_learn_by_group_and_on_new_data(adata, values, name, scaler, settings):
    adata.X[:, 4] = values[:, 4] = values[:, 4].round()
    result = getattr(pp, name)(adata, copy=True, **settings)
    assert_allclose(result.X, scaler(**settings).fit_transform(values), atol=1e-5)
    assert_array_equal(adata.X, values)

    grouped = getattr(pp, name)(adata, group_key="site", copy=True, **settings)
    assert_allclose(grouped.X[1::3], scaler(**settings).fit_transform(values[1::3]), atol=1e-5)

    fitted = pp.Preprocessor([(name, settings)]).fit(adata[:200])
    assert_allclose(
        fitted.transform(adata[200:, ::-1]).X,
        scaler(**settings).fit(values[:200]).transform(values[200:]),
        atol=1e-5,
    )


def test_box_cox_matches_scikit_learn_and_needs_positive_values(adata, values):
    with pytest.raises(InputError, match="'c'"):
        pp.power_norm(adata, method="box-cox")
    pp.power_norm(adata, ["a", "b"], method="box-cox")
    assert_allclose(
        adata.X[:, :2], preprocessing.PowerTransformer("box-cox").fit_transform(values[:, :2]), atol=1e-5
    )


def test_a_power_of_values_far_from_zero_keeps_their_order():
    years = np.arange(1990.0, 2020)
    adata = anndata.AnnData(np.append(years, [2019.5] * 30)[:, None])
    pp.power_norm(adata)
    assert (np.diff(adata.X[:31, 0]) > 0).all()


def test_log_refuses_negative_values_until_they_are_offset(adata, values):
    with pytest.raises(InputError, match=r"'c'.*offset_negative_values"):
        pp.log_norm(adata)
    assert_array_equal(adata.X, values)
    pp.offset_negative_values(adata)
    pp.log_norm(adata, base=2)
    assert_allclose(adata.X, np.log2(values - np.nanmin(values) + 1))
    assert adata.uns["normalization"]["a"] == ["offset", "log"]


def test_only_the_chosen_numeric_matrix_changes(mixed):
    before = mixed.X.copy()
    mixed.layers["raw"] = mixed.X
    pp.scale_norm(mixed[:50])
    assert_array_equal(mixed.X, before)
    pp.scale_norm(mixed)
    assert_array_equal(mixed.layers["raw"], before)
    assert_array_equal(mixed.X[:, 6:], before[:, 6:])
    with pytest.raises(InputError, match="'ward'"):
        pp.scale_norm(mixed, "ward")


def test_a_slice_can_be_copied_or_changed_without_its_parent(adata, values):
    expected = preprocessing.scale(values[:100])
    assert_allclose(pp.scale_norm(adata[:100], copy=True).X, expected)
    pp.scale_norm(part := adata[:100])
    assert_allclose(part.X, expected)
    assert [step["step"] for step in recorded_steps(adata)] == ["read_table"]


def test_constant_empty_and_integer_columns():
    adata = anndata.AnnData(np.array([[0.1, np.nan], [0.1, np.nan], [0.1, np.nan]]))
    pp.scale_norm(adata)
    assert_array_equal(adata.X, [[0, np.nan]] * 3)
    counts = anndata.AnnData(np.array([[1], [2], [4]]))
    pp.maxabs_norm(counts)
    assert counts.X.ravel().tolist() == [0.25, 0.5, 1]


@pytest.mark.parametrize(
    "step", [pp.scale_norm, pp.log_norm, pp.maxabs_norm, pp.winsorize, pp.simple_impute, pp.knn_impute]
)
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_stays_sparse_with_the_same_values(values, step, form):
    values = np.where(np.random.default_rng(1).random(values.shape) < 0.5, 0, np.abs(values))
    result = step(anndata.AnnData(form(values)), copy=True)
    assert isinstance(result.X, form)
    assert_allclose(result.X.toarray(), step(anndata.AnnData(values), copy=True).X, atol=1e-12)


def written(adata, path):
    adata.write_h5ad(path) if path.suffix == ".h5ad" else adata.write_zarr(path)
    return path


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("name", ["t.h5ad", "t.zarr"])
def test_a_file_is_normalised_where_it_lies(tmp_path, adata, name):
    path = written(adata, tmp_path / name)
    expected = pp.robust_scale_norm(adata, ["f", "a"], group_key="site", copy=True).X
    opened = read_table(path, backed=True)
    with pytest.raises(InputError, match='backed="r\\+"'):
        pp.scale_norm(opened)
    assert_allclose(pp.robust_scale_norm(opened, ["f", "a"], group_key="site", copy=True).X, expected)
    opened.file.close()
    opened = read_table(path, backed="r+")
    pp.robust_scale_norm(opened, ["f", "a"], group_key="site")
    opened.file.close()
    assert_allclose(read_table(path).X, expected)


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("name", ["t.h5ad", "t.zarr"])
def test_a_sparse_file_keeps_its_zeros(tmp_path, name):
    counts = sparse.random(200, 8, 0.2, "csr", random_state=0)
    opened = read_table(written(anndata.AnnData(counts), tmp_path / name), backed="r+")
    with pytest.raises(InputError, match="with_mean=False"):
        pp.scale_norm(opened)
    pp.log_norm(opened)
    assert_allclose(dense(opened.X), np.log1p(counts.toarray()))


def test_normalising_on_disk_holds_a_small_part_of_the_matrix(tmp_path):
    values = np.random.default_rng(0).random((20_000, 500), np.float32)
    opened = read_table(written(anndata.AnnData(values), tmp_path / "t.h5ad"), backed="r+")
    tracemalloc.start()
    pp.scale_norm(opened)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2
    assert_allclose(opened.X[:, 499], preprocessing.scale(values[:, 499].astype(float)), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"limits": (0.01, 0.99)}])
def test_winsorize_trims_one_percent_and_does_not_flatten(settings):
    adata = read_table(pd.DataFrame({"x": np.arange(1000), "rare": [0] * 997 + [2, 3, 4]}))
    pp.winsorize(adata, **settings)
    assert (adata.X[:, 0].min(), adata.X[:, 0].max(), adata.X[:, 1].max()) == (10, 989, 4)


def test_winsorize_matches_scipy_in_features_and_obs(adata, values):
    adata.obs["stay"] = values[:, 1]
    pp.winsorize(adata, "a", "stay", limits=(0.05, 0.2))
    for found, given in (adata.X[:, 0], values[:, 0]), (adata.obs["stay"].to_numpy(), values[:, 1]):
        is_known = ~np.isnan(given)
        assert_array_equal(found[is_known], mstats.winsorize(given[is_known], (0.05, 0.2)))
        assert np.isnan(found[~is_known]).all()
    assert_array_equal(adata.X[:, 1:], values[:, 1:])


def test_clipping_by_value_or_quantile(adata, values):
    assert_array_equal(pp.clip_quantile(adata, (5, 15), "b", copy=True).X[:, 1], values[:, 1].clip(5, 15))
    with pytest.raises(InputError, match=r"'b'.*quantiles=True"):
        pp.clip_quantile(adata, (0.05, 0.95), "b")
    pp.clip_quantile(adata, (0.05, 0.95), quantiles=True)
    assert_allclose(adata.X, values.clip(*np.nanquantile(values, [0.05, 0.95], axis=0)))
    assert recorded_steps(adata)[-1]["settings"]["limits"] == [0.05, 0.95]


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_matrix])
def test_statistics_of_columns_from_one_pass_are_numpys(form):
    values = np.random.default_rng(0).normal([0, 1e4, 0.1], [1, 2, 0], (30_000, 3))
    values[:15_000, 1] = np.nan
    stored = form(values)
    expected = dense(stored).astype(float)
    mean, deviation = column_moments(stored)
    np.testing.assert_allclose(mean, np.nanmean(expected, axis=0), rtol=1e-9)
    np.testing.assert_allclose(deviation, [*np.nanstd(expected, axis=0)[:2], 0], rtol=1e-9)
    np.testing.assert_array_equal(column_maxima(stored), np.nanmax(expected, axis=0))
