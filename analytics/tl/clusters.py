"""Clusters of rows, and how the clusters relate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import dense, numeric_matrix, record_step, require_among, require_between, working_copy
from analytics.data.checks import listed
from analytics.data.groups import group_codes, indicator, row_groups
from analytics.data.results import arranged_graph, graph_points, representation, representation_name
from analytics.geometry.graphs import seeded_igraph
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def leiden(
    adata: AnnData,
    resolution: float = 1,
    *,
    max_clusters: int | None = None,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    key_added: str = "leiden",
    adjacency: Any = None,
    use_weights: bool = True,
    n_iterations: int = 2,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Cluster the neighbour graph by modularity (Traag et al. 2019). More `resolution`, more clusters.

    More rows give more clusters too. Past `max_clusters`, those with like means are merged, by k-means.
    `n_iterations=-1` goes on until nothing changes. `restrict_to=("leiden", ["0"])` divides only those
    groups, into "0,0", "0,1" and so on, and writes to "leiden_R" unless `key_added` is another name.

    Writes `obs[key_added]`, with "0" the largest cluster, and the modularity in `uns[key_added]`.
    """
    require_between("resolution", resolution, 0)
    if max_clusters is not None:
        require_between("max_clusters", max_clusters, 1)
    if n_iterations != -1:
        require_between("n_iterations", n_iterations, 1)
    adata = working_copy(adata, copy)
    graph, order = arranged_graph(adata, neighbors_key, obsp, adjacency)
    is_inside = np.ones(adata.n_obs, bool)
    if restrict_to is not None:
        parents = order.arranged(row_groups(adata, restrict_to[0]))
        chosen = group_codes(parents, restrict_to[1])
        is_inside = np.isin(parents.codes, chosen)
        graph = graph[is_inside][:, is_inside]

    with seeded_igraph(graph, random_state) as (network, strengths):
        weights = strengths if use_weights else None
        found = network.community_leiden(
            "modularity", weights, resolution=resolution, n_iterations=n_iterations
        )
        codes, modularity = np.array(found.membership), found.modularity
        if max_clusters is not None and len(found) > max_clusters:
            points = order.arranged(representation(adata, *graph_points(adata, neighbors_key)))[is_inside]
            codes = _merged(codes, points, max_clusters, random_state)
            modularity = network.modularity(codes.tolist(), weights, resolution)
    by_size = np.argsort(-np.bincount(codes), kind="stable")
    labels = pd.Categorical.from_codes(by_size.argsort()[codes], list(map(str, range(len(by_size)))))
    if restrict_to is not None:
        stem = "-".join(parents.categories[chosen])
        labels = _subdivided(parents, is_inside, labels.rename_categories(lambda name: f"{stem},{name}"))
        key_added = "leiden_R" if key_added == "leiden" else key_added

    params = {"resolution": resolution, "n_iterations": n_iterations, "random_state": random_state}
    params |= {} if max_clusters is None else {"max_clusters": max_clusters}
    adata.obs[key_added] = order.restored(labels)
    adata.uns[key_added] = {"params": params, "modularity": modularity}
    for stale in (f"{key_added}_colors", f"dendrogram_{key_added}"):
        adata.uns.pop(stale, None)
    record_step(
        adata, "leiden", **params, restrict_to=restrict_to, use_weights=use_weights, key_added=key_added
    )
    return adata if copy else None


def _merged(codes: np.ndarray, points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """By distance and not by the graph, in which many equal rows are an island with no edge to merge on."""
    from sklearn.cluster import KMeans

    sizes = np.bincount(codes)
    means = indicator(codes, len(sizes)) @ points / sizes[:, None]
    merged = KMeans(count, n_init=10, random_state=seed).fit_predict(means, sample_weight=sizes)
    return np.unique(merged, return_inverse=True)[1][codes]


def _subdivided(parents: pd.Categorical, is_inside: np.ndarray, parts: pd.Categorical) -> pd.Categorical:
    labels = parents.add_categories(parts.categories.difference(parents.categories, sort=False))
    labels[is_inside] = np.asarray(parts)
    return labels.remove_unused_categories()


def dendrogram(
    adata: AnnData,
    groupby: str,
    *,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    var_names: Sequence[str] | None = None,
    cor_method: str = "pearson",
    linkage_method: str = "complete",
    optimal_ordering: bool = False,
    key_added: str | None = None,
    inplace: bool = True,
) -> dict[str, Any] | None:
    """A tree of groups, by the correlation of their means over `var_names` or a representation.

    Writes `uns["dendrogram_<groupby>"]`, or returns it if not `inplace`.
    """
    from scipy.cluster import hierarchy

    require_among("cor_method", cor_method, ("pearson", "kendall", "spearman"))
    require_among("linkage_method", linkage_method, ("single", "complete", "average", "weighted", "ward"))
    groups, name = row_groups(adata, groupby, least=2), representation_name(adata, use_rep, n_pcs)
    if var_names is not None or (use_rep is None and name not in adata.obsm):
        points = numeric_matrix(adata, var_names, complete=True)
    else:
        points = representation(adata, name, n_pcs)
    members = indicator(groups.codes, len(groups.categories))
    means = dense(members @ points) / np.asarray(members.sum(axis=1))
    if (is_flat := np.ptp(means, axis=1) == 0).any():
        raise InputError(
            f"The means of {listed(groups.categories[is_flat])} are the same for every feature, "
            "so they have no correlation. Use more features."
        )
    correlations = pd.DataFrame(means.T).corr(cor_method).to_numpy().clip(-1, 1)
    gaps = 1 - correlations[np.triu_indices(len(means), 1)]
    linkage = hierarchy.linkage(gaps, linkage_method, optimal_ordering=optimal_ordering)
    drawing = hierarchy.dendrogram(linkage, labels=list(groups.categories), no_plot=True)
    params = {
        "groupby": [groupby],
        "use_rep": name,
        "cor_method": cor_method,
        "linkage_method": linkage_method,
    }
    tree = {
        **params,
        "linkage": linkage,
        "categories_ordered": drawing["ivl"],
        "categories_idx_ordered": drawing["leaves"],
        "dendrogram_info": drawing,
        "correlation_matrix": correlations,
    }
    if not inplace:
        return tree
    working_copy(adata, False).uns[key_added or f"dendrogram_{groupby}"] = tree
    record_step(adata, "dendrogram", **params, n_pcs=n_pcs, var_names=var_names)
    return None
