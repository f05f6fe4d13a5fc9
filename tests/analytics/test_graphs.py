import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from scipy.stats import gaussian_kde
from sklearn.datasets import load_digits, make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from analytics import pp, tl
from analytics.geometry.search import nearest_neighbors
from omop_adapter.errors import InputError


def blobs(rows=400, features=8):
    values, truth = make_blobs(rows, features, centers=4, random_state=0)
    return AnnData(values, pd.DataFrame({"truth": pd.Categorical(truth)}, map(str, range(rows))))


@pytest.fixture
def joined():
    return pp.neighbors(blobs(), copy=True)


@pytest.fixture(scope="module")
def digits():
    return pp.neighbors(AnnData(load_digits().data[:900]), use_rep="X", copy=True)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "cityblock"])
def test_few_rows_get_their_exact_neighbours(metric):
    adata = blobs(900)
    pp.neighbors(adata, 6, metric=metric)
    gaps = cdist(adata.X, adata.X, metric)
    found = adata.obsp["distances"].tocoo()
    np.testing.assert_allclose(found.data, gaps[found.row, found.col], atol=1e-5)
    np.testing.assert_allclose(np.sort(found.data.reshape(-1, 5)), np.sort(gaps)[:, 1:6], atol=1e-5)


@pytest.mark.slow
def test_many_rows_reach_the_recall_whatever_the_threads():
    points = np.random.default_rng(0).normal(size=(12_000, 10))
    true = NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points[:1_000])[1][:, 1:]
    results = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            results.append(nearest_neighbors(points, 10)[0])
    assert (results[0][:1_000, :, None] == true[:, None]).any(axis=1).mean() > 0.97
    np.testing.assert_array_equal(*results)


def test_weights_and_curve_are_those_of_umap_learn(joined):
    """The equations of McInnes et al., solved here by SciPy, and the a and b that umap-learn documents."""
    from scipy.optimize import brentq

    gaps, directed = joined.obsp["distances"], np.zeros((joined.n_obs, joined.n_obs))
    for row in range(joined.n_obs):
        beyond = gaps[row].data - gaps[row].data.min()
        width = brentq(lambda width, beyond=beyond: np.exp(-beyond / width).sum() - np.log2(15), 1e-6, 100)
        directed[row, gaps[row].indices] = np.exp(-beyond / width)
    expected = directed + directed.T - directed * directed.T
    np.testing.assert_allclose(joined.obsp["connectivities"].toarray(), expected, atol=1e-4)
    for min_dist, a, b in ((0.1, 1.577, 0.895), (0.5, 0.583, 1.334), (0.500001, 0.583, 1.334)):
        tl.umap(joined, min_dist=min_dist, maxiter=1)
        assert [joined.uns["umap"]["params"][name] for name in "ab"] == pytest.approx([a, b], abs=1e-3)


@pytest.mark.parametrize("rows", [3, 10, 600])
def test_equal_rows_and_tiny_tables_go_through(rows):
    adata = AnnData(np.eye(3)[np.arange(rows) % 3])
    pp.neighbors(adata)
    for step in (tl.leiden, tl.umap, tl.draw_graph, tl.diffmap):
        step(adata)
    assert all(np.isfinite(each).all() for each in adata.obsm.values())
    assert not adata.obsp["connectivities"].diagonal().any()
    assert (adata.obsp["distances"].getnnz(axis=1) == min(14, rows - 1)).all()


def test_leiden_finds_planted_clusters_and_can_divide_one(joined):
    tl.leiden(joined, resolution=0.3)
    assert adjusted_rand_score(joined.obs["truth"], joined.obs["leiden"]) == 1
    tl.leiden(joined, resolution=2, restrict_to=("leiden", ["1"]))
    inside, parts = joined.obs["leiden"] == "1", joined.obs["leiden_R"].astype(str)
    assert parts[inside].str.startswith("1,").all()
    assert parts[inside].value_counts().idxmax() == "1,0"
    assert parts[inside].nunique() > 1
    assert (parts[~inside] == joined.obs["leiden"][~inside]).all()


@pytest.mark.parametrize(
    ("step", "options", "key", "least"),
    [
        (tl.umap, {}, "X_umap", 0.975),
        (tl.umap, {"init_pos": "spectral", "n_components": 3}, "X_umap", 0.975),
        (tl.umap, {"init_pos": "random"}, "X_umap", 0.97),
        (tl.draw_graph, {}, "X_draw_graph_fa", 0.93),
        (tl.draw_graph, {"layout": "fr", "niter": 100}, "X_draw_graph_fr", 0.9),
    ],
)
def test_maps_keep_neighbours_together(digits, step, options, key, least):
    assert trustworthiness(digits.X, step(digits, copy=True, **options).obsm[key], n_neighbors=15) > least


def test_tsne_keeps_neighbours_together(digits):
    few = tl.tsne(digits[:200], use_rep="X", copy=True)
    assert trustworthiness(few.X, few.obsm["X_tsne"]) > 0.98


def test_a_seed_fixes_the_result(digits):
    def run(seed):
        adata = tl.umap(
            tl.leiden(digits, 2, random_state=seed, copy=True), maxiter=30, random_state=seed, copy=True
        )
        return np.column_stack([adata.obs["leiden"].cat.codes, adata.obsm["X_umap"]])

    np.testing.assert_array_equal(run(1), run(np.int64(1)))
    assert (run(1) != run(2)).any(axis=0).all()
    assert "leiden" not in digits.obs


