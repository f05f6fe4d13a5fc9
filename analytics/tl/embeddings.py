"""Maps of the rows in two or three dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import (
    record_step,
    require_among,
    require_between,
    require_complete,
    require_result,
    working_copy,
)
from analytics.data.groups import row_groups
from analytics.data.results import (
    arranged_graph,
    coordinates,
    graph_points,
    representation,
)
from analytics.data.row_order import RowOrder, canonical_order
from analytics.geometry.components import blocks_of, fit_components, project
from analytics.geometry.graphs import diffusion_components, seeded_igraph
from analytics.geometry.layout import lay_out, spread_out, spring_forces, umap_forces, usual_epochs
from analytics.pp.reduction import choose_representation
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

# The fit for the default spread and min_dist, which saves importing the optimiser.
_KNOWN_CURVES = {(1.0, 0.5): (0.58303, 1.334167)}
# How coarsely far points are pooled. scikit-learn finds that 0.2 to 0.8 changes little but the time.
_TSNE_ANGLE = 0.8
_IGRAPH_LAYOUTS = ("fr", "drl", "kk", "lgl", "rt", "rt_circular")
_OPTIONS_BY_ROW = ("seed", "minx", "maxx", "miny", "maxy", "minz", "maxz")


def umap(
    adata: AnnData,
    *,
    min_dist: float = 0.5,
    spread: float = 1.0,
    n_components: int = 2,
    maxiter: int | None = None,
    alpha: float = 1.0,
    gamma: float = 1.0,
    negative_sample_rate: int = 5,
    init_pos: Any = "pca",
    a: float | None = None,
    b: float | None = None,
    neighbors_key: str | None = None,
    key_added: str | None = None,
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Lay out the neighbour graph with UMAP's loss (McInnes et al. 2018).

    `init_pos` is "pca", "spectral", "random", "paga", a key of `obsm` or an array. `alpha` scales the steps.
    The push between strangers grows with `gamma` and `negative_sample_rate`.

    Writes `obsm["X_umap"]` and `uns["umap"]`, or both under `key_added`.
    """
    epochs = usual_epochs(adata.n_obs) if maxiter is None else maxiter
    require_between("maxiter", epochs, 0)
    require_between("n_components", n_components, 1)
    require_between("spread", spread, 0.01)
    require_between("min_dist", min_dist, 0, spread)
    adata = working_copy(adata, copy)
    graph, order = arranged_graph(adata, neighbors_key)
    if a is None or b is None:
        a, b = _KNOWN_CURVES.get((spread, min_dist)) or _fit_curve(spread, min_dist)
    params = {"a": float(a), "b": float(b), "repulsion": float(gamma * negative_sample_rate)}
    start = _start(adata, graph, order, init_pos, n_components, neighbors_key, random_state)
    positions = lay_out(graph, start, umap_forces(**params), epochs, alpha, random_state)
    adata.obsm[key_added or "X_umap"] = order.restored(positions)
    adata.uns[key_added or "umap"] = {"params": {**params, "random_state": random_state}}
    record_step(
        adata,
        "umap",
        **params,
        min_dist=min_dist,
        spread=spread,
        maxiter=epochs,
        alpha=alpha,
        init_pos=init_pos if isinstance(init_pos, str) else "given",
        random_state=random_state,
    )
    return adata if copy else None


def _fit_curve(spread: float, min_dist: float) -> tuple[float, float]:
    """The a and b for which 1 / (1 + a d^2b) is nearest to a similarity that decays beyond `min_dist`."""
    from scipy.optimize import curve_fit

    gaps = np.linspace(0, 3, 300)
    wanted = np.exp(-(gaps - min_dist / spread).clip(0))
    (a, b), _ = curve_fit(lambda gap, a, b: 1 / (1 + a * gap ** (2 * b)), gaps, wanted)
    return a / spread ** (2 * b), b


def _start(
    adata: AnnData,
    graph: Any,
    order: RowOrder,
    init_pos: Any,
    dimensions: int,
    neighbors_key: str | None,
    seed: int,
) -> np.ndarray:
    """In the `order` that the graph is in."""
    rng = np.random.default_rng(seed)
    if not isinstance(init_pos, str):
        start = np.asarray(init_pos, float)
        if start.shape != (adata.n_obs, dimensions):
            raise InputError(f"init_pos must have the shape {(adata.n_obs, dimensions)}, not {start.shape}.")
        start = order.arranged(start)
    elif init_pos == "pca":
        points = representation(adata, *graph_points(adata, neighbors_key))
        blocks, width = blocks_of(points, order=order), points.shape[1]
        found = fit_components(blocks, range(width), min(dimensions, width), seed=seed)
        start = project(blocks, adata.n_obs, found.mean, found.axes)
    elif init_pos == "spectral":
        start = diffusion_components(graph, dimensions + 1, seed)[1][:, 1:]
    elif init_pos == "random":
        start = rng.uniform(-1, 1, (adata.n_obs, dimensions))
    elif init_pos == "paga":
        abstract = require_result(adata.uns, "paga", "sq.tl.paga")
        centres = require_result(abstract, "pos", "sq.tl.paga")
        start = centres[order.arranged(row_groups(adata, abstract["groups"]).codes)]
        start = start + rng.normal(0, 0.1 * centres.std(), start.shape)
    else:
        start = order.arranged(coordinates(adata, init_pos)[:, :dimensions])
    require_complete(start, ["init_pos"] * start.shape[1])
    return spread_out(np.pad(start, ((0, 0), (0, dimensions - start.shape[1]))), seed)


