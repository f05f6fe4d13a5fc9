import tracemalloc

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD

from analytics import pp, tl
from analytics.data import recorded_steps
from analytics.reading import read_table
from omop_adapter.errors import InputError


def correlated(rows, columns, rank=6):
    random = np.random.default_rng(0)
    factors = random.normal(size=(rows, rank)) * np.linspace(3, 1, rank)
    return factors @ random.normal(size=(rank, columns)) + random.normal(size=(rows, columns))


def assert_same_axes(found, expected, tolerance=1e-4):
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=tolerance)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("shape", [(300, 12), (80, 700), (40, 4_100)])
def test_pca_matches_scikit_learn(form, shape):
    values = correlated(*shape).clip(0)
    adata, expected = AnnData(form(values)), PCA(5, svd_solver="full").fit(values)
    pp.pca(adata, n_comps=5, dtype="float64")
    assert_same_axes(adata.obsm["X_pca"], expected.transform(values))
    assert_same_axes(adata.varm["PCs"], expected.components_.T)
    np.testing.assert_allclose(adata.uns["pca"]["variance"], expected.explained_variance_)
    np.testing.assert_allclose(adata.uns["pca"]["variance_ratio"], expected.explained_variance_ratio_)
    np.testing.assert_array_equal(sparse.csr_matrix(adata.X).toarray(), values)


def test_pca_is_precise_far_from_zero_and_can_leave_the_mean_in():
    values = correlated(200, 8)
    far = pp.pca(AnnData(values + 1e8), n_comps=3, copy=True)
    assert_same_axes(far.obsm["X_pca"], PCA(3).fit_transform(values))
    uncentred = pp.pca(AnnData(values + 2), n_comps=3, zero_center=False, copy=True)
    assert_same_axes(uncentred.obsm["X_pca"], TruncatedSVD(3, algorithm="arpack").fit_transform(values + 2))


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_pca_of_a_file_reads_it_in_blocks(tmp_path, monkeypatch, suffix, form):
    monkeypatch.setattr("analytics.geometry.components._BLOCK_CELLS", 50_000)
    values, path = correlated(20_000, 100).clip(0), tmp_path / f"visits.{suffix}"
    getattr(AnnData(form(values)), f"write_{suffix}")(path)
    adata = read_table(path, backed="r")
    assert peak_bytes(lambda: pp.pca(adata, n_comps=3)) < values.nbytes / 2
    assert_same_axes(adata.obsm["X_pca"], PCA(3).fit_transform(values))


def test_pca_does_not_fill_in_a_sparse_matrix():
    adata = AnnData(sparse.random_array((30_000, 400), density=0.005, format="csr", rng=0))
    assert peak_bytes(lambda: pp.pca(adata, n_comps=5)) < 30_000 * 400


def test_pca_uses_only_the_masked_features_and_records_itself():
    values = correlated(100, 6)
    values[0, 5] = np.nan
    adata = AnnData(values, var=pd.DataFrame({"highly_variable": np.arange(6) < 4}, list("abcdef")))
    pp.pca(adata, random_state=3)
    assert_same_axes(adata.obsm["X_pca"], PCA(3).fit_transform(values[:, :4]))
    assert not adata.varm["PCs"][4:].any()
    assert recorded_steps(adata)[-1]["settings"]["random_state"] == 3


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"sodium": [1.5, np.nan, 3.0], "age": [4.0, 2, 7]}, {}, "'sodium'.*Impute"),
        ({"ward": ["a", "b", "a"], "age": [4.0, 2, 7]}, {}, "'ward'.*encode"),
        ({"dose": [0.1, 0.1, 0.1], "age": [4.0, 4, 4]}, {}, "constant"),
        ({"dose": [1.5, 2, 3], "age": [4.0, 2, 7]}, {"n_comps": 3}, "n_comps must be from 1 to 2"),
    ],
)
def test_pca_says_what_is_wrong(columns, options, message):
    with pytest.raises(InputError, match=message):
        pp.pca(read_table(pd.DataFrame(columns)), **options)


def test_famd_maximises_squared_correlations_and_correlation_ratios():
    """Pagès's criterion: an eigenvalue is the sum of r² with the numbers and of eta² with the categories."""
    values = correlated(400, 5, rank=2)
    table = pd.DataFrame({"age": values[:, 0], "sodium": 1e3 * values[:, 1] + 140})
    table["ward"] = pd.cut(values[:, 2], 4, labels=list("abcd")).astype(str)
    table["smoker"] = (values[:, 3] > 1).astype(float)
    adata = read_table(table)
    tl.famd(adata, n_components=3)
    for factor, variance in zip(adata.obsm["X_famd"].T, adata.uns["famd"]["variance"], strict=True):
        factor = pd.Series(factor, dtype=float)
        links = [factor.corr(table[name]) ** 2 for name in ("age", "sodium")]
        links += [
            factor.groupby(table[name]).transform("mean").var() / factor.var() for name in ("ward", "smoker")
        ]
        assert variance == pytest.approx(sum(links), rel=1e-5)
    # The total inertia is one for each number, and one fewer than its levels for each category.
    np.testing.assert_allclose(adata.uns["famd"]["variance_ratio"], adata.uns["famd"]["variance"] / 6)

    encoded = pp.encode(read_table(table), autodetect=True)
    tl.famd(encoded, n_components=3)
    assert_same_axes(encoded.obsm["X_famd"], adata.obsm["X_famd"])
