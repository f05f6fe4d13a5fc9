"""The graph of groups, fates, and features along pseudotime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.sparse import triu

from analytics.data import require_between, require_result, unknown_name
from analytics.data.columns import Names, as_floats, as_names
from analytics.data.groups import group_codes, row_groups
from analytics.data.results import named_column, plane
from analytics.pl.bars import bar_panels, largest
from analytics.pl.canvas import Save, finish, finish_panels, new_panels, styled
from analytics.pl.colours import INK, UNKNOWN, add_colour_bar, draw_cells, group_colours
from analytics.pl.embeddings import label_map
from analytics.pl.features import Features, described, feature_axes, feature_table, on_scale
from analytics.pl.forwarding import forwards_to
from analytics.pl.labels import label_runs, shorten, wrap
from analytics.pl.points import draw_points, draw_values
from analytics.pl.violins import violin
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


@styled
def paga(
    adata: AnnData,
    *,
    threshold: float = 0.05,
    color: Names = None,
    basis: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Any:
    """Groups sized by their rows, joined by lines as wide as any connectivity of `threshold` or more.

    Each of `color` shades them by a numeric column's mean. With a `basis`, they lie over that embedding.
    """
    abstract = require_result(adata.uns, "paga", "sq.tl.paga")
    groups = row_groups(adata, abstract["groups"])
    if len(groups.categories) != abstract["connectivities"].shape[0]:
        raise InputError(f"The groups of {abstract['groups']!r} have changed. Run sq.tl.paga again.")
    if basis:
        points, _ = plane(adata, basis)
        places = pd.DataFrame(points).groupby(groups, observed=False).median().to_numpy()
    else:
        places = require_result(abstract, "pos", "sq.tl.paga")
    shades = {
        name: None
        if name == abstract["groups"]
        else feature_table(adata, name).groupby(groups, observed=False).mean()
        for name in as_names(color) or [abstract["groups"]]
    }
    panels = new_panels(len(shades), 3, 5.6, 4.6, ax)
    for axes, (name, means) in zip(panels, shades.items(), strict=True):
        if basis:
            draw_points(axes, points, UNKNOWN)
        colours = group_colours(adata, name, groups) if means is None else means.iloc[:, 0]
        nodes = _draw_graph(axes, abstract["connectivities"], threshold, groups, places, colours)
        if means is not None:
            add_colour_bar(axes, nodes, f"Mean {shorten(described(adata, name, None), 40)}")
        axes.set_title(f"Connections between {abstract['groups']} groups")
    return finish_panels(panels, show, save)


def _draw_graph(
    axes: Axes,
    connectivities: Any,
    threshold: float,
    groups: pd.Categorical,
    places: np.ndarray,
    colours: Any,
) -> Any:
    edges = triu(connectivities, format="coo")
    strong = edges.data >= threshold
    lines = np.stack([places[edges.row[strong]], places[edges.col[strong]]], axis=1)
    axes.add_collection(
        LineCollection(list(lines), linewidths=0.3 + 5 * edges.data[strong], color=INK, alpha=0.5)
    )
    counts = groups.value_counts().to_numpy()
    sizes = 200 + 600 * counts / counts.max()
    drawn = axes.scatter(places[:, 0], places[:, 1], sizes, colours, edgecolors="white", zorder=2)
    box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0, "alpha": 0.8}
    for name, (x, y) in zip(groups.categories, places, strict=True):
        axes.text(x, y, shorten(name, 24), ha="center", va="center", bbox=box)
    axes.margins(0.1)
    axes.set_axis_off()
    return drawn


@forwards_to(paga)
def paga_compare(adata: AnnData, basis: str = "umap", **options: Any) -> Any:
    """The graph of groups over an embedding. See `paga`."""
    return paga(adata, basis=basis, **options)


@styled
def fate_probabilities(
    adata: AnnData, basis: str = "umap", *, ncols: int = 3, show: bool | None = None, save: Save = None
) -> Any:
    """A map of the chance of each fate, with its end rows ringed."""
    fates = require_result(adata.obsm, "fate_probabilities", "sq.tl.fate_probabilities")
    points, _ = plane(adata, basis)
    panels = new_panels(fates.shape[1], ncols)
    for axes, (name, chances) in zip(panels, fates.items(), strict=True):
        draw_values(axes, points, chances.to_numpy(), vmin=0, vmax=1)
        x, y = points[adata.obs["end_state"] == name].T
        axes.scatter(x, y, s=14, facecolors="none", edgecolors="black", linewidths=0.5)
        label_map(axes, adata, basis)
        axes.set_title(wrap(f"Chance of reaching {name}"))
    return finish_panels(panels, show, save)


@forwards_to(bar_panels, "is_grey")
def fate_drivers(adata: AnnData, n_features: int = 10, **options: Any) -> Any:
    """The features most correlated, either way, with each fate."""
    drivers = require_result(adata.varm, "fate_drivers", "sq.tl.fate_drivers")
    best = {f"Toward {name}": largest(each, n_features) for name, each in drivers.items()}
    return bar_panels(best, "Correlation with the fate", **options)


@styled
def dpt_timeseries(
    adata: AnnData,
    var_names: Features = None,
    *,
    time_key: str = "dpt_pseudotime",
    fate: str | None = None,
    bins: int = 40,
    layer: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """Each feature's mean along pseudotime, in `bins` of equally many rows, ordered by where it peaks.

    With a `fate`, rows are weighed by their chance of it, which follows one branch.
    """
    table, times = feature_table(adata, var_names, layer), pd.Series(as_floats(named_column(adata, time_key)))
    weights = pd.Series(1.0, table.index)
    if fate is not None:
        fates = require_result(adata.obsm, "fate_probabilities", "sq.tl.fate_probabilities")
        if fate not in fates:
            raise unknown_name("fate", fate, fates)
        weights[:] = fates[fate].fillna(0).to_numpy()
    along = weights[times.dropna().sort_values(kind="stable").index].cumsum()
    steps = (along / along.max() * bins).clip(upper=bins - 1).astype(int).reindex(table.index)
    means = (
        table.mul(weights, axis=0).groupby(steps).sum()
        / table.notna().mul(weights, axis=0).groupby(steps).sum()
    )
    means, unit, scale = on_scale(means, table, "z")
    means = means.iloc[:, np.argsort(means.fillna(-np.inf).to_numpy().argmax(axis=0), kind="stable")]
    axes = feature_axes(means.columns, 5.5, ax)
    draw_cells(axes, means.T, unit, **scale)
    ticks = np.unique(np.linspace(0, len(means) - 1, 6).astype(int))
    axes.set_xticks(ticks, [f"{time:.2g}" for time in times.groupby(steps).median().iloc[ticks]])
    axes.set(xlabel=time_key, title="" if fate is None else wrap(f"Toward {fate}"))
    return finish(axes, show, save)


@styled
def paga_path(
    adata: AnnData,
    nodes: Sequence[str | int],
    keys: Features,
    *,
    groups_key: str | None = None,
    time_key: str = "dpt_pseudotime",
    n_avg: int = 1,
    layer: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """Features along a path of groups, with rows in order of pseudotime and averaged over `n_avg` of them."""
    require_between("n_avg", n_avg, 1)
    groups_key = groups_key or require_result(adata.uns, "paga", "sq.tl.paga")["groups"]
    table, groups = feature_table(adata, keys, layer), row_groups(adata, groups_key)
    order = np.argsort(as_floats(named_column(adata, time_key)), kind="stable")
    codes = group_codes(groups, nodes)
    runs = [order[groups.codes[order] == code] for code in codes]
    along = table.iloc[np.concatenate(runs)].rolling(n_avg, min_periods=1, center=True).mean()
    values, unit, scale = on_scale(along, table, "z")
    axes, sizes = feature_axes(table.columns, 6, ax, groups.categories[codes]), np.array(list(map(len, runs)))
    draw_cells(axes, values.T, unit, **scale)
    label_runs(axes, groups_key, groups.categories[codes], sizes)
    return finish(axes, show, save)


@forwards_to(violin)
def dpt_groups_pseudotime(adata: AnnData, groupby: str = "dpt_groups", **options: Any) -> Axes:
    """The pseudotime of each branch that `sq.tl.dpt` found, or of each group of `groupby`."""
    return violin(adata, "dpt_pseudotime", groupby, **options)
