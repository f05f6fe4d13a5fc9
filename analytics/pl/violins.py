"""The spread of values within groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from scipy.ndimage import gaussian_filter1d

from analytics.data.columns import Names
from analytics.data.groups import group_codes, row_groups
from analytics.distribution import sorted_quantiles
from analytics.pl.canvas import Save, finish, finish_panels, new_panels, styled
from analytics.pl.colours import BLUE, INK, add_colour_bar, group_colours
from analytics.pl.features import Features, described, feature_axes, feature_table, on_scale, ordered_groups
from analytics.pl.labels import label_groups, plain_log_axis, slant_height, wrap

if TYPE_CHECKING:
    from anndata import AnnData

_BINS = 128


def _outline(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Heights and half-widths of a violin of sorted values, by Silverman's bandwidth. It ends with them."""
    low, high = max(low, values[0]), min(high, values[-1])
    if low >= high:
        return np.array([low, low]), np.full(2, 0.42)
    edges = np.linspace(low, high, _BINS + 1)
    counts = np.diff(np.append(values.searchsorted(edges[:-1]), values.searchsorted(high, "right")))
    spread = min(values.std(), np.ptp(sorted_quantiles(values, [0.25, 0.75])) / 1.34) or values.std()
    density = gaussian_filter1d(
        counts.astype(float), np.clip(0.9 * spread * len(values) ** -0.2 / np.diff(edges)[0], 1, _BINS)
    )
    return np.linspace(low, high, _BINS), 0.42 * density / (density.max() or 1)


def _shape(at: int, heights: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The corners of a violin. One collection of these draws far quicker than a fill for each."""
    return np.column_stack([np.r_[at - widths, at + widths[::-1]], np.r_[heights, heights[::-1]]])


def _by_group(cells: pd.Series, groups: pd.Categorical, codes: Iterable[int]) -> dict[int, np.ndarray]:
    """The sorted values of each of these groups that has any, by its place among them."""
    values = cells.to_numpy()
    found = (np.sort(values[(groups.codes == code) & np.isfinite(values)]) for code in codes)
    return {at: each for at, each in enumerate(found) if len(each)}


def shown_range(values: pd.Series) -> tuple[float, float]:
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
        table.shape[1], ncols, max(1.2 + 0.36 * len(codes), 3), 3 + slant_height(groups.categories), ax
    )
    for axes, (name, cells) in zip(panels, table.items(), strict=True):
        limits, found = shown_range(cells), _by_group(cells, groups, codes)
        outlines = {at: _outline(values, *limits) for at, values in found.items()}
        shapes = [_shape(at, as_drawn(heights), widths) for at, (heights, widths) in outlines.items()]
        axes.add_collection(PolyCollection(shapes, color=[colours[codes[at]] for at in found], linewidth=0.8))
        quartiles = [sorted_quantiles(values, [0.25, 0.5, 0.75]) for values in found.values()]
        lower, median, upper = as_drawn(np.reshape(quartiles, (-1, 3)).T)
        axes.vlines(list(found), lower, upper, color=INK, linewidth=2)
        axes.plot(list(found), median, "o", color="white", markeredgecolor=INK, markersize=4)
        axes.locator_params(axis="y", nbins=4)
        axes.set_title(wrap(described(adata, str(name), layer)))
        if log:
            axes.set_yscale("log")
            plain_log_axis(axes.yaxis)
        label_groups(axes, groupby or "", groups.categories[codes])
    return finish_panels(panels, show, save)


@styled
def stacked_violin(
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
    """A row of small violins for each feature, on the feature's own range and coloured by the median."""
    table, groups = feature_table(adata, var_names, layer), ordered_groups(adata, groupby, dendrogram)
    medians, unit, scale = on_scale(
        table.groupby(groups, observed=False).median(), table, standard_scale, cmap=cmap, vmin=vmin, vmax=vmax
    )
    shades = ScalarMappable(Normalize(scale.get("vmin"), scale.get("vmax")), scale["cmap"])
    shades.set_array(medians.to_numpy())
    fills = shades.to_rgba(medians.to_numpy())
    axes = feature_axes(table.columns, 0.6 + 0.42 * len(medians), ax, groups.categories, 0.45)
    shapes, colours = [], []
    for row, (_, cells) in enumerate(table.items()):
        low, high = shown_range(cells)
        for at, values in _by_group(cells, groups, range(len(medians))).items():
            heights, widths = _outline(values, low, high)
            shapes.append(
                _shape(at, row + 0.42 - 0.84 * ((heights - low) / (high - low or 1)).clip(0, 1), widths)
            )
            colours.append(fills[at, row])
    axes.hlines(np.arange(table.shape[1]) + 0.5, -0.6, len(medians) - 0.4, "#eeeeee", linewidth=0.8)
    axes.add_collection(PolyCollection(shapes, facecolor=colours, edgecolor=INK, linewidth=0.5))
    axes.set_xlim(-0.6, len(medians) - 0.4)
    add_colour_bar(axes, shades, f"Median: {unit}")
    label_groups(axes, groupby, groups.categories)
    return finish(axes, show, save)
