"""The spread of values within groups: violins, and maps with a stripe for each row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter1d

from analytics.data.columns import Names
from analytics.data.slots import group_codes, require_between, row_groups
from analytics.pl.canvas import (
    BLUE,
    INK,
    Save,
    finish,
    finish_panels,
    new_figure,
    new_panels,
    plain_log_axis,
    rows_height,
    shorten,
    styled,
    wrap,
)
from analytics.pl.features import (
    Features,
    feature_table,
    group_colours,
    on_scale,
    ordered_groups,
    standardized,
)
from analytics.pl.group_tables import add_colour_bar, feature_axes, label_groups, slant_inches
from analytics.pl.maps import UNKNOWN

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_STRIPES = 2_000
_BINS = 128


def _outline(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Heights and half-widths of a violin, by Silverman's bandwidth, that ends where the values end."""
    low, high = max(low, values.min()), min(high, values.max())
    if low >= high:
        return np.array([low, low]), np.full(2, 0.42)
    counts, edges = np.histogram(values, _BINS, (low, high))
    spread = min(values.std(), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34) or values.std()
    density = gaussian_filter1d(
        counts.astype(float), np.clip(0.9 * spread * len(values) ** -0.2 / np.diff(edges)[0], 1, _BINS)
    )
    return np.linspace(low, high, _BINS), 0.42 * density / (density.max() or 1)


def _shown_range(values: pd.Series) -> tuple[float, float]:
    """All but the outer half percent at each end, so that one wild value cannot flatten every violin."""
    low, high = values.quantile(0.005, "lower"), values.quantile(0.995, "higher")
    return (low, high) if low < high else (values.min(), values.max())