def draw_graph(
    adata: AnnData,
    layout: str = "fa",
    *,
    init_pos: Any = None,
    root: int | None = None,
    adjacency: Any = None,
    key_added_ext: str | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    random_state: int = 0,
    copy: bool = False,
    **options: Any,
) -> AnnData | None:
    """A force-directed drawing of the neighbour graph, which keeps trajectories in one piece.

    "fa" has ForceAtlas2's forces. "fr", "drl", "kk", "lgl", "rt" and "rt_circular" are igraph's layouts,
    and take its `options`; the last three may have a `root`.

    Writes `uns["draw_graph"]` and `obsm["X_draw_graph_<layout>"]`, or `key_added_ext` for the layout.
    """
    require_among("layout", layout, ("fa", *_IGRAPH_LAYOUTS))
    adata = working_copy(adata, copy)
    graph, order = arranged_graph(adata, neighbors_key, obsp, adjacency)
    if root is not None:
        require_between("root", root, 0, adata.n_obs - 1)
    if init_pos is None:
        init_pos = "pca" if adjacency is None and obsp is None else "random"
    start = _start(adata, graph, order, init_pos, 2, neighbors_key, random_state)
    if layout == "fa":
        positions = lay_out(
            graph,
            start,
            spring_forces(),
            options.get("iterations", usual_epochs(adata.n_obs)),
            seed=random_state,
        )
    else:
        for name in _OPTIONS_BY_ROW:
            if np.shape(options.get(name, ()))[:1] == (adata.n_obs,):
                options[name] = order.arranged(np.asarray(options[name])).tolist()
        with seeded_igraph(graph, random_state) as (network, weights):
            if layout in ("fr", "drl"):
                options = {"seed": start.tolist(), "weights": weights.tolist(), **options}
            elif root is not None and layout != "kk":
                vertex = int(order.ranks[root])
                options["root"] = vertex if layout == "lgl" else [vertex]
            positions = np.array(network.layout(layout, **options).coords)
    params = {"layout": layout, "random_state": random_state}
    adata.obsm[f"X_draw_graph_{key_added_ext or layout}"] = order.restored(positions)
    adata.uns["draw_graph"] = {"params": params}
    record_step(adata, "draw_graph", **params, root=root)
    return adata if copy else None


def tsne(
    adata: AnnData,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    perplexity: float = 30,
    early_exaggeration: float = 12,
    learning_rate: float | str = "auto",
    max_iter: int = 500,
    metric: str = "euclidean",
    n_jobs: int | None = None,
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """scikit-learn's t-SNE, from principal components and at a learning rate that suits the number of rows.

    Writes `obsm["X_tsne"]` and `uns["tsne"]`.
    """
    from sklearn.manifold import TSNE

    require_between("perplexity", perplexity, 1, adata.n_obs - 1)
    require_between("max_iter", max_iter, 300)
    adata = working_copy(adata, copy)
    name = choose_representation(adata, use_rep, n_pcs, random_state)
    order = canonical_order(adata)
    points = order.arranged(representation(adata, name, n_pcs))
    params = {
        "perplexity": perplexity,
        "early_exaggeration": early_exaggeration,
        "learning_rate": learning_rate,
        "max_iter": max_iter,
        "metric": metric,
        "random_state": random_state,
    }
    start = "pca" if points.shape[1] > 1 else "random"
    positions = TSNE(init=start, angle=_TSNE_ANGLE, n_jobs=n_jobs, **params).fit_transform(points)
    adata.obsm["X_tsne"] = order.restored(positions)
    adata.uns["tsne"] = {"params": {**params, "use_rep": name}}
    record_step(adata, "tsne", **params, use_rep=name, n_pcs=n_pcs)
    return adata if copy else None


def diffmap(
    adata: AnnData,
    n_comps: int = 15,
    *,
    neighbors_key: str | None = None,
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """The diffusion map of the neighbour graph (Haghverdi et al. 2016).

    Writes `obsm["X_diffmap"]`, whose first column is the steady state, and `uns["diffmap_evals"]`.
    """
    require_between("n_comps", n_comps, 3)
    adata = working_copy(adata, copy)
    graph, order = arranged_graph(adata, neighbors_key)
    values, vectors = diffusion_components(graph, n_comps, random_state)
    adata.obsm["X_diffmap"], adata.uns["diffmap_evals"] = order.restored(vectors.astype(np.float32)), values
    record_step(adata, "diffmap", n_comps=n_comps, neighbors_key=neighbors_key, random_state=random_state)
    return adata if copy else None
