"""The graph that joins each row to those most like it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import record_step, require_among, require_between, working_copy
from analytics.data.results import representation
from analytics.data.row_order import canonical_order
from analytics.geometry.graphs import as_sparse, fuzzy_union, gaussian_weights
from analytics.geometry.search import DEFAULT_RECALL, nearest_neighbors
from analytics.pp.reduction import choose_representation

if TYPE_CHECKING:
    from anndata import AnnData

_KERNELS = {"umap": fuzzy_union, "gauss": gaussian_weights}


def neighbors(
    adata: AnnData,
    n_neighbors: int = 15,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    method: str = "umap",
    metric: Any = "euclidean",
    metric_kwds: Mapping[str, Any] | None = None,
    recall: float = DEFAULT_RECALL,
    transformer: str | None = None,
    key_added: str | None = None,
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Join each row to its nearest rows. `n_neighbors` counts the row itself.

    The points are `obsm[use_rep]`, or else the features if there are at most 50, or else their principal
    components, which are computed if need be. The search is exact up to 10,000 rows. Beyond that it finds
    the share `recall` of true neighbours, as measured on a sample; 1, or `transformer="sklearn"`, is exact.

    Writes `obsp["distances"]`, `obsp["connectivities"]` and `uns["neighbors"]`, or names after `key_added`.
    """
    require_among("method", method, _KERNELS)
    require_among("transformer", transformer, (None, "sklearn", "pynndescent"))
    require_between("recall", recall, 0.5, 1)
    require_between("n_neighbors", n_neighbors, 2)
    require_between("The number of rows", adata.n_obs, 3)
    adata = working_copy(adata, copy)
    name = choose_representation(adata, use_rep, n_pcs, random_state)
    n_neighbors, recall = min(n_neighbors, adata.n_obs), 1 if transformer == "sklearn" else recall
    order = canonical_order(adata)
    found, distances = nearest_neighbors(
        order.arranged(representation(adata, name, n_pcs)),
        n_neighbors - 1,
        metric=metric,
        metric_kwds=metric_kwds,
        recall=recall,
        seed=random_state,
    )

    prefix = f"{key_added}_" if key_added else ""
    weights = _KERNELS[method](found, distances)
    adata.obsp[f"{prefix}connectivities"] = order.restored_graph(weights).sorted_indices()
    # Sparse matrices drop zeros at the first chance, and equal rows would stop being neighbours.
    lengths = as_sparse(found, distances.clip(np.finfo(np.float32).tiny))
    adata.obsp[f"{prefix}distances"] = order.restored_graph(lengths)
    params = {
        "n_neighbors": n_neighbors,
        "method": method,
        "metric": metric if isinstance(metric, str) else "custom",
        "use_rep": name,
        "random_state": random_state,
        **({"n_pcs": n_pcs} if n_pcs else {}),
        **({"metric_kwds": dict(metric_kwds)} if metric_kwds else {}),
    }
    adata.uns[key_added or "neighbors"] = {
        "connectivities_key": f"{prefix}connectivities",
        "distances_key": f"{prefix}distances",
        "params": params,
    }
    record_step(adata, "neighbors", **params, recall=recall, key_added=key_added)
    return adata if copy else None