@pytest.mark.slow
def test_the_main_path_imports_nothing_slow():
    script = """
import sys, anndata, numpy
from analytics import pp, tl
adata = anndata.AnnData(numpy.random.default_rng(0).normal(size=(100, 60)))
pp.pca(adata), pp.neighbors(adata), tl.leiden(adata), tl.umap(adata), tl.rank_features_groups(adata, "leiden")
print(*{"scanpy", "umap", "numba", "sklearn", "statsmodels"} & set(sys.modules))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )


def test_density_matches_scipy(joined):
    joined.obsm["X_umap"] = joined.X[:, :2] * [1, 50]
    tl.embedding_density(joined, groupby="truth")
    for rows in joined.obs.groupby("truth", observed=True).indices.values():
        expected = gaussian_kde(joined.obsm["X_umap"][rows].T)(joined.obsm["X_umap"][rows].T)
        found = joined.obs["umap_density_truth"].iloc[rows]
        np.testing.assert_allclose(found, (expected - expected.min()) / np.ptp(expected), atol=0.005)


def test_dendrogram_matches_scipy(joined):
    means = joined.to_df().groupby(joined.obs["truth"], observed=True).mean()
    tree = tl.dendrogram(joined, "truth", inplace=False)
    np.testing.assert_allclose(tree["linkage"], hierarchy.linkage(means, "complete", "correlation"))


@pytest.mark.slow
def test_results_survive_a_file_and_serve_scanpy(tmp_path):
    import scanpy

    adata = blobs(features=60)
    pp.neighbors(adata)
    for step in (tl.leiden, tl.famd, tl.umap, tl.draw_graph, tl.diffmap, tl.paga, tl.embedding_density):
        step(adata)
    tl.dendrogram(adata, "leiden")
    tl.rank_features_groups(adata, "leiden", pts=True)
    tl.filter_rank_features_groups(adata)
    tl.dpt(adata, root=0)
    adata.write_h5ad(tmp_path / "explored.h5ad")
    again = anndata.read_h5ad(tmp_path / "explored.h5ad")

    ours, theirs = (
        tl.rank_features_groups_df(adata, "0"),
        scanpy.get.rank_genes_groups_df(again, "0", key="rank_features_groups"),
    )
    pd.testing.assert_frame_equal(
        theirs[["names", "scores", "pvals_adj"]], ours[["names", "scores", "pvals_adj"]]
    )
    scanpy.tl.leiden(again, flavor="igraph", n_iterations=2, key_added="theirs")
    assert adjusted_rand_score(again.obs["leiden"], again.obs["theirs"]) > 0.9
    assert scanpy.pl.umap(again, color="leiden", show=False).has_data()
    tl.leiden(again, 3, key_added="fine")
    tl.paga(again, "fine")
    assert scanpy.pl.paga(again, show=False).has_data()
    assert scanpy.pl.dendrogram(again, "leiden", show=False).has_data()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (tl.leiden, "Run sq.pp.neighbors first"),
        (tl.umap, "Run sq.pp.neighbors first"),
        (tl.embedding_density, "Run sq.tl.umap first"),
        (tl.paga, "Run sq.tl.leiden first"),
        (lambda adata: pp.neighbors(adata, use_rep="X_famd"), "Run sq.tl.famd first"),
        (lambda adata: pp.neighbors(adata, metric="nearest"), "'nearest' cannot be used"),
        (lambda adata: pp.neighbors(adata, 1), "n_neighbors must be at least 2"),
    ],
)
def test_a_missing_step_or_bad_setting_is_named(step, message):
    with pytest.raises(InputError, match=message):
        step(blobs(30))


@pytest.mark.parametrize("features", [8, 60])
def test_ingest_places_and_labels_new_rows(features):
    everyone = blobs(500, features)
    everyone.obs["risk"] = everyone.obs["truth"].astype(float) / 4
    reference, truth = everyone[:400].copy(), everyone.obs[400:]
    new = AnnData(everyone[400:, ::-1].to_df())
    pp.pca(reference, 5)
    pp.neighbors(reference)
    tl.umap(reference)
    before = reference.obsm["X_umap"].copy()
    tl.ingest(new, reference, obs=["truth", "risk"])

    assert list(new.obs["truth"]) == list(truth["truth"])
    np.testing.assert_allclose(new.obs["risk"], truth["risk"])
    expected = (everyone.X[400:] - reference.X.mean(axis=0)) @ reference.varm["PCs"]
    np.testing.assert_allclose(new.obsm["X_pca"], expected, atol=1e-4)
    beside = cdist(new.obsm["X_umap"], before).argmin(axis=1)
    assert list(reference.obs["truth"].iloc[beside]) == list(truth["truth"])
    np.testing.assert_array_equal(reference.obsm["X_umap"], before)
    with pytest.raises(InputError, match="The reference has '0'"):
        tl.ingest(new[:, :-1].copy(), reference)


def test_leiden_merges_islands_of_one_kind_down_to_max_clusters():
    random, island = np.random.default_rng(0), np.arange(360) // 30
    centres = 100 * np.eye(3)[np.arange(12) % 3] + 5 * random.normal(size=(12, 3))
    adata = AnnData(centres[island] + 0.01 * random.normal(size=(360, 3)))
    pp.neighbors(adata)
    tl.leiden(adata, 0.01, key_added="islands")
    tl.leiden(adata, 0.01, max_clusters=3)
    assert adata.obs["islands"].nunique() == 12
    assert adata.obs["leiden"].factorize()[0].tolist() == (island % 3).tolist()
