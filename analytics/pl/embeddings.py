"""Rows as points, coloured by a feature or a group."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from analytics.data import CATEGORICAL, frame, require_among, require_numeric, require_result
from analytics.data.alterations import altered_among
from analytics.data.columns import Names, as_floats, as_names
from analytics.data.features import inferred_type
from analytics.data.groups import group_codes, row_groups
from analytics.data.results import named_column, plane
from analytics.pl.canvas import (
    BLUE,
    SEQUENTIAL,
    Save,
    add_colour_bar,
    chosen_look,
    finish_panels,
    new_panels,
    shorten,
    styled,
    wrap,
)
from analytics.pl.features import group_colours, readable
from analytics.pl.forwarding import forwards_to
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

UNKNOWN = "#dddddd"
_AXIS_NAMES = {
    "pca": "PC",
    "famd": "Factor",
    "umap": "UMAP",
    "tsne": "t-SNE",
    "diffmap": "Diffusion component",
}
_LEGEND_ROWS, _MOST_IN_LEGEND = 16, 48


def _point_size(count: int) -> float:
    return float(np.clip(25_000 / max(count, 1), 0.5, 30))


def draw_points(
    axes: Axes, points: np.ndarray, colours: Any, size: float | None = None, **options: Any
) -> Any:
    """Scatter in a shuffled order, so that no group hides another by coming last."""
    order = np.random.default_rng(0).permutation(len(points))
    return axes.scatter(
        points[order, 0],
        points[order, 1],
        c=colours if isinstance(colours, str) else colours[order],
        s=size or _point_size(len(points)),
        linewidths=0,
        rasterized=True,
        **options,
    )


def draw_values(
    axes: Axes, points: np.ndarray, values: np.ndarray, size: float | None = None, **options: Any
) -> None:
    """Colour by number. The colours span the middle 98%, so that one wild value cannot take them all."""
    is_known = np.isfinite(values)
    size = size or _point_size(len(points))
    draw_points(axes, points[~is_known], UNKNOWN, size)
    if is_known.any():
        low, high = np.quantile(values[is_known], [0.01, 0.99])
        limits = {"vmin": low, "vmax": high} if low < high else {}
        given = {name: value for name, value in options.items() if value is not None}
        drawn = draw_points(
            axes, points[is_known], values[is_known], size, **{"cmap": SEQUENTIAL, **limits, **given}
        )
        add_colour_bar(axes, drawn, "")


def label_map(axes: Axes, adata: AnnData, basis: str, numbers: Sequence[int] = (1, 2)) -> None:
    basis = basis.removeprefix("X_")
    labels = [
        f"{_AXIS_NAMES.get(basis, 'Layout' if basis.startswith('draw_graph') else basis)} {number}"
        for number in numbers
    ]
    if (shares := adata.uns.get(basis, {}).get("variance_ratio")) is not None:
        labels = [f"{label} ({shares[at - 1]:.1%})" for label, at in zip(labels, numbers, strict=True)]
    axes.set(xticks=[], yticks=[], xlabel=labels[0], ylabel=labels[1])


def _draw_groups(
    axes: Axes,
    points: np.ndarray,
    groups: pd.Categorical,
    colours: list[Any],
    legend_loc: str | None,
    **options: Any,
) -> None:
    draw_points(axes, points, to_rgba_array([*colours, UNKNOWN])[groups.codes], **options)
    shown = np.unique(groups.codes[groups.codes >= 0])
    if legend_loc == "on data":
        for code in shown:
            members = points[groups.codes == code]
            x, y = members[np.abs(members - np.median(members, axis=0)).sum(axis=1).argmin()]
            box = {
                "boxstyle": "round,pad=0.2",
                "facecolor": "white",
                "edgecolor": colours[code],
                "alpha": 0.9,
            }
            axes.text(x, y, shorten(groups.categories[code], 24), ha="center", va="center", bbox=box)
    elif legend_loc not in ("none", None) and 0 < len(shown) <= _MOST_IN_LEGEND:
        marks = [Line2D([], [], marker="o", linestyle="", color=colours[code]) for code in shown]
        labels = [shorten(groups.categories[code], 28) for code in shown]
        place: Any = {"loc": legend_loc}
        if legend_loc == "right margin":
            place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        axes.legend(marks, labels, ncols=math.ceil(len(shown) / _LEGEND_ROWS), handletextpad=0, **place)


def _coloured_panels(
    adata: AnnData,
    points: np.ndarray,
    color: Names,
    *,
    groups: Names = None,
    layer: str | None = None,
    size: float | None = None,
    alpha: float | None = None,
    palette: Any = None,
    cmap: Any = None,
    vmin: float | None = None,
    vmax: float | None = None,
    legend_loc: str | None = "right margin",
    title: Names = None,
    ncols: int = 3,
    ax: Axes | None = None,
) -> list[Axes]:
    require_among("legend_loc", legend_loc, ("right margin", "on data", "none", None, *Legend.codes))
    columns = {name: named_column(adata, name, layer) for name in as_names(color)}
    panels = new_panels(len(columns) or 1, ncols, 5.0, 3.9, ax)
    if not columns:
        draw_points(panels[0], points, BLUE, size, alpha=alpha)
    for axes, (name, cells) in zip(panels, columns.items(), strict=False):
        is_rescaled = name not in adata.obs and altered_among(adata, "rescaled", [name], layer)
        axes.set_title(wrap(readable(name) + (", rescaled" if is_rescaled else "")))
        if inferred_type(cells) == CATEGORICAL:
            labels = row_groups(adata, name, layer=layer)
            if groups is not None:
                labels[~np.isin(labels.codes, group_codes(labels, groups))] = None
            colours = group_colours(adata, name, labels, palette)
            _draw_groups(axes, points, labels, colours, legend_loc, size=size, alpha=alpha)
        else:
            require_numeric(cells.to_frame())
            draw_values(
                axes,
                points,
                as_floats(cells),
                size,
                alpha=alpha,
                cmap=cmap,
                vmin=vmin,
                vmax=vmax,
            )
    for axes, text in zip(panels, as_names(title), strict=False):
        axes.set_title(text)
    return panels


@styled
@forwards_to(_coloured_panels)
def embedding(
    adata: AnnData,
    basis: str,
    color: Names = None,
    *,
    components: str | Sequence[int] | None = None,
    show: bool | None = None,
    save: Save = None,
    **look: Any,
) -> Any:
    """Any embedding in `obsm`, with a panel for each feature or column of `obs` in `color`. Grey is no value.

    `groups` names those to colour. `legend_loc` is "right margin", "on data" or None.
    """
    points, numbers = plane(adata, basis, components)
    panels = _coloured_panels(adata, points, color, **look)
    for axes in panels:
        label_map(axes, adata, basis, numbers)
    return finish_panels(panels, show, save)


@forwards_to(embedding)
def pca(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The principal components. See `embedding`."""
    return embedding(adata, "pca", color, **options)


