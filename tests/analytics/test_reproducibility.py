"""Neither the order of rows nor the number of threads may change a result."""

import numpy as np
import pytest
from anndata import AnnData
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from analytics import pp, tl
from analytics.data import dense

pytestmark = pytest.mark.slow


def stays(rows, missing=0.0):
    """Rounded, so that many distances tie, and with some rows twice."""
    random = np.random.default_rng(0)
    values = (
        random.normal(size=(rows, 3)) @ random.normal(size=(3, 12)) + random.normal(size=(rows, 12))
    ).round()
    values[:, :3][random.random((rows, 3)) < missing] = np.nan
    values[-50:] = values[:50]
    return AnnData(values)


@pytest.mark.parametrize(
    ("impute", "rows", "options"),
    [
        (pp.knn_impute, 500, {}),
        (pp.knn_impute, 11_000, {}),
        (pp.knn_impute, 500, {"backend": "scikit-learn"}),
        (pp.miss_forest_impute, 500, {"n_estimators": 8}),
        (pp.mice_forest_impute, 500, {"n_estimators": 8}),
    ],
)
@pytest.mark.parametrize("layout", [np.asarray, csr_matrix])
def test_imputers_fill_a_shuffled_table_alike(impute, rows, options, layout):
    adata = stays(rows, missing=0.2)
    adata.X = layout(adata.X)
    shuffled = adata[np.random.default_rng(1).permutation(rows)].copy()
    for table, threads in (adata, 1), (shuffled, 2):
        with threadpool_limits(threads):
            impute(table, **options)
    assert not np.isnan(dense(adata.X)).any()
    np.testing.assert_array_equal(dense(shuffled[adata.obs_names].X), dense(adata.X))


def test_maps_and_clusters_do_not_depend_on_threads():
    one, other = stays(2_000), stays(2_000)
    for adata, threads in (one, 1), (other, 2):
        with threadpool_limits(threads):
            pp.pca(adata, n_comps=5)
            pp.neighbors(adata, use_rep="X_pca")
            tl.leiden(adata, max_clusters=4)
            tl.umap(adata)
    for key in ("X_pca", "X_umap"):
        np.testing.assert_array_equal(one.obsm[key], other.obsm[key])
    assert (one.obsp["connectivities"] != other.obsp["connectivities"]).nnz == 0
    assert one.obs["leiden"].equals(other.obs["leiden"])
