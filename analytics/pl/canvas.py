"""The colours, style and layout that all plots share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from enum import Enum
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
from matplotlib import colormaps, colors, is_interactive, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analytics.pl import styling
from omop_adapter.errors import InputError

# Paul Tol's colours, which stay apart under colour blindness.
BLUE, RED, SAND, GREY = "#4477aa", "#cc6677", "#ddcc77", "#bbbbbb"
COLOURS = (BLUE, RED, "#117733", SAND, "#88ccee", "#aa4499", "#44aa99", "#999933", "#332288", "#882255")
INK, SEQUENTIAL, DIVERGING = "#444444", "viridis", "RdBu_r"

LABEL_CHARACTERS = 56
_SAVED_DPI = 150
STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    # Finding a place for each title would measure every tick again.
    "axes.titley": 1.0,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sequela",
    # Concept names are users' text, and may hold dollar signs.
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    # Fitting letters to pixels is slow, and does not show at the resolution of a saved plot.
    "text.hinting": "none",
}

Save = str | Path | None
Settings = ParamSpec("Settings")
Drawn = TypeVar("Drawn", Axes, Figure)
Result = TypeVar("Result")

_look: ContextVar[styling.Look] = ContextVar("look")


def _from_grey(colour: str) -> colors.Colormap:
    return colors.LinearSegmentedColormap.from_list(f"grey to {colour}", ["#dddddd", colour])


class Colormaps(Enum):
    """Scales that start at grey. Give `.value` as `cmap`."""

    grey_red = _from_grey("#a50f15")
    grey_green = _from_grey("#117733")
    grey_yellow = _from_grey("#e6ab02")
    grey_violet = _from_grey("#6a1b9a")
    grey_blue = _from_grey("#08519c")


def styled(draw: Callable[Settings, Result]) -> Callable[Settings, Result]:
    """Draw in the house style, and leave the caller's matplotlib settings as they were.

    The plot also takes the keywords of `styling`, such as `figsize`, `title` and `cmap`.
    """
    own = signature(draw).parameters

    @wraps(draw)
    def in_style(*args: Any, **keywords: Any) -> Any:
        passed, look = styling.divide(keywords, own)
        earlier = _look.set(look)
        try:
            with rc_context(STYLE):
                drawn: Any = draw(*args, **passed)
        finally:
            _look.reset(earlier)
        return drawn.get_figure(root=True) if look.get("return_fig") else drawn

    return in_style


def chosen_look() -> styling.Look:
    return _look.get({})


def new_figure(width: float = 6.4, height: float = 4.2) -> Figure:
    """A figure of this many inches that pyplot knows, so that a notebook shows it."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=styling.inches(chosen_look(), width, height), layout="constrained")


def new_axes(ax: Axes | None = None, width: float = 6.4, height: float = 4.2) -> Axes:
    """The caller's axes, or those of a new figure."""
    return new_figure(width, height).subplots() if ax is None else ax


def new_panels(
    count: int, ncols: int = 3, width: float = 4.2, height: float = 3.4, ax: Axes | None = None
) -> list[Axes]:
    """A grid of `count` panels, each of this many inches; or the caller's axes as the only one."""
    if ax is not None:
        if count > 1:
            raise InputError(
                f"This plot has {count} panels, and ax= holds one. Leave it out, or ask for one."
            )
        return [ax]
    ncols = min(ncols, count)
    nrows = math.ceil(count / ncols)
    figure = new_figure(width * ncols, height * nrows)
    return [figure.add_subplot(nrows, ncols, at + 1) for at in range(count)]


def finish(drawn: Drawn, show: bool | None = None, save: Save = None) -> Drawn:
    """Save to the path `save`, show if `show`, and return what was drawn.

    A figure that is saved and not shown is released from pyplot, so that loops do not pile up figures.
    """
    from matplotlib import pyplot

    figure = drawn.get_figure(root=True)
    assert figure is not None
    styling.apply(chosen_look(), drawn)
    if save:
        _write(figure, Path(save))
    if show:
        pyplot.show()
    elif save and not is_interactive():
        pyplot.close(figure)
    return drawn


def _write(figure: Figure, path: Path) -> None:
    """Left to lay the figure out itself, `savefig` would draw it twice, and measure each text again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    layout, dpi = figure.get_layout_engine(), figure.dpi
    figure.set_dpi(_SAVED_DPI)
    try:
        if layout:
            layout.execute(figure)
        figure.set_layout_engine(None)
        packing: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if path.suffix == ".png" else {}
        figure.savefig(path, dpi=_SAVED_DPI, **packing)
    finally:
        figure.set_layout_engine(layout)
        figure.set_dpi(dpi)


def finish_panels(panels: Sequence[Axes], show: bool | None = None, save: Save = None) -> Any:
    """As `finish`, returning the axes of a single panel and the figure of several."""
    drawn: Any = panels[0] if len(panels) == 1 else panels[0].get_figure(root=True)
    return finish(drawn, show, save)


def palette(count: int) -> list[str]:
    """A different colour for each of `count` groups."""
    further = [colors.to_hex(each) for name in ("tab20", "tab20b") for each in colormaps[name](range(20))]
    if count <= len(COLOURS) + len(further):
        return [*COLOURS, *further[2::2], *further[1::2], further[0]][:count]
    return [colors.to_hex(each) for each in colormaps["turbo"](np.arange(count) * 0.618034 % 1)]


def shorten(label: object, characters: int = LABEL_CHARACTERS) -> str:
    """The label with its middle left out if it is too long. Related names tend to differ at the end."""
    text, tail = str(label), characters // 3
    return text if len(text) <= characters else f"{text[: characters - tail - 1]}…{text[-tail:]}"


def wrap(label: object, characters: int = 40) -> str:
    return textwrap.fill(shorten(label, 2 * characters), characters)


def rows_height(count: int, inches_per_row: float = 0.24) -> float:
    """The height of a figure with this many labelled rows."""
    return 1.1 + inches_per_row * count


def label_rows(axes: Axes, labels: Iterable[object]) -> np.ndarray:
    """Lay out one labelled row per item, top to bottom, and return their positions."""
    texts = [shorten(label) for label in labels]
    positions = np.arange(len(texts))
    axes.set_yticks(positions, texts)
    axes.set_ylim(len(texts) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#eeeeee")
    return positions


def plain_log_axis(axis: Any) -> None:
    """Label a logarithmic axis with ordinary numbers, as the style turns typeset powers off."""
    axis.set_major_formatter(lambda value, _: f"{value:,g}")
    axis.set_minor_formatter(lambda value, _: "")


def legend_above(axes: Axes, ncols: int = 4) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=ncols, borderaxespad=0.1)


def legend_beside(axes: Axes, **options: Any) -> None:
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), **options)


def add_colour_bar(axes: Axes, drawn: Any, title: str) -> None:
    bar = axes.figure.colorbar(
        drawn, ax=axes, label=title, shrink=0.7, aspect=25, ticks=MaxNLocator(4, steps=[1, 2, 5, 10])
    )
    bar.outline.set_visible(False)
