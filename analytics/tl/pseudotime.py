"""An order of rows along a course of disease, and a coarse map of its branches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from analytics.data import record_step, require_among, require_between, working_copy
from analytics.data.groups import group_codes, indicator, row_groups
from analytics.data.results import graph_settings, neighbor_graph
from analytics.data.row_order import RowOrder, canonical_order
from analytics.geometry.graphs import diffusion_components, seeded_igraph
from analytics.tl.embeddings import diffmap
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def dpt(
    adata: AnnData,
    n_dcs: int = 10,
    *,
    root: int | str | Mapping[str, Any] | None = None,
    n_branchings: int = 0,
    min_group_size: float = 0.01,
    allow_kendall_tau_shift: bool = True,
    neighbors_key: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Diffusion pseudotime (Haghverdi et al. 2016): the distance along the graph from a root, from 0 to 1.

    `root` is a row's position or name, or `{"stage": "mild"}` for the most typical row of a group; by default
    it is `uns["iroot"]`. Rows that the graph does not join to the root get NaN. The diffusion map is made if
    need be. `n_branchings` above 0 runs scanpy's search for branches, which is slow; see `paga`.

    Writes `obs["dpt_pseudotime"]` and `uns["iroot"]`, and `obs["dpt_groups"]` with branchings.
    """
    require_between("n_dcs", n_dcs, 2)
    adata = working_copy(adata, copy)
    graph, order = neighbor_graph(adata, neighbors_key), canonical_order(adata)
    candidates = np.sort(order.ranks[_root_candidates(adata, root)])
    is_mapped = _has_diffusion_map(adata, graph, n_dcs)
    # Each further piece of a graph adds an eigenvalue of 1.
    is_whole = is_mapped and adata.uns["diffmap_evals"][1] < 1 - 1e-5
    pieces = np.zeros(adata.n_obs, int)
    if not is_whole:
        graph = order.arranged_graph(graph)
        pieces = connected_components(graph, connection="strong")[1]
    is_joined = pieces == np.bincount(pieces[candidates]).argmax()
    candidates = candidates[is_joined[candidates]]
    if is_joined.sum() < 3:
        raise InputError("The root is joined to almost no other row. Choose another, or raise n_neighbors.")

    if is_joined.all():
        if not is_mapped:
            diffmap(adata, max(n_dcs, 3), neighbors_key=neighbors_key)
        values = adata.uns["diffmap_evals"][:n_dcs]
        vectors = order.arranged(adata.obsm["X_diffmap"][:, :n_dcs])
    else:
        values, vectors = diffusion_components(graph[is_joined][:, is_joined], n_dcs)
    # Only the steady state is left unweighted. On a long course, the next eigenvalues are also nearly 1.
    weights = np.append(1, values[1:] / (1 - values[1:].astype(float)).clip(1e-9))
    places, rows = vectors * weights, np.flatnonzero(is_joined)
    among = places[np.searchsorted(rows, candidates)]
    start = int(candidates[np.linalg.norm(among - np.median(among, axis=0), axis=1).argmin()])

    adata.uns["iroot"] = iroot = int(order.positions[start])
    if n_branchings:
        _find_branches(
            adata, order, n_dcs, n_branchings, min_group_size, allow_kendall_tau_shift, neighbors_key
        )
    places -= places[np.searchsorted(rows, start)].copy()
    distances = np.full(adata.n_obs, np.nan)
    distances[rows] = np.sqrt(np.einsum("ij,ij->i", places, places))
    adata.obs["dpt_pseudotime"] = order.restored(distances / np.nanmax(distances))
    record_step(
        adata, "dpt", n_dcs=n_dcs, iroot=iroot, n_branchings=n_branchings, rows_not_joined=(~is_joined).sum()
    )
    return adata if copy else None


def _root_candidates(adata: AnnData, root: Any) -> np.ndarray:
    root = adata.uns.get("iroot") if root is None else root
    if isinstance(root, int | np.integer):
        require_between("The root", int(root), 0, adata.n_obs - 1)
        return np.array([root])
    if isinstance(root, str):
        if root not in adata.obs_names:
            raise InputError("root is not the name of a row. For a group, give root={'column': 'value'}.")
        return np.flatnonzero(adata.obs_names == root)
    if not isinstance(root, Mapping) or len(root) != 1:
        raise InputError("Pseudotime needs a start. Give root= a row, or a group as {'column': 'value'}.")
    ((name, value),) = root.items()
    groups = row_groups(adata, name)
    return np.flatnonzero(np.isin(groups.codes, group_codes(groups, value)))


