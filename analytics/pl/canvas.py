"""The style and layout that all plots share, and how a plot is saved or shown."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from matplotlib import is_interactive, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analytics.pl import styling
from omop_adapter.errors import InputError

_SAVED_DPI = 150
# A plot is mostly runs of one colour, which this packs as tightly as the default and in less time.
_QUICK_PNG: dict[str, Any] = {"pil_kwargs": {"compress_type": zlib.Z_RLE}}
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


def new_figure(width: float, height: float, layout: str = "tight") -> Figure:
    """A figure of this many inches that pyplot knows, so that a notebook shows it.

    The tight layout measures every label once. The constrained one does so twice, but can nest panels.
    """
    from matplotlib import pyplot

    return pyplot.figure(figsize=styling.inches(chosen_look(), width, height), layout=layout)


def new_axes(ax: Axes | None = None, width: float = 6.4, height: float = 4.2) -> Axes:
    """The caller's axes, or those of a new figure."""
    return new_panels(1, 1, width, height, ax)[0]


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
    panels = [figure.add_subplot(nrows, ncols, at + 1) for at in range(count)]
    for axes in panels:
        # Ticks take most of a plot's time. Measuring a spine would work them all out again.
        axes.locator_params(nbins=6)
        axes.spines[:].set_in_layout(False)
    return panels


def finish(drawn: Drawn, show: bool | None = None, save: Save = None) -> Drawn:
    """Save to the path `save`, show if `show`, and return what was drawn.

    A figure that is saved and not shown is released from pyplot, so that loops do not pile up figures.
    """
    from matplotlib import pyplot

    figure = drawn.get_figure(root=True)
    assert figure is not None
    styling.apply(chosen_look(), drawn)
    if save:
        with _empty_labels_unplaced(figure):
            _write(figure, Path(save))
    if show:
        pyplot.show()
    elif save and not is_interactive():
        pyplot.close(figure)
    return drawn


@contextmanager
def _empty_labels_unplaced(figure: Figure) -> Iterator[None]:
    """matplotlib measures every tick again to place an axis's label, even an empty one."""
    axes: list[Any] = [axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)]
    spared = [axis for axis in axes if getattr(axis, "_autolabelpos", False) and not axis.get_label_text()]
    for axis in spared:
        axis._autolabelpos = False
        axis.label.set_visible(False)
    try:
        yield
    finally:
        for axis in spared:
            axis._autolabelpos = True
            axis.label.set_visible(True)


def _write(figure: Figure, path: Path) -> None:
    """Left to lay the figure out itself, `savefig` would draw it twice, and measure each text again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    layout, dpi = figure.get_layout_engine(), figure.dpi
    figure.set_dpi(_SAVED_DPI)
    try:
        if layout:
            layout.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(path, dpi=_SAVED_DPI, **(_QUICK_PNG if path.suffix == ".png" else {}))
    finally:
        figure.set_layout_engine(layout)
        figure.set_dpi(dpi)


def finish_panels(panels: Sequence[Axes], show: bool | None = None, save: Save = None) -> Any:
    """As `finish`, returning the axes of a single panel and the figure of several."""
    drawn: Any = panels[0] if len(panels) == 1 else panels[0].get_figure(root=True)
    return finish(drawn, show, save)
