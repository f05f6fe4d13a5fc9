"""Draws rows as points, coloured by a number or a group."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from analytics.data import CATEGORICAL, require_among, require_numeric
from analytics.data.columns import Names, as_floats, as_names
from analytics.data.features import inferred_type
from analytics.data.groups import group_codes, row_groups
from analytics.data.results import named_column
from analytics.pl.canvas import new_panels
from analytics.pl.colours import BLUE, SEQUENTIAL, UNKNOWN, add_colour_bar, group_colours
from analytics.pl.features import described
from analytics.pl.labels import shorten, wrap

if TYPE_CHECKING:
    from anndata import AnnData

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
    if not is_known.all():
        draw_points(axes, points[~is_known], UNKNOWN, size)
    if is_known.any():
        low, high = np.quantile(values[is_known], [0.01, 0.99])
        limits = {"vmin": low, "vmax": high} if low < high else {}
        given = {name: value for name, value in options.items() if value is not None}
        drawn = draw_points(
            axes, points[is_known], values[is_known], size, **{"cmap": SEQUENTIAL, **limits, **given}
        )
        add_colour_bar(axes, drawn, "")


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
            box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": colours[code], "alpha": 0.9}
            axes.text(x, y, shorten(groups.categories[code], 24), ha="center", va="center", bbox=box)
    elif legend_loc not in ("none", None) and 0 < len(shown) <= _MOST_IN_LEGEND:
        marks = [Line2D([], [], marker="o", linestyle="", color=colours[code]) for code in shown]
        labels = [shorten(groups.categories[code], 28) for code in shown]
        place: Any = {"loc": legend_loc}
        if legend_loc == "right margin":
            place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        axes.legend(marks, labels, ncols=math.ceil(len(shown) / _LEGEND_ROWS), handletextpad=0, **place)


def coloured_panels(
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
    """The points in a panel for each column of `color`."""
    require_among("legend_loc", legend_loc, ("right margin", "on data", "none", None, *Legend.codes))
    columns = {name: named_column(adata, name, layer) for name in as_names(color)}
    panels = new_panels(len(columns) or 1, ncols, 5.0, 3.9, ax)
    if not columns:
        draw_points(panels[0], points, BLUE, size, alpha=alpha)
    for axes, (name, cells) in zip(panels, columns.items(), strict=False):
        axes.set_title(wrap(described(adata, name, layer)))
        if inferred_type(cells) == CATEGORICAL:
            labels = row_groups(adata, name, layer=layer)
            if groups is not None:
                labels[~np.isin(labels.codes, group_codes(labels, groups))] = None
            colours = group_colours(adata, name, labels, palette)
            _draw_groups(axes, points, labels, colours, legend_loc, size=size, alpha=alpha)
        else:
            require_numeric(cells.to_frame())
            draw_values(axes, points, as_floats(cells), size, alpha=alpha, cmap=cmap, vmin=vmin, vmax=vmax)
    for axes, text in zip(panels, as_names(title), strict=False):
        axes.set_title(text)
    return panels
