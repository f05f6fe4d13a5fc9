"""Maps with a stripe for each row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analytics.data import require_between
from analytics.data.groups import row_groups
from analytics.pl.canvas import Save, finish, new_figure, styled
from analytics.pl.colours import UNKNOWN, draw_cells, group_colours
from analytics.pl.features import Features, feature_axes, feature_table, on_scale, ordered_groups
from analytics.pl.labels import label_runs, rows_height, shorten
from analytics.pl.trees import draw_tree
from analytics.pl.violins import shown_range

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_STRIPES = 2_000


def _stripes(rows: np.ndarray) -> np.ndarray:
    """At most as many rows as a picture can show, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_STRIPES)).astype(int)]


@styled
def heatmap(
    adata: AnnData,
    var_names: Features,
    groupby: str,
    *,
    standard_scale: str | None = "z",
    cmap: str | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    dendrogram: bool = False,
    layer: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """A stripe for each of up to 2,000 rows, by group. Grey is no value. See `matrixplot`."""
    table, groups = feature_table(adata, var_names, layer), ordered_groups(adata, groupby, dendrogram)
    rows = _grouped_stripes(groups)
    values, unit, scale = on_scale(table.iloc[rows], table, standard_scale, cmap=cmap, vmin=vmin, vmax=vmax)
    axes = feature_axes(table.columns, 7, ax, groups.categories)
    draw_cells(axes, values.T, unit, **scale)
    label_runs(axes, groupby, groups.categories, groups[rows].value_counts().to_numpy())
    return finish(axes, show, save)


@styled
def tracksplot(
    adata: AnnData,
    var_names: Features,
    groupby: str,
    *,
    dendrogram: bool = False,
    layer: str | None = None,
    palette: Any = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """As `heatmap`, with each value as a height within its feature's range."""
    table, groups = feature_table(adata, var_names, layer), ordered_groups(adata, groupby, dendrogram)
    rows = _grouped_stripes(groups)
    # A group keeps the colour that it has in other plots, whatever the order here.
    usual = row_groups(adata, groupby)
    codes, colours = usual.codes[rows], group_colours(adata, groupby, usual, palette)
    shapes, fills = [], []
    axes = feature_axes(table.columns, 7, ax, groups.categories, 0.45)
    for row, (_, cells) in enumerate(table.items()):
        low, high = shown_range(cells)
        tops = row + 0.45 - 0.9 * ((cells.to_numpy()[rows] - low) / (high - low or 1)).clip(0, 1)
        for code in np.unique(codes):
            places = np.flatnonzero(codes == code)
            edges = np.repeat(np.append(places, places[-1] + 1) - 0.5, 2)
            heights = np.r_[row + 0.45, np.repeat(np.nan_to_num(tops[places], nan=row + 0.45), 2), row + 0.45]
            shapes.append(np.column_stack([edges, heights]))
            fills.append(colours[code])
    axes.add_collection(PolyCollection(shapes, facecolors=fills, linewidths=0), autolim=False)
    axes.set_xlim(-0.5, len(rows) - 0.5)
    label_runs(axes, groupby, groups.categories, groups[rows].value_counts().to_numpy())
    return finish(axes, show, save)


def _grouped_stripes(groups: pd.Categorical) -> np.ndarray:
    return _stripes(np.argsort(groups.codes, kind="stable")[(groups.codes < 0).sum() :])


@styled
def clustermap(
    adata: AnnData,
    obs_keys: str | None = None,
    *,
    var_names: Features = None,
    layer: str | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Figure:
    """Standardised values, with up to 2,000 rows and the features each ordered by Ward's clustering.

    A band shows the groups of `obs_keys`. For the ordering only, a missing value counts as the mean.
    """
    from scipy.cluster.hierarchy import linkage

    table, rows = feature_table(adata, var_names, layer), _stripes(np.arange(adata.n_obs))
    require_between("The number of rows and of features", min(table.shape), 2)
    values, unit, scale = on_scale(table.iloc[rows], table, "z")
    figure = new_figure(10, rows_height(table.shape[1], 0.17) + 1.4, "constrained")
    panels = figure.subplot_mosaic(
        [[".", "rows"], [".", "band"], ["features", "map"]],
        width_ratios=[1, 8],
        height_ratios=[5, 1, max(table.shape[1], 6)],
    )
    filled, orders = values.fillna(0).clip(-4, 4).to_numpy(), []
    for points, name, root in ((filled, "rows", "top"), (filled.T, "features", "left")):
        orders.append(draw_tree(panels[name], linkage(points, "ward"), root))
    axes = feature_axes(table.columns[orders[1]], 0, panels["map"])
    draw_cells(axes, values.iloc[orders[0], orders[1]].T, unit, **scale)
    axes.yaxis.tick_right()
    axes.set(xticks=[], xlabel=f"{len(rows):,} of {adata.n_obs:,} rows")
    if obs_keys:
        groups = row_groups(adata, obs_keys)
        colours = group_colours(adata, obs_keys, groups)
        band = to_rgba_array([*colours, UNKNOWN])[groups.codes[rows][orders[0]]]
        panels["band"].imshow(band[None], aspect="auto", interpolation="nearest")
        marks = [
            Patch(color=colour, label=shorten(name, 28))
            for name, colour in zip(groups.categories, colours, strict=True)
        ]
        figure.legend(handles=marks, title=obs_keys, loc="outside lower center", ncols=6)
    for name in ("rows", "features", "band"):
        panels[name].set_axis_off()
    return finish(figure, show, save)
