"""Plots, each timed until it is a picture with nothing cut off."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import cache
from importlib import import_module
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from benchmarks.analytics import explore, models, prepare
from benchmarks.analytics.cases import Case, Library, patients

FEATURES = [f"f{at}" for at in range(8)]
_ROWS = 2_000
# matplotlib cannot draw these of ehrapy, so they are timed only until they are a web page.
_BOKEH_ONLY = ("causal_effect", "love_plot", "sankey_diagram", "sankey_diagram_time", "variable_correlations")


def plot(name: str, make: Callable[[Library, int], Any], *arguments: Any, **options: Any) -> Case:
    def run(library: Library, data: Any) -> None:
        from matplotlib import pyplot

        with NamedTemporaryFile(suffix=".png") as file:
            saving = {"save": file.name} if library.is_ours else {}
            drawn = getattr(library.pl, name)(data, *arguments, **options, **saving)
            if not library.is_ours and name in _BOKEH_ONLY:
                import_module("holoviews").save(drawn, io.BytesIO(), fmt="html", backend="bokeh")
            elif not library.is_ours:
                _save_as_scanpy_does(drawn, file.name)
        pyplot.close("all")

    # Plots share what they load, so only those that are first to need a library warm up.
    return Case(
        f"pl.{name}",
        make,
        run,
        _ROWS,
        warms_up=name in ("missing_values_matrix", "variable_correlations", "catplot", "dendrogram", "ols"),
    )


def _save_as_scanpy_does(drawn: Any, path: str) -> None:
    from matplotlib import pyplot

    if type(drawn).__module__.startswith("holoviews"):
        figures = [import_module("holoviews").render(drawn, "matplotlib")]
    else:
        figures = list(map(pyplot.figure, pyplot.get_fignums()))
    for figure in figures:
        figure.savefig(path, dpi=150, bbox_inches="tight")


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
    data.obs = data.obs.assign(
        dpt_groups=data.obs["group"], dpt_order=order.argsort(), dpt_order_indices=order, f0_=data.X[:, 0]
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
    data = in_states(library, rows)
    library.tl.ncp(data, layer="tem_data", rank=2, n_iter_max=20)
    return data


def in_layer(library: Library, rows: int) -> Any:
    data = prepare.table(12)(library, rows)
    data.layers["values"] = data.X.astype(float)
    return data


def in_states(library: Library, rows: int) -> Any:
    data = explore.over_time(library, rows)
    data.layers["tem_data"] = data.layers["tem_data"].round().clip(0, 2)
    data.obs["side"] = np.where(data.layers["tem_data"][:, 0, 0] > 0, "high", "low")
    return data


def result_of(name: str, *arguments: Any, **options: Any) -> Callable[[Library, int], Any]:
    return lambda lib, rows: getattr(lib.tl, name)(models.cohort(lib, rows), *arguments, **options)


_BY_GROUP = ("dotplot", "heatmap", "matrixplot", "stacked_violin", "tracksplot")
_RANKING = "rank_features_groups"
_CAUSES = {"covariates": models.COVARIATES}

CASES = [
    *(
        plot(f"missing_values_{kind}", prepare.table(30))
        for kind in ("matrix", "barplot", "heatmap", "dendrogram")
    ),
    *(plot(name, in_layer, layer="values") for name in ("variable_correlations", "variable_dependencies")),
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
    *(plot(f"rank_features_groups_{name}", explored, n_features=2, key=_RANKING) for name in _BY_GROUP),
    plot("rank_features_groups_violin", explored, "a", n_features=3, key=_RANKING),
    plot("rank_features_supervised", explored),
    *(plot(name, explored) for name in ("paga", "paga_compare", "dpt_timeseries", "dpt_groups_pseudotime")),
    plot("paga_path", explored, ["a", "b", "c"], FEATURES),
    plot("stratified_table_one", explored),
    plot("sankey_diagram", in_states, columns=["group", "side"]),
    plot("sankey_diagram_time", in_states, var_name="f0", layer="tem_data"),
    plot("timeseries", explore.over_time, obs_names=["0", "1"], var_names=FEATURES[:3]),
    plot("ncp", factored),
    plot("ncp_cluster_trajectories", factored, layer="tem_data", cluster_key="side"),
    plot("ols", models.cohort, x="x0", y="stay"),
    plot("kaplan_meier", models.two_curves),
    *(plot(name, modelled) for name in ("cox_ph_forestplot", "cox_ph_adjusted_curves")),
    plot("causal_effect", result_of("aipw", "drug", "stay", **_CAUSES)),
    plot("love_plot", result_of("covariate_balance", "drug", **_CAUSES)),
    plot("propensity_overlap", result_of("positivity_check", "drug", **_CAUSES)),
]
