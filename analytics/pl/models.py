"""Plots of regression lines and of coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from analytics.data import frame, require_numeric, require_result
from analytics.pl.canvas import Save, finish, styled
from analytics.pl.colours import BLUE, INK, distinct_colours
from analytics.pl.intervals import draw_intervals, nth, plot_axes
from analytics.pl.labels import names_width, readable_term, rows_height, wrap
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_POINTS = 20_000


@styled
def ols(
    adata: AnnData | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    scatter_plot: bool = True,
    ols_results: Any = None,
    ols_color: Sequence[Any] | None = None,
    lines: Sequence[tuple[Any, Any]] | None = None,
    lines_color: Sequence[Any] | None = None,
    lines_style: Sequence[Any] | None = None,
    lines_label: Sequence[Any] | None = None,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """`y` against `x`, with each fitted `ols` or `glm` as a curve and 95% band at typical other covariates.

    Each of `lines` is (slope, intercept) or (xs, ys).
    """
    axes = plot_axes(ax, 6.0, 4.2, {"xlabel": wrap(x or "", 70), "ylabel": wrap(y or "")})
    if adata is not None and x and y:
        points = frame(adata, [x, y], layer).dropna()
        require_numeric(points)
        if scatter_plot:
            shown = points.sample(min(len(points), _MOST_POINTS), random_state=0)
            opacity = np.clip(20 / np.sqrt(len(shown) + 1), 0.15, 0.8)
            axes.plot(
                shown[x], shown[y], ".", color="#777777", alpha=opacity, markeredgewidth=0, rasterized=True
            )
        results = [ols_results] if hasattr(ols_results, "model") else list(ols_results or ())
        for at, result in enumerate(results):
            _draw_fit(axes, result, x, nth(ols_color, at, distinct_colours(len(results))[at]))
    elif not lines:
        raise InputError("Give the data with x= and y=, or lines= to draw.")
    for at, (first, second) in enumerate(lines or ()):
        style = {"color": nth(lines_color, at, INK), "linestyle": nth(lines_style, at, "-")}
        if np.ndim(first):
            axes.plot(first, second, label=nth(lines_label, at, None), **style)
        else:
            axes.axline((0, second), slope=first, label=nth(lines_label, at, None), **style)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left")
    return finish(axes, show, save)


def _draw_fit(axes: Axes, result: Any, x: str, colour: Any) -> None:
    rows = result.model.data.frame
    if x not in rows:
        raise InputError(f"The model {result.model.formula!r} does not use {x!r}.")
    typical = {
        name: each.mode()[0] if each.dtype == "category" else each.quantile(0.5, "lower")
        for name, each in rows.items()
    }
    grid = pd.DataFrame({**typical, x: np.linspace(rows[x].min(), rows[x].max(), 100)})
    predicted = result.get_prediction(grid)
    axes.plot(
        grid[x], predicted.predicted_mean, color=colour, label=wrap(readable_term(result.model.formula), 60)
    )
    axes.fill_between(grid[x], *predicted.conf_int().T, color=colour, alpha=0.2, linewidth=0)


@styled
def cox_ph_forestplot(
    adata: AnnData,
    *,
    uns_key: str = "cox_ph",
    labels: Iterable[str] | None = None,
    decimal: int = 2,
    color: Any = BLUE,
    ecolor: Any = None,
    marker: str = "o",
    size: float = 4,
    text_size: float | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The hazard ratios of a Cox model, or by `uns_key` the time ratios of an AFT model, with intervals."""
    summary = require_result(adata.uns, uns_key, "sq.tl.cox_ph")
    ratios = summary.filter(regex=r"^exp\(coef\)")
    is_aft = bool(summary.index.str.match(r"(lambda|alpha|mu)_: ").any())
    if is_aft:
        ratios = ratios.filter(regex=r"^(lambda|alpha|mu)_: (?!Intercept$)", axis=0)
        ratios = ratios.rename(lambda name: name.partition(": ")[2])
    names = [readable_term(name) for name in ratios.index] if labels is None else list(labels)
    if len(names) != len(ratios):
        raise InputError(f"labels must have a name for each of the {len(ratios)} terms.")
    xlabel = f"{'Time' if is_aft else 'Hazard'} ratio, with {ratios.columns[1].split()[-1]} interval"
    axes = plot_axes(ax, 6.2 + names_width(names), rows_height(len(names), 0.28), {"xlabel": xlabel})
    values = ratios.to_numpy()
    draw_intervals(
        axes, names, values, 1, f".{decimal}f", colour=color, bar_colour=ecolor, marker=marker, size=size
    )
    axes.set_xscale("log")
    ticks = _ratio_ticks(*axes.get_xlim())
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    if text_size:
        axes.tick_params(labelsize=text_size)
    return finish(axes, show, save)


def _ratio_ticks(low: float, high: float) -> np.ndarray:
    """Round numbers at about even steps along a logarithmic axis."""
    if high / low < 4:
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    else:
        steps = (1, 1.5, 2, 3, 5, 7) if high / low < 15 else (1, 2, 5) if high / low < 500 else (1,)
        ticks = LogLocator(subs=steps, numticks=9).tick_values(low, high)
    return np.array([tick for tick in ticks if low <= tick <= high])