def _has_diffusion_map(adata: AnnData, graph: Any, count: int) -> bool:
    """Whether there is a map with enough components that belongs to this graph, and not to an earlier one."""
    if "X_diffmap" not in adata.obsm or len(adata.uns.get("diffmap_evals", ())) < count:
        return False
    density = graph @ np.ones(adata.n_obs, graph.dtype)
    steady = np.sqrt(graph @ (1 / density) / density)
    return np.allclose(np.abs(adata.obsm["X_diffmap"][:, 0]), steady / np.linalg.norm(steady), 1e-2, 0)


def _find_branches(
    adata: AnnData, order: RowOrder, n_dcs: int, count: int, least: float, shift: bool, key: str | None
) -> None:
    import scanpy

    settings = graph_settings(adata, key)
    graphs = (settings.get(f"{kind}_key", kind) for kind in ("connectivities", "distances"))
    arranged = scanpy.AnnData(
        shape=(adata.n_obs, 0),
        obsp={
            name: order.arranged_graph(csr_matrix(adata.obsp[name])) for name in graphs if name in adata.obsp
        },
        uns={key or "neighbors": settings, "iroot": int(order.ranks[adata.uns["iroot"]])},
    )
    if "X_diffmap" in adata.obsm:
        arranged.obsm["X_diffmap"] = order.arranged(adata.obsm["X_diffmap"])
        arranged.uns["diffmap_evals"] = adata.uns["diffmap_evals"]
    scanpy.tl.dpt(
        arranged,
        n_dcs,
        n_branchings=count,
        min_group_size=least,
        allow_kendall_tau_shift=shift,
        neighbors_key=key,
    )
    adata.obs["dpt_groups"] = order.restored(arranged.obs["dpt_groups"].array)
    adata.obs["dpt_order"] = order.restored(arranged.obs["dpt_order"].to_numpy())
    # These two hold positions of rows.
    adata.obs["dpt_order_indices"] = order.positions[arranged.obs["dpt_order_indices"]]
    tips = np.asarray(arranged.uns["dpt_grouptips"])
    adata.uns["dpt_grouptips"] = np.where(tips < 0, tips, order.positions[tips])
    adata.uns["dpt_changepoints"] = arranged.uns["dpt_changepoints"]


def paga(
    adata: AnnData,
    groups: str | None = None,
    *,
    model: str = "v1.2",
    neighbors_key: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """How strongly groups are joined (Wolf et al. 2019): their edges over those expected by chance, up to 1.

    Writes `connectivities`, their strongest `connectivities_tree`, and a layout `pos` to `uns["paga"]`,
    and `uns["<groups>_sizes"]`. `groups` is "leiden" by default.
    """
    require_among("model", model, ("v1.2",))
    adata, groups = working_copy(adata, copy), groups or "leiden"
    labels = row_groups(adata, groups, least=2)
    members = indicator(labels.codes, len(labels.categories))
    graph = neighbor_graph(adata, neighbors_key, kind="distances")
    is_edge = csr_matrix((np.ones(graph.nnz), graph.indices, graph.indptr), graph.shape)
    edges, sizes = (members @ is_edge @ members.T).toarray(), np.diff(members.indptr)
    expected = np.outer(edges.sum(axis=1), sizes) / (sizes.sum() - 1)
    strength = np.minimum((edges + edges.T) / (expected + expected.T).clip(1e-12), 1)
    np.fill_diagonal(strength, 0)

    connectivities = csr_matrix(strength)
    tree = minimum_spanning_tree(connectivities.power(-1.0)).power(-1.0)
    with seeded_igraph(connectivities, 0) as (network, weights):
        layout = network.layout_fruchterman_reingold(weights=np.sqrt(weights).tolist() or None)
    adata.uns["paga"] = {
        "connectivities": connectivities,
        "connectivities_tree": csr_matrix(tree),
        "groups": groups,
        "pos": np.array(layout.coords),
    }
    adata.uns[f"{groups}_sizes"] = sizes
    record_step(adata, "paga", groups=groups, neighbors_key=neighbors_key)
    return adata if copy else None
