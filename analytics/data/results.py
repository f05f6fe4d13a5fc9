"""Reads what earlier steps left, under scanpy's names: embeddings, graphs and columns of `obs`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from analytics.data.checks import require_between, require_complete, require_result, unknown_name
from analytics.data.columns import column, numeric_matrix
from analytics.data.fingerprints import FINGERPRINT_KEY
from analytics.data.matrices import dense
from analytics.data.row_order import RowOrder, canonical_order
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

MOST_DIRECT_FEATURES = 50
_MADE_BY = {
    "X_pca": "sq.pp.pca",
    "X_famd": "sq.tl.famd",
    "X_umap": "sq.tl.umap",
    "X_tsne": "sq.tl.tsne",
    "X_diffmap": "sq.tl.diffmap",
    "X_draw_graph_fa": "sq.tl.draw_graph",
    "leiden": "sq.tl.leiden",
    "dpt_pseudotime": "sq.tl.dpt",
    "dpt_groups": "sq.tl.dpt with n_branchings",
}


def coordinates(adata: AnnData, basis: str) -> np.ndarray:
    """An embedding in `obsm`, named with or without its "X_"."""
    key = basis if basis in adata.obsm or basis.startswith("X_") else f"X_{basis}"
    if key not in adata.obsm and key not in _MADE_BY:
        raise unknown_name("embedding", basis, [name for name in adata.obsm if name != FINGERPRINT_KEY])
    return dense(require_result(adata.obsm, key, _MADE_BY.get(key, "")))


def representation_name(adata: AnnData, use_rep: str | None, n_pcs: int | None) -> str:
    """scanpy's choice: the features if they are few, and otherwise their principal components."""
    if use_rep is not None:
        return use_rep
    is_narrow = adata.n_vars <= MOST_DIRECT_FEATURES and not (n_pcs and "X_pca" in adata.obsm)
    return "X" if n_pcs == 0 or is_narrow else "X_pca"


def representation(adata: AnnData, name: str, n_pcs: int | None = None) -> np.ndarray:
    """The complete, dense points named "X" or by a key of `obsm`. Do not write to them."""
    if name == "X":
        return dense(numeric_matrix(adata, complete=True))
    points = coordinates(adata, name)
    if n_pcs:
        require_between("n_pcs", n_pcs, 1, points.shape[1])
        points = points[:, :n_pcs]
    require_complete(points, [f"{name}[{at}]" for at in range(points.shape[1])])
    return points if points.dtype.kind == "f" else points.astype(float)


def graph_settings(adata: AnnData, neighbors_key: str | None = None) -> dict[str, Any]:
    return require_result(adata.uns, neighbors_key or "neighbors", "sq.pp.neighbors")


def graph_points(adata: AnnData, neighbors_key: str | None = None) -> tuple[str, int | None]:
    """The name of the representation that a graph was built on, and how many of its columns."""
    params = graph_settings(adata, neighbors_key).get("params", {})
    return representation_name(adata, params.get("use_rep"), params.get("n_pcs")), params.get("n_pcs")


def neighbor_graph(
    adata: AnnData, neighbors_key: str | None = None, obsp: str | None = None, kind: str = "connectivities"
) -> csr_matrix:
    key = obsp or graph_settings(adata, neighbors_key).get(f"{kind}_key", kind)
    graph = csr_matrix(require_result(adata.obsp, key, "sq.pp.neighbors"))
    if not graph.nnz:
        raise InputError("No row has a neighbour among these rows. Run sq.pp.neighbors on them again.")
    return graph


def arranged_graph(
    adata: AnnData, neighbors_key: str | None = None, obsp: str | None = None, adjacency: Any = None
) -> tuple[csr_matrix, RowOrder]:
    """The neighbour graph, or else `adjacency`, in canonical order; and that order."""
    graph = neighbor_graph(adata, neighbors_key, obsp) if adjacency is None else csr_matrix(adjacency)
    if graph.shape != (adata.n_obs, adata.n_obs):
        raise InputError(f"adjacency must have a row and a column for each of the {adata.n_obs:,} rows.")
    order = canonical_order(adata)
    return order.arranged_graph(graph), order


def named_column(adata: AnnData, name: str, layer: str | None = None) -> pd.Series:
    """A feature or a column of `obs`; if an earlier step should have made it, the error says which."""
    if name in _MADE_BY and name not in adata.var_names:
        require_result(adata.obs, name, _MADE_BY[name])
    return column(adata, name, layer)


def plane(adata: AnnData, basis: str, components: Any = None) -> tuple[np.ndarray, list[int]]:
    """Two columns of an embedding, and their numbers. These count from 1, as "1,2" or (1, 2).

    The steady state of a diffusion map is not counted.
    """
    points = coordinates(adata, basis)[:, basis.removeprefix("X_") == "diffmap" :]
    parts = components.split(",") if isinstance(components, str) else components or (1, 2)
    if len(parts) != 2 or not all(str(part).strip().isdigit() for part in parts):
        raise InputError(f"components must be two numbers, such as '1,2', not {components!r}.")
    numbers = [int(part) for part in parts]
    for number in numbers:
        require_between(f"A component of {basis}", number, 1, points.shape[1])
    return points[:, [number - 1 for number in numbers]], numbers
