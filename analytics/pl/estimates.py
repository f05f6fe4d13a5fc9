"""What the plots of models and effects share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from analytics.data import require_among
from analytics.pl.canvas import BLUE, INK, label_rows, new_axes

_PIXELS_PER_INCH = 100


def plot_axes(
    ax: Axes | None, width: float, height: float, defaults: Mapping[str, Any], look: Mapping[str, Any]
) -> Axes:
    """Axes with the user's `look`: title, xlabel, ylabel, xlim, ylim, and width and height in pixels."""
    for name in look:
        require_among(
            "An option of this plot", name, ("title", "xlabel", "ylabel", "xlim", "ylim", "width", "height")
        )
    chosen = {name: value for name, value in look.items() if value is not None}
    inches = [
        chosen.pop(name) / _PIXELS_PER_INCH if name in chosen else usual
        for name, usual in (("width", width), ("height", height))
    ]
    axes = new_axes(ax, *inches)
    axes.set(**{**defaults, **chosen})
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
