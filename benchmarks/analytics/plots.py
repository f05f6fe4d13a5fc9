"""Plots, each timed until it is a picture with nothing cut off."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.analytics import explore, models, prepare
from benchmarks.analytics.cases import Case, Library, patients

FEATURES = [f"f{at}" for at in range(8)]
_ROWS = 2_000


def render(library: Library, drawn: Any) -> None:
    """Sequela's plots lay themselves out, and ehrapy's are cropped on saving, as scanpy and Jupyter do it."""
    from matplotlib import pyplot

    if type(drawn).__module__.startswith("holoviews"):
        figure = import_module("holoviews").render(drawn, "matplotlib")
    else:
        figure = pyplot.gcf()
    figure.savefig(io.BytesIO(), dpi=100, bbox_inches=None if library.is_ours else "tight")
    pyplot.close("all")


def plot(name: str, make: Callable[[Library, int], Any], *arguments: Any, **options: Any) -> Case:
    def run(library: Library, data: Any) -> None:
        render(library, getattr(library.pl, name)(data, *arguments, **options))

    return Case(f"pl.{name}", make, run, _ROWS, warms_up=False)


@cache
def explored(library: Library, rows: int) -> Any:
    """Every result that a plot may need. Each map is the first components, since only drawing is timed."""
    data = library.table(patients(rows, 20), obs=["group"])
    library.pp.pca(data)
    library.pp.neighbors(data)
    library.tl.diffmap(data)
    for basis in ("umap", "tsne", "draw_graph_fa"):
        data.obsm[f"X_{basis}"] = data.obsm["X_pca"][:, :2].copy()
    data.uns |= {"draw_graph": {"params": {"layout": "fa"}}, "iroot": 0}
    library.tl.dpt(data)
    order = data.obs["dpt_pseudotime"].argsort().to_numpy()
    data.obs["dpt_groups"], data.obs["dpt_order_indices"], data.obs["f0_"] = (
        data.obs["group"],
        order,
        data.X[:, 0],
    )
    data.uns["dpt_changepoints"] = np.array([rows // 2])
    library.tl.paga(data, groups="group")
    library.tl.dendrogram(data, groupby="group")
    library.tl.embedding_density(data)
    library.tl.rank_features_groups(data, "group")
    library.tl.rank_features_supervised(data, "f0", model="regression")
    library.tl.stratified_table_one(data, groupby="group", columns=["f0_"])
    return data


@cache
def modelled(library: Library, rows: int) -> Any:
    data, model = models.with_cox(library, rows)
    models.adjusted_curves(library, (data, model))
    return data


@cache
def factored(library: Library, rows: int) -> Any:
    data = explore.over_time(library, rows)
    library.tl.ncp(data, layer="tem_data", n_iter_max=20)
    return data


def in_states(library: Library, rows: int) -> Any:
    data = explore.over_time(library, rows)
    data.layers["tem_data"] = data.layers["tem_data"].round().clip(0, 2)
    data.obs["side"] = np.where(data.layers["tem_data"][:, 0, 0] > 0, "high", "low")
    return data


def result_of(name: str, *arguments: Any, **options: Any) -> Callable[[Library, int], Any]:
    return lambda lib, rows: getattr(lib.tl, name)(models.cohort(lib, rows), *arguments, **options)


_BY_GROUP = ("dotplot", "heatmap", "matrixplot", "stacked_violin", "tracksplot")
_CAUSES = {"covariates": models.COVARIATES}

CASES = [
    *(
        plot(f"missing_values_{kind}", prepare.table(30))
        for kind in ("matrix", "barplot", "heatmap", "dendrogram")
    ),
    *(plot(name, prepare.table(12)) for name in ("variable_correlations", "variable_dependencies")),
    *(plot(name, explored, color="group") for name in ("pca", "umap", "tsne", "diffmap", "draw_graph")),
    plot("embedding", explored, "umap", color="f0"),
    plot("embedding_density", explored),
    plot("scatter", explored, "f0", "f1", color="group"),
    *(plot(name, explored) for name in ("pca_loadings", "pca_variance_ratio", "pca_overview")),
    plot("ranking", explored, "var", "feature_importances"),
    *(plot(name, explored, FEATURES, "group") for name in _BY_GROUP),
    plot("violin", explored, FEATURES[:3], "group"),
    plot("catplot", explored, "group", "f0_", kind="box"),
    plot("clustermap", explored, "group"),
    plot("dendrogram", explored, "group"),
    plot("rank_features_groups", explored, n_features=10),
    *(plot(f"rank_features_groups_{name}", explored, n_features=2) for name in _BY_GROUP),
    plot("rank_features_groups_violin", explored, "a", n_features=3),
    plot("rank_features_supervised", explored),
    *(plot(name, explored) for name in ("paga", "paga_compare", "dpt_timeseries", "dpt_groups_pseudotime")),
    plot("paga_path", explored, ["a", "b", "c"], FEATURES),
    plot("stratified_table_one", explored),
    plot("sankey_diagram", in_states, columns=["group", "side"]),
    plot("sankey_diagram_time", in_states, var_name="f0", layer="tem_data"),
    plot("timeseries", explore.over_time, obs_names=["0", "1"], var_names=FEATURES[:3]),
    plot("ncp", factored),
    plot("ncp_cluster_trajectories", factored, layer="tem_data", cluster_key="group"),
    plot("ols", models.cohort, x="x0", y="stay"),
    plot("kaplan_meier", models.two_curves),
    *(plot(name, modelled) for name in ("cox_ph_forestplot", "cox_ph_adjusted_curves")),
    plot("causal_effect", result_of("aipw", "drug", "stay", **_CAUSES)),
    plot("love_plot", result_of("covariate_balance", "drug", **_CAUSES)),
    plot("propensity_overlap", result_of("positivity_check", "drug", **_CAUSES)),
]
