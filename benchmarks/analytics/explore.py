"""Embeddings, clusters, rankings and trajectories."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.analytics.cases import Case, Library, patients

_JUDGED_ROWS = 500
_NEIGHBORS = 14


def table(library: Library, rows: int) -> Any:
    return library.table(patients(rows), obs=["group"])


def mixed(library: Library, rows: int) -> Any:
    """Eighty numbers and twenty flags."""
    frame = patients(rows)
    frame.iloc[:, :20] = (frame.iloc[:, :20] > 1).astype(float)
    data = library.table(frame, obs=["group"])
    data.var["feature_type"] = ["categorical"] * 20 + ["numeric"] * 80
    return data


def with_outcome(library: Library, rows: int) -> Any:
    return library.table(patients(rows, 20), obs=["group"])


def reduced(library: Library, rows: int) -> Any:
    data = table(library, rows)
    library.pp.pca(data)
    return data


def joined(library: Library, rows: int) -> Any:
    data = reduced(library, rows)
    library.pp.neighbors(data)
    return data


def mapped(library: Library, rows: int) -> Any:
    data = reduced(library, rows)
    data.obsm["X_umap"] = data.obsm["X_pca"][:, :2].copy()
    return data


def along_a_course(library: Library, rows: int) -> Any:
    frame = patients(rows, 20).drop(columns="group")
    frame["f0"] += np.linspace(0, 100, rows)
    data = library.table(frame)
    library.pp.neighbors(data)
    data.uns["iroot"] = 0
    return data


def diffused(library: Library, rows: int) -> Any:
    data = along_a_course(library, rows)
    library.tl.diffmap(data)
    return data


def with_ends(library: Library, rows: int) -> Any:
    data = diffused(library, rows)
    library.tl.dpt(data)
    data.obs["side"] = np.where(data.X[:, 1] > 0, "high", "low")
    return data


def with_fates(library: Library, rows: int) -> Any:
    data = with_ends(library, rows)
    library.tl.fate_probabilities(data, "side", ["high", "low"])
    return data


def ranked(library: Library, rows: int) -> Any:
    data = table(library, rows)
    library.tl.rank_features_groups(data, "group")
    return data


def new_and_reference(library: Library, rows: int) -> Any:
    data = table(library, rows)
    new, reference = data[::2].copy(), data[1::2].copy()
    new.obs = new.obs.rename(columns={"group": "truth"})
    library.pp.pca(reference)
    library.pp.neighbors(reference)
    library.tl.umap(reference)
    return new, reference


def over_time(library: Library, rows: int) -> Any:
    """Twenty positive features at twelve times, made of four components."""
    random, frame = np.random.default_rng(0), patients(rows, 20)
    values = np.einsum("ir,fr,tr->ift", *(random.random((size, 4)) ** 2 for size in (rows, 20, 12)))
    data = library.table(frame, obs=["group"])
    return type(data)(
        obs=data.obs, var=data.var, layers={"tem_data": 3 * values + 0.1 * random.random(values.shape)}
    )


def unexplained(data: Any, _: Any) -> float:
    factors, values = (
        (data.obsm["X_ncp"], data.varm["ncp_loadings"], data.uns["ncp"]["temporal_factors"]),
        data.layers["tem_data"],
    )
    return np.linalg.norm(values - np.einsum("ir,fr,tr->ift", *factors)) / np.linalg.norm(values)


def _nearness_ranks(points: np.ndarray) -> np.ndarray:
    """For each of the first rows, the rank of every row by distance from it. Its own is 0."""
    from sklearn.metrics import pairwise_distances

    return np.array(
        [
            each.argsort().argsort().astype(np.int32)
            for each in pairwise_distances(points[:_JUDGED_ROWS], points)
        ]
    )


def recall(data: Any, _: Any) -> float:
    is_found = data.obsp["distances"][:_JUDGED_ROWS].toarray() > 0
    return float(
        (is_found & (_nearness_ranks(data.obsm["X_pca"]) <= _NEIGHBORS)).sum(axis=1).mean() / _NEIGHBORS
    )


def modularity(data: Any, _: Any) -> float:
    graph, labels = data.obsp["connectivities"].tocoo(), data.obs["leiden"].cat.codes.to_numpy()
    shares = graph.data / graph.data.sum(dtype=float)
    return float(
        shares[labels[graph.row] == labels[graph.col]].sum()
        - (np.bincount(labels[graph.row], shares) ** 2).sum()
    )


def trustworthiness(prefix: str) -> Callable[[Any, Any], float]:
    def score(data: Any, _: Any) -> float:
        places = next(data.obsm[key] for key in data.obsm if key.startswith(prefix))
        intruders = (
            _nearness_ranks(data.obsm["X_pca"])[_nearness_ranks(places) <= _NEIGHBORS] - _NEIGHBORS
        ).clip(0)
        worst = min(data.n_obs, _JUDGED_ROWS) * _NEIGHBORS * (2 * data.n_obs - 3 * _NEIGHBORS - 1) / 2
        return float(1 - intruders.sum() / worst)

    return score


def _map(name: str, make: Any, rows: int) -> Case:
    return Case(
        name,
        make,
        lambda lib, data: getattr(lib.tl, name)(data),
        rows,
        trustworthiness(f"X_{name}"),
        "trustworthiness",
    )


def _famd(library: Library, data: Any) -> Any:
    # ehrapy's takes only an array with a time axis of length one.
    return library.tl.famd(data if library.is_ours else data.X.astype(float)[:, :, None])


CASES = [
    Case("pca", table, lambda lib, data: lib.pp.pca(data), 50_000),
    Case("famd", mixed, _famd),
    Case("neighbors", reduced, lambda lib, data: lib.pp.neighbors(data), 8_000, recall, "recall"),
    # Beyond 8,192 rows ehrapy turns to pynndescent, which takes about a minute to compile.
    Case(
        "neighbors large",
        reduced,
        lambda lib, data: lib.pp.neighbors(data),
        100_000,
        recall,
        "recall",
        by_default=False,
    ),
    Case("leiden", joined, lambda lib, data: lib.tl.leiden(data), 8_000, modularity, "modularity"),
    _map("umap", joined, 4_000),
    _map("tsne", reduced, 400),
    _map("draw_graph", joined, 600),
    Case("diffmap", along_a_course, lambda lib, data: lib.tl.diffmap(data), 8_000),
    Case("embedding_density", mapped, lambda lib, data: lib.tl.embedding_density(data), 5_000),
    Case("dendrogram", reduced, lambda lib, data: lib.tl.dendrogram(data, groupby="group")),
    Case(
        "rank_features_groups",
        mixed,
        lambda lib, data: lib.tl.rank_features_groups(data, "group"),
        50_000,
        target=10,
    ),
    Case(
        "rank_features_groups Wilcoxon",
        mixed,
        lambda lib, data: lib.tl.rank_features_groups(data, "group", num_cols_method="wilcoxon"),
        50_000,
        target=10,
    ),
    # ehrapy's fails on its own ranking, with a KeyError.
    Case(
        "filter_rank_features_groups",
        ranked,
        lambda lib, data: lib.tl.filter_rank_features_groups(data),
        has_peer=False,
    ),
    Case(
        "rank_features_supervised",
        with_outcome,
        lambda lib, data: lib.tl.rank_features_supervised(data, "f0", return_score=True),
        2_000,
        lambda data, score: score,
        "R2",
    ),
    Case(
        "ingest",
        new_and_reference,
        lambda lib, pair: lib.tl.ingest(*pair, obs="group"),
        4_000,
        lambda pair, _: (pair[0].obs["group"].astype(str) == pair[0].obs["truth"].astype(str)).mean(),
        "accuracy",
        by_default=False,
    ),
    Case("ncp", over_time, lambda lib, data: lib.tl.ncp(data, layer="tem_data"), 2_000, unexplained, "error"),
    Case("dpt after diffmap", diffused, lambda lib, data: lib.tl.dpt(data), 8_000),
    Case(
        "dpt",
        along_a_course,
        lambda lib, data: lib.tl.dpt(data),
        8_000,
        lambda data, _: np.corrcoef(data.obs["dpt_pseudotime"].rank(), np.arange(data.n_obs))[0, 1],
        "rank correlation",
    ),
    Case("paga", joined, lambda lib, data: lib.tl.paga(data, groups="group"), 8_000),
    Case(
        "fate_probabilities",
        with_ends,
        lambda lib, data: lib.tl.fate_probabilities(data, "side", ["high", "low"]),
        has_peer=False,
    ),
    Case("fate_drivers", with_fates, lambda lib, data: lib.tl.fate_drivers(data), has_peer=False),
]