@styled
def violin(
    adata: AnnData,
    keys: Features,
    groupby: str | None = None,
    *,
    order: Names = None,
    log: bool = False,
    layer: str | None = None,
    palette: Any = None,
    ncols: int = 3,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Any:
    """A panel for each feature, with each group's median, quartiles and distribution.

    The outline leaves out the outer half percent of all values at each end. `log` omits zero and below.
    """
    table = feature_table(adata, keys, layer)
    table = np.log(table.where(table > 0)) if log else table
    groups = row_groups(adata, groupby) if groupby else pd.Categorical([""] * adata.n_obs)
    colours = group_colours(adata, groupby, groups, palette) if groupby else [BLUE]
    codes = group_codes(groups, groups.categories if order is None else order)
    as_drawn = np.exp if log else np.asarray
    panels = new_panels(
        table.shape[1], ncols, max(1.2 + 0.36 * len(codes), 3), 3 + slant_inches(groups.categories), ax
    )
    for axes, (name, cells) in zip(panels, table.items(), strict=True):
        limits = _shown_range(cells)
        for at, code in enumerate(codes):
            if len(values := cells[groups.codes == code].dropna().to_numpy()):
                heights, widths = _outline(values, *limits)
                axes.fill_betweenx(
                    as_drawn(heights), at - widths, at + widths, color=colours[code], linewidth=0.8
                )
                lower, median, upper = as_drawn(np.quantile(values, [0.25, 0.5, 0.75]))
                axes.plot([at, at], [lower, upper], color=INK, linewidth=2)
                axes.plot(at, median, "o", color="white", markeredgecolor=INK, markersize=4)
        axes.set(title=wrap(name), yscale="log" if log else "linear")
        if log:
            plain_log_axis(axes.yaxis)
        label_groups(axes, groupby or "", groups.categories[codes])
    return finish_panels(panels, show, save)


@styled
def stacked_violin(
    adata: AnnData,
    var_names: Features,
    groupby: str,
    *,
    dendrogram: bool = False,
    layer: str | None = None,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """A row of small violins for each feature, on the feature's own range and coloured by the median."""
    table, groups = feature_table(adata, var_names, layer), ordered_groups(adata, groupby, dendrogram)
    medians, unit, scale = on_scale(table.groupby(groups, observed=False).median(), table, "z")
    shades = ScalarMappable(Normalize(scale["vmin"], scale["vmax"]), scale["cmap"])
    axes = feature_axes(table.columns, 0.6 + 0.42 * len(medians), ax, groups.categories, 0.45)
    for row, (name, cells) in enumerate(table.items()):
        low, high = _shown_range(cells)
        for at, colour in enumerate(shades.to_rgba(medians[name].to_numpy())):
            if len(values := cells[groups.codes == at].dropna().to_numpy()):
                heights, widths = _outline(values, low, high)
                heights = row + 0.42 - 0.84 * ((heights - low) / (high - low or 1)).clip(0, 1)
                axes.fill_betweenx(
                    heights, at - widths, at + widths, facecolor=colour, edgecolor=INK, linewidth=0.5
                )
        axes.axhline(row + 0.5, color="#eeeeee", linewidth=0.8)
    add_colour_bar(axes, shades, f"Median, in {unit}")
    label_groups(axes, groupby, groups.categories)
    return finish(axes, show, save)


def _stripes(rows: np.ndarray) -> np.ndarray:
    """At most as many rows as a picture can show, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_STRIPES)).astype(int)]


def _draw_stripes(axes: Axes, values: pd.DataFrame, scale: dict[str, Any]) -> Any:
    shades = colormaps.get_cmap(scale["cmap"]).with_extremes(bad=UNKNOWN)
    scale = {**scale, "cmap": shades}
    return axes.imshow(values.T, aspect="auto", interpolation="nearest", **scale)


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
    rows = _stripes(np.argsort(groups.codes, kind="stable")[(groups.codes < 0).sum() :])
    values, unit, scale = on_scale(table.iloc[rows], table, standard_scale, cmap=cmap, vmin=vmin, vmax=vmax)
    axes = feature_axes(table.columns, 7, ax, groups.categories)
    add_colour_bar(axes, _draw_stripes(axes, values, scale), unit)
    sizes = np.bincount(groups.codes[rows], minlength=len(groups.categories))
    axes.vlines(np.cumsum(sizes)[:-1] - 0.5, -0.5, table.shape[1] - 0.5, color="black", linewidth=0.8)
    label_groups(axes, groupby, groups.categories, np.cumsum(sizes) - (sizes + 1) / 2)
    return finish(axes, show, save)


def _draw_tree(axes: Axes, points: np.ndarray, is_sideways: bool) -> np.ndarray:
    """Draw Ward's tree and return its leaves. SciPy's drawing recurses, and equal rows make a tree deep."""
    from scipy.cluster import hierarchy

    tree = hierarchy.linkage(points, "ward")
    order = hierarchy.leaves_list(tree)
    nodes, lines = [(float(place), 0.0) for place in order.argsort()], []
    for one, other, height, _ in tree:
        left, right = nodes[int(one)], nodes[int(other)]
        lines.append([left, (left[0], height), (right[0], height), right])
        nodes.append(((left[0] + right[0]) / 2, height))
    axes.add_collection(
        LineCollection(list(np.array(lines)[..., :: -1 if is_sideways else 1]), color=INK, linewidth=0.6)
    )
    leaves, heights = (-0.5, len(points) - 0.5), (0, 1.02 * tree[-1, 2] or 1)
    axes.set(xlim=heights[::-1] if is_sideways else leaves, ylim=leaves[::-1] if is_sideways else heights)
    return order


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
    table, rows = feature_table(adata, var_names, layer), _stripes(np.arange(adata.n_obs))
    require_between("The number of rows and of features", min(table.shape), 2)
    values, unit, scale = on_scale(table.iloc[rows], table, "z")
    figure = new_figure(10, rows_height(table.shape[1], 0.17) + 1.4)
    panels = figure.subplot_mosaic(
        [[".", "rows"], [".", "band"], ["features", "map"]],
        width_ratios=[1, 8],
        height_ratios=[5, 1, max(table.shape[1], 6)],
    )
    filled, orders = standardized(table).iloc[rows].fillna(0).clip(-4, 4).to_numpy(), []
    for points, name in ((filled, "rows"), (filled.T, "features")):
        orders.append(_draw_tree(panels[name], points, is_sideways=name == "features"))
    axes = feature_axes(table.columns[orders[1]], 0, panels["map"])
    add_colour_bar(axes, _draw_stripes(axes, values.iloc[orders[0], orders[1]], scale), unit)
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
