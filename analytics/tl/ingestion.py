"""Places new rows on a reference's map, and gives them its labels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analytics.data import dense, numeric_matrix, record_step, require_among, require_result, working_copy
from analytics.data.checks import listed
from analytics.data.columns import Names, as_names
from analytics.data.groups import indicator, row_groups
from analytics.data.results import coordinates, graph_points, graph_settings, named_column, representation
from analytics.data.row_order import RowOrder, canonical_order
from analytics.geometry.components import blocks_of, project
from analytics.geometry.graphs import as_sparse, membership
from analytics.geometry.layout import lay_out, umap_forces
from analytics.geometry.search import nearest_neighbors
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_EPOCHS, _RATE = 60, 0.1


def ingest(
    adata: AnnData,
    reference: AnnData,
    *,
    obs: Names = None,
    embedding_method: str | Iterable[str] = ("umap", "pca"),
    labeling_method: str = "knn",
    neighbors_key: str | None = None,
    random_state: int = 0,
    inplace: bool = True,
) -> AnnData | None:
    """Map rows onto a reference that has a neighbour graph, and leave the reference as it is.

    Features are matched by name, and must be prepared as the reference's were: see `sq.pp.Preprocessor`.

    Writes `obsm["X_pca"]` and `obsm["X_umap"]` as asked, and `obs["reference_distance"]`, the mean distance
    to a row's neighbours there. Each column in `obs` gets the neighbours' most common label, with its share
    of the vote in `obs["<name>_agreement"]`; a column of floats gets their mean.
    """
    methods = as_names(embedding_method)
    for method in methods:
        require_among("embedding_method", method, ("umap", "pca"))
    require_among("labeling_method", labeling_method, ("knn",))
    params, (name, n_pcs) = (
        graph_settings(reference, neighbors_key)["params"],
        graph_points(reference, neighbors_key),
    )
    order, known_order = canonical_order(adata), canonical_order(reference)
    embeddings, columns = {}, {}
    if name == "X_pca" or ("pca" in methods and ("X_pca" in reference.obsm or len(methods) == 1)):
        embeddings["X_pca"] = _on_components(adata, reference, order)
    if name == "X":
        points = dense(_shared_features(adata, reference.var_names, None))
    else:
        points = embeddings[name][:, :n_pcs] if name in embeddings else representation(adata, name, n_pcs)
    if name not in ("X", "X_pca"):
        _require_same_fit(adata, reference, name)
    known = representation(reference, name, n_pcs)
    if points.shape[1] != known.shape[1]:
        raise InputError(f"{name} has {points.shape[1]} columns here and {known.shape[1]} in the reference.")
    found, distances = nearest_neighbors(
        known_order.arranged(known),
        min(params["n_neighbors"], len(known)),
        order.arranged(points),
        metric=params.get("metric", "euclidean"),
        metric_kwds=params.get("metric_kwds"),
        seed=random_state,
    )

    columns["reference_distance"] = order.restored(distances.mean(axis=1))
    for label in as_names(obs):
        columns |= _transferred(reference, label, order.restored(known_order.positions[found]))
    if "umap" in methods:
        embeddings["X_umap"] = order.restored(_on_map(reference, known_order, found, distances, random_state))
    adata = working_copy(adata, not inplace)
    adata.obsm.update(embeddings)
    adata.obs = adata.obs.assign(**columns)
    record_step(adata, "ingest", obs=obs, embedding_method=methods, use_rep=name, random_state=random_state)
    return None if inplace else adata


def _require_same_fit(adata: AnnData, reference: AnnData, name: str) -> None:
    own, theirs = (each.uns.get(name.removeprefix("X_"), {}).get("variance") for each in (adata, reference))
    if own is not None and not np.array_equal(own, theirs):
        raise InputError(
            f"{name} was fitted separately on these rows and on the reference, so its axes differ. "
            "Fit it on all rows before dividing them, or build the reference's graph on X_pca."
        )


def _shared_features(adata: AnnData, names: pd.Index, layer: str | None) -> np.ndarray:
    if len(absent := names.difference(adata.var_names)):
        raise InputError(f"The reference has {listed(absent)}, and these rows do not. Prepare both alike.")
    return numeric_matrix(adata, None if names.equals(adata.var_names) else names, layer, complete=True)


def _on_components(adata: AnnData, reference: AnnData, order: RowOrder) -> np.ndarray:
    axes = require_result(reference.varm, "PCs", "sq.pp.pca on the reference")
    mean = require_result(reference.uns.get("pca", {}), "mean", "sq.pp.pca on the reference")
    if len(mean) != len(axes):
        raise InputError("The reference has lost features since its PCA. Run sq.pp.pca on it again.")
    used = axes.any(axis=1)
    values = _shared_features(adata, reference.var_names[used], reference.uns["pca"]["params"].get("layer"))
    return order.restored(project(blocks_of(values, order=order), adata.n_obs, mean[used], axes[used]))


def _transferred(reference: AnnData, name: str, found: np.ndarray) -> dict[str, np.ndarray]:
    cells = named_column(reference, name)
    if pd.api.types.is_float_dtype(cells):
        return {name: pd.DataFrame(cells.to_numpy(float, na_value=np.nan)[found]).mean(axis=1).to_numpy()}
    groups = row_groups(reference, name)
    # The nearer neighbours break a tie.
    weights = np.broadcast_to(1 + 1e-6 / np.arange(1, found.shape[1] + 1), found.shape)
    votes = as_sparse(found, weights, reference.n_obs) @ indicator(groups.codes, len(groups.categories)).T
    winners = np.where(votes.getnnz(axis=1), np.ravel(votes.argmax(axis=1)), -1)
    agreement = np.where(winners < 0, np.nan, (groups.codes[found] == winners[:, None]).mean(axis=1))
    levels = pd.Categorical(cells).remove_unused_categories().categories
    return {name: pd.Categorical.from_codes(winners, levels), f"{name}_agreement": agreement}


def _on_map(
    reference: AnnData, order: RowOrder, found: np.ndarray, distances: np.ndarray, seed: int
) -> np.ndarray:
    places = order.arranged(coordinates(reference, "X_umap"))
    params = require_result(reference.uns, "umap", "sq.tl.umap on the reference")["params"]
    forces = umap_forces(float(params["a"]), float(params["b"]), float(params.get("repulsion", 5)))
    graph = as_sparse(found, membership(distances), len(places))
    # The median stays inside one island where the mean would fall between two.
    return lay_out(graph, np.median(places[found], axis=1), forces, _EPOCHS, _RATE, seed, fixed=places)
