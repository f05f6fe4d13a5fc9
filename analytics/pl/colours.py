"""The colours of groups, and scales of colour for numbers."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from analytics.data import unknown_name

if TYPE_CHECKING:
    from anndata import AnnData

# Paul Tol's colours, which stay apart under colour blindness.
BLUE, RED, SAND, GREY = "#4477aa", "#cc6677", "#ddcc77", "#bbbbbb"
COLOURS = (BLUE, RED, "#117733", SAND, "#88ccee", "#aa4499", "#44aa99", "#999933", "#332288", "#882255")
INK, SEQUENTIAL, DIVERGING = "#444444", "viridis", "RdBu_r"
UNKNOWN = "#d5d5d5"
# A colour map with more colours than this is a continuous scale.
_MOST_LISTED = 20


def _from_grey(colour: str) -> colors.Colormap:
    return colors.LinearSegmentedColormap.from_list(f"grey to {colour}", ["#dddddd", colour])


class Colormaps(Enum):
    """Scales that start at grey. Give `.value` as `cmap`."""

    grey_red = _from_grey("#a50f15")
    grey_green = _from_grey("#117733")
    grey_yellow = _from_grey("#e6ab02")
    grey_violet = _from_grey("#6a1b9a")
    grey_blue = _from_grey("#08519c")


def distinct_colours(count: int) -> list[str]:
    """A different colour for each of `count` groups."""
    further = [colors.to_hex(each) for name in ("tab20", "tab20b") for each in colormaps[name](range(20))]
    if count <= len(COLOURS) + len(further):
        return [*COLOURS, *further[2::2], *further[1::2], further[0]][:count]
    return [colors.to_hex(each) for each in colormaps["turbo"](np.arange(count) * 0.618034 % 1)]


def group_colours(adata: AnnData, groupby: str, groups: pd.Categorical, chosen: Any = None) -> list[Any]:
    """The caller's colours, as a list, dict or map's name, or else those that scanpy stored, or ours."""
    colours: list[Any] = distinct_colours(len(groups.categories))
    if isinstance(chosen, Mapping):
        return [chosen.get(name, colour) for name, colour in zip(groups.categories, colours, strict=True)]
    if isinstance(chosen, str):
        if chosen not in colormaps:
            raise unknown_name("colour map", chosen, colormaps)
        shades = colormaps[chosen]
        chosen = shades(
            range(shades.N) if shades.N <= _MOST_LISTED else np.linspace(0, 1, len(colours))
        ).tolist()
    if chosen is not None:
        return [chosen[at % len(chosen)] for at in range(len(colours))]
    stored = list(adata.uns.get(f"{groupby}_colors", ()))
    return stored if len(stored) == len(colours) else colours


def draw_cells(axes: Axes, values: ArrayLike, title: str, cmap: Any, **options: Any) -> AxesImage:
    """A matrix with its colour bar. A missing value is grey, since white stands for zero or the mean."""
    shades = colormaps.get_cmap(cmap).with_extremes(bad=UNKNOWN)
    # Colouring the cells before enlarging them is quicker than colouring each pixel.
    image = axes.imshow(
        values, shades, aspect="auto", interpolation="nearest", interpolation_stage="rgba", **options
    )
    add_colour_bar(axes, image, title)
    return image


def write_in_cells(axes: Axes, values: np.ndarray, reach: float, is_starred: Any = False) -> None:
    """Write each value that is not NaN, in white where a diverging scale to `reach` is dark."""
    stars = np.broadcast_to(np.where(is_starred, "*", ""), values.shape)
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        style: dict[str, Any] = {"color": "white" if abs(value) > 0.6 * reach else "black", "size": 7}
        axes.text(
            column,
            row,
            f"{value:z.2f}{stars[row, column]}",
            ha="center",
            va="center",
            in_layout=False,
            **style,
        )


def add_colour_bar(axes: Axes, drawn: ScalarMappable, title: str) -> None:
    """An end is pointed if there are values beyond it."""
    values, (low, high) = np.asarray(drawn.get_array(), float), drawn.get_clim()
    ends = ("neither", "min", "max", "both")[(values < low).any() + 2 * (values > high).any()]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10])
    bar = axes.figure.colorbar(
        drawn, ax=axes, label=title, ticks=ticks, extend=ends, fraction=0.04, pad=0.03, shrink=0.8
    )
    bar.outline.set_visible(False)
