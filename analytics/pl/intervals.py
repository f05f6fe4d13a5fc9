"""What the plots of models and effects share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from analytics.pl.canvas import chosen_look, new_axes
from analytics.pl.colours import BLUE, INK
from analytics.pl.labels import label_rows


def plot_axes(ax: Axes | None, width: float, height: float, defaults: Mapping[str, Any]) -> Axes:
    """Axes with these settings, and with the caller's title and limits, on which the layout depends."""
    axes = new_axes(ax, width, height)
    axes.set(
        **{**defaults, **{name: each for name, each in chosen_look().items() if name in ("title", "xlim")}}
    )
    return axes


def nth(choices: Sequence[Any] | None, at: int, default: Any) -> Any:
    """One curve's setting from a list of them."""
    return default if choices is None or at >= len(choices) or choices[at] is None else choices[at]


def draw_intervals(
    axes: Axes,
    names: Sequence[str],
    values: np.ndarray,
    reference: float,
    form: str,
    *,
    colour: Any = BLUE,
    bar_colour: Any = None,
    marker: str = "o",
    size: float = 4,
) -> np.ndarray:
    """A row for each (estimate, lower, upper), written out on the right. Returns the rows' positions."""
    rows = label_rows(axes, names)
    axes.axvline(reference, color=INK, linewidth=0.8)
    axes.hlines(rows, values[:, 1], values[:, 2], color=bar_colour or colour)
    axes.scatter(values[:, 0], rows, s=size**2 * 1.5, color=colour, marker=marker, zorder=3)
    for row, (value, lower, upper) in zip(rows, values, strict=True):
        text = f"{value:{form}}" + ("" if np.isnan(lower) else f" ({lower:{form}} to {upper:{form}})")
        axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", color=INK)
    return rows