@forwards_to(embedding)
def famd(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The factors of mixed data. See `embedding`."""
    return embedding(adata, "famd", color, **options)


@forwards_to(embedding)
def umap(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The UMAP. See `embedding`."""
    return embedding(adata, "umap", color, **options)


@forwards_to(embedding)
def tsne(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The t-SNE map. See `embedding`."""
    return embedding(adata, "tsne", color, **options)


@forwards_to(embedding)
def diffmap(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The diffusion map. See `embedding`."""
    return embedding(adata, "diffmap", color, **options)


@forwards_to(embedding)
def draw_graph(adata: AnnData, color: Names = None, *, layout: str | None = None, **options: Any) -> Any:
    """The drawing of the graph, by default the latest. See `embedding`."""
    layout = layout or require_result(adata.uns, "draw_graph", "sq.tl.draw_graph")["params"]["layout"]
    return embedding(adata, f"draw_graph_{layout}", color, **options)


@styled
@forwards_to(_coloured_panels)
def scatter(
    adata: AnnData,
    x: str | None = None,
    y: str | None = None,
    color: Names = None,
    *,
    basis: str | None = None,
    show: bool | None = None,
    save: Save = None,
    **look: Any,
) -> Any:
    """One feature or column of `obs` against another, or the embedding `basis`. See `embedding`."""
    if basis:
        return embedding(adata, basis, color, show=show, save=save, **chosen_look(), **look)
    if not (x and y):
        raise InputError("Name the columns x= and y=, or an embedding as basis=.")
    table = frame(adata, [x, y], look.get("layer"))
    require_numeric(table)
    panels = _coloured_panels(
        adata, np.column_stack([as_floats(table[x]), as_floats(table[y])]), color, **look
    )
    for axes in panels:
        axes.set(xlabel=wrap(readable(x)), ylabel=wrap(readable(y)))
    return finish_panels(panels, show, save)


@styled
def embedding_density(
    adata: AnnData,
    basis: str = "umap",
    *,
    key: str | None = None,
    groupby: str | None = None,
    group: Names = None,
    ncols: int = 3,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Any:
    """The density of each group, over the other rows in grey."""
    key = key or f"{basis}_density" + (f"_{groupby}" if groupby else "")
    params = require_result(adata.uns, f"{key}_params", "sq.tl.embedding_density")
    points, numbers = plane(adata, basis, list(params["components"]))
    density, shown = adata.obs[key].to_numpy(), {}
    if covariate := params.get("covariate"):
        groups = row_groups(adata, covariate)
        for code in group_codes(groups, groups.categories if group in (None, "all") else group):
            shown[f"{covariate}: {groups.categories[code]}"] = np.where(groups.codes == code, density, np.nan)
    panels = new_panels(len(shown) or 1, ncols, ax=ax)
    for axes, (title, values) in zip(panels, (shown or {"Density": density}).items(), strict=True):
        draw_values(axes, points, values, cmap="YlOrRd", vmin=0, vmax=1)
        label_map(axes, adata, basis, numbers)
        axes.set_title(wrap(title))
    return finish_panels(panels, show, save)
