"""Horizontal bars with a name for each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from analytics.pl.canvas import Save, finish_panels, new_panels, styled
from analytics.pl.colours import BLUE, GREY, RED
from analytics.pl.labels import label_rows, names_width, readable, rows_height, shorten, wrap

_MOST_SHRINKING = 5


def draw_bars(axes: Axes, names: Iterable[object], lengths: ArrayLike, colours: Any) -> None:
    """One collection, which draws far quicker than a rectangle for each."""
    rows, ends = label_rows(axes, names), np.nan_to_num(np.asarray(lengths, float), posinf=0, neginf=0)
    corners = np.dstack([ends[:, None] * [0, 1, 1, 0], rows[:, None] + [-0.4, -0.4, 0.4, 0.4]])
    bars = PolyCollection(list(corners), facecolors=colours, linewidths=0)
    bars.sticky_edges.x.append(0)
    axes.add_collection(bars)
    axes.autoscale_view()


@styled
def bar_panels(
    panels: Mapping[str, pd.Series],
    xlabel: str,
    *,
    is_grey: Mapping[str, Any] | None = None,
    ncols: int = 3,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Any:
    """A panel of named bars for each series, red above zero and blue below.

    The panels share a scale, unless that would leave some panel's bars too short to read.
    """
    names = [readable(name) for each in panels.values() for name in each.index]
    height = rows_height(max(map(len, panels.values())), 0.2)
    drawn = new_panels(len(panels), ncols, 2.8 + names_width(names, 40), height, ax)
    for axes, (title, values) in zip(drawn, panels.items(), strict=True):
        colours = np.where(is_grey[title] if is_grey else False, GREY, np.where(values < 0, BLUE, RED))
        draw_bars(axes, [shorten(readable(name), 40) for name in values.index], values, colours)
        axes.locator_params(axis="x", nbins=4)
        axes.axvline(0, color="#888888", linewidth=0.8)
        axes.set(title=wrap(title), xlabel=xlabel)
    limits = np.array([axes.get_xlim() for axes in drawn])
    if np.ptp(limits) <= _MOST_SHRINKING * np.ptp(limits, axis=1).min():
        for axes in drawn:
            axes.set_xlim(limits.min(), limits.max())
    return finish_panels(drawn, show, save)


def largest(scores: pd.Series, count: int) -> pd.Series:
    """The scores furthest from zero, in that order."""
    return scores.dropna().sort_values(key=abs, ascending=False, kind="stable").head(count)
