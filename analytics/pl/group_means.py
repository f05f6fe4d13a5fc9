"""A summary of each feature in each group, and the tree of groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analytics.data import require_among
from analytics.pl.canvas import Save, finish, new_axes, styled
from analytics.pl.colours import INK, add_colour_bar, draw_cells
from analytics.pl.features import Features, feature_axes, feature_table, group_tree, on_scale, ordered_groups
from analytics.pl.labels import label_groups, names_width, rows_height, shorten
from analytics.pl.trees import draw_tree

if TYPE_CHECKING:
    from anndata import AnnData

_LARGEST_DOT = 170


@styled
def matrixplot(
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
    title: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean of each feature in each group, over the rows where it was measured.

    `standard_scale` is "z", "var" (each feature from 0 to 1) or None. `dendrogram` puts like groups together.
    """
    table, groups = feature_table(adata, var_names, layer), ordered_groups(adata, groupby, dendrogram)
    means, unit, scale = on_scale(
        table.groupby(groups, observed=False).mean(), table, standard_scale, cmap=cmap, vmin=vmin, vmax=vmax
    )
    axes = feature_axes(table.columns, 0.6 + 0.32 * len(means), ax, groups.categories)
    draw_cells(axes, means.T, unit, **scale)
    label_groups(axes, groupby, groups.categories)
    axes.set_title(title or "")
    return finish(axes, show, save)


@styled
def dotplot(
    adata: AnnData,
    var_names: Features,
    groupby: str,
    *,
    feature_cutoff: float | None = None,
    standard_scale: str | None = "z",
    cmap: str | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    dendrogram: bool = False,
    layer: str | None = None,
    title: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """As `matrixplot`, with dots sized by the share of measured rows above `feature_cutoff`.

    By default that is each feature's overall median, which for an uncommon flag is 0.
    """
    table, groups = feature_table(adata, var_names, layer), ordered_groups(adata, groupby, dendrogram)
    means, unit, scale = on_scale(
        table.groupby(groups, observed=False).mean(), table, standard_scale, cmap=cmap, vmin=vmin, vmax=vmax
    )
    # A flag that most rows have is at its median, and should still count.
    usual = table.median().where(table.median() < table.max(), table.mean())
    is_above = (
        table.gt(usual if feature_cutoff is None else feature_cutoff).astype(float).where(table.notna())
    )
    shares = is_above.groupby(groups, observed=False).mean().fillna(0).to_numpy()
    axes = feature_axes(table.columns, 1.6 + 0.32 * len(means), ax, groups.categories)
    columns, rows = np.indices(shares.shape).reshape(2, -1)
    sizes = 4 + _LARGEST_DOT * shares.ravel()
    drawn = axes.scatter(
        columns, rows, sizes, means.to_numpy().ravel(), edgecolors=INK, linewidths=0.4, **scale
    )
    add_colour_bar(axes, drawn, unit)
    for share in (0.1, 0.5, 1):
        width = np.sqrt(4 + _LARGEST_DOT * share)
        axes.plot([], "o", markersize=width, color="white", mec=INK, mew=0.4, label=f"{share:.0%}")
    above = "the median" if feature_cutoff is None else f"{feature_cutoff:g}"
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, title=f"Rows above {above}", columnspacing=1
    )
    label_groups(axes, groupby, groups.categories)
    axes.set_xlim(-0.6, len(means) - 0.4)
    axes.set_title(title or "", pad=42 if title else None)
    return finish(axes, show, save)


@styled
def dendrogram(
    adata: AnnData,
    groupby: str,
    *,
    dendrogram_key: str | None = None,
    orientation: str = "right",
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """The tree of groups, with its root on the side `orientation`."""
    require_among("orientation", orientation, ("top", "bottom", "left", "right"))
    tree = group_tree(adata, groupby, dendrogram_key)
    names = [shorten(name, 40) for name in tree["categories_ordered"]]
    is_sideways, length = orientation in ("left", "right"), max(rows_height(len(names)), 2.6)
    axes = new_axes(ax, 3.6 + names_width(names), length) if is_sideways else new_axes(ax, length + 1, 4)
    draw_tree(axes, tree["linkage"], orientation)
    leaves = axes.yaxis if is_sideways else axes.xaxis
    leaves.set_tick_params(tick1On=False, length=0)
    leaves.set_ticks(range(len(names)), names)
    (axes.xaxis if is_sideways else axes.yaxis).set_major_locator(MaxNLocator(2, steps=[1, 2, 5, 10]))
    if not is_sideways and max(map(len, names)) > 3:
        axes.tick_params(axis="x", rotation=90)
    if orientation == "left":
        axes.yaxis.tick_right()
    elif orientation == "bottom":
        axes.xaxis.tick_top()
    titles = ["1 - correlation of means", groupby][:: 1 if is_sideways else -1]
    axes.set(xlabel=titles[0], ylabel=titles[1])
    return finish(axes, show, save)
