"""Plots of survival curves and of a Cox model's assumption."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.data import require_result, unknown_name
from analytics.data.columns import Names, as_names
from analytics.pl.canvas import Save, finish, finish_panels, new_panels, styled
from analytics.pl.colours import BLUE, INK, distinct_colours
from analytics.pl.intervals import nth, plot_axes
from analytics.pl.labels import legend_beside, readable_term, shorten

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_STEPS = 2_000
_PERIODS = 8
_MOST_TABULATED, _LEGEND_ROWS = 12, 20


@styled
def kaplan_meier(
    kmfs: Any,
    *,
    display_survival_statistics: bool = False,
    at_risk_counts: bool | Sequence[bool] | None = True,
    ci_show: Sequence[bool] | None = None,
    ci_alpha: Sequence[float] | None = None,
    ci_force_lines: Sequence[bool] | None = None,
    ci_legend: Sequence[bool] | None = None,
    color: Sequence[Any] | None = None,
    grid: bool = False,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """Kaplan-Meier or Nelson-Aalen curves with their intervals, and the numbers at risk below.

    `kmfs` is a fitter, a list of them, or a dict of fitters or of their tables. `color` and the `ci_` options
    have an entry per curve. More than 12 curves get no numbers below, and their legend goes beside them.
    """
    tables, first = _tables(kmfs), _first(kmfs)
    is_hazard = "cumulative_hazard" in next(iter(tables.values()))
    defaults = (
        {"ylabel": "Cumulative hazard"}
        if is_hazard
        else {"ylabel": "Share without the event", "ylim": (0, 1.02)}
    )
    end = max(table.index[-1] for table in tables.values())
    is_crowded, legend_columns = len(tables) > _MOST_TABULATED, math.ceil(len(tables) / _LEGEND_ROWS)
    asked = {"At risk": np.any(at_risk_counts), "Estimate": display_survival_statistics}
    titles = [title for title, is_asked in asked.items() if is_asked and not is_crowded]
    width, height = 6.6 + 2.2 * legend_columns * is_crowded, 4.0 + 0.18 * len(titles) * (len(tables) + 1)
    axes = plot_axes(
        ax,
        width,
        height,
        {"xlabel": getattr(first, "duration_col", "Time"), "xlim": (0, end or 1), **defaults},
    )
    colours = [nth(color, at, usual) for at, usual in enumerate(distinct_colours(len(tables)))]
    for at, (name, table) in enumerate(tables.items()):
        times, (value, lower, upper) = _steps(table, start=float(not is_hazard))
        axes.step(times, value, where="post", color=colours[at], label=shorten(name, 36))
        label = f"{shorten(name, 26)}, interval" if nth(ci_legend, at, False) else None
        if nth(ci_force_lines, at, False):
            for bound, text in ((lower, label), (upper, None)):
                axes.step(times, bound, ":", where="post", color=colours[at], label=text)
        elif nth(ci_show, at, True):
            band = {"color": colours[at], "alpha": nth(ci_alpha, at, 0.15), "linewidth": 0, "label": label}
            axes.fill_between(times, lower, upper, step="post", **band)
    grouped_by = getattr(first, "grouped_by", None)
    if is_crowded:
        legend_beside(axes, title=grouped_by, ncols=legend_columns, fontsize=7)
    elif len(tables) > 1:
        axes.legend(loc="upper left" if is_hazard else "best", title=grouped_by)
    axes.grid(grid)
    axes.locator_params(axis="x", nbins=8)
    _write_below(axes, tables, colours, titles)
    return finish(axes, show, save)


def _first(kmfs: Any) -> Any:
    if isinstance(kmfs, Mapping):
        return next(iter(kmfs.values()))
    return kmfs[0] if isinstance(kmfs, list | tuple) else kmfs


def _tables(kmfs: Any) -> dict[str, pd.DataFrame]:
    if isinstance(kmfs, Mapping):
        return {str(name): _table(each) for name, each in kmfs.items()}
    fitters = list(kmfs) if isinstance(kmfs, list | tuple) else [kmfs]
    names = [getattr(each, "label", "All") for each in fitters]
    names = names if len(set(names)) == len(names) else [f"{name} {at + 1}" for at, name in enumerate(names)]
    return dict(zip(names, map(_table, fitters), strict=True))


def _table(curve: Any) -> pd.DataFrame:
    if isinstance(curve, pd.DataFrame) or hasattr(curve, "table"):
        return getattr(curve, "table", curve)
    # A fitter of lifelines' own, as for left-censored times.
    bounds = np.sort(curve.confidence_interval_survival_function_.to_numpy())
    columns = {
        "survival": curve.survival_function_.iloc[:, 0],
        "ci_lower": bounds[:, 0],
        "ci_upper": bounds[:, 1],
    }
    return pd.DataFrame(
        {"at_risk": curve.event_table["at_risk"].reindex(curve.timeline, method="bfill"), **columns}
    )


def _steps(table: pd.DataFrame, start: float) -> tuple[np.ndarray, np.ndarray]:
    """The curve from time 0. Of steps closer together than a pixel, only the last is kept."""
    times = table.index.to_numpy()
    cells = np.floor(times / (times[-1] or 1) * _MOST_STEPS)
    is_kept = np.append(np.diff(cells) > 0, True) | (len(times) <= _MOST_STEPS)
    values = table.iloc[:, -3:].to_numpy()[is_kept]
    return np.append(0, times[is_kept]), np.vstack([np.full(3, start), values]).T


def _write_below(axes: Axes, tables: dict[str, pd.DataFrame], colours: list[Any], titles: list[str]) -> None:
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticks() if low <= tick <= high]
    if titles:
        # Otherwise the layout could choose other ticks than those that the numbers stand under.
        axes.set_xticks(ticks)

    def write(text: str, x: float, line: int, colour: Any, is_heading: bool = False) -> None:
        place: dict[str, Any] = {
            "xycoords": ("data", "axes fraction"),
            "textcoords": "offset points",
            "annotation_clip": False,
        }
        offset, side = (-22, "right") if is_heading else (0, "center")
        axes.annotate(text, (x, 0), (offset, -44 - 12 * line), ha=side, color=colour, fontsize=8, **place)

    for block, title in enumerate(titles):
        top = block * (len(tables) + 1)
        write(title, low, top, INK, is_heading=True)
        for line, (name, table), colour in zip(
            range(top + 1, top + len(tables) + 1), tables.items(), colours, strict=True
        ):
            write(shorten(name, 24), low, line, colour, is_heading=True)
            for tick in ticks:
                write(
                    _at_risk(table, tick) if title == "At risk" else _estimate(table, tick), tick, line, INK
                )


def _at_risk(table: pd.DataFrame, time: float) -> str:
    return f"{np.append(table['at_risk'], 0)[np.searchsorted(table.index, time)]:,.0f}"


def _estimate(table: pd.DataFrame, time: float) -> str:
    values = np.append(float("survival" in table), table.iloc[:, -3])
    return (
        f"{values[np.searchsorted(table.index, time, side='right')]:.2f}" if time <= table.index[-1] else ""
    )


@styled
def cox_ph_adjusted_curves(
    adata: AnnData,
    *,
    uns_key: str = "cox_ph_adjusted_curves",
    groups: Iterable[Any] | None = None,
    palette: Sequence[Any] | None = None,
    show_ci: bool = True,
    ci_alpha: float = 0.15,
    line_width: float = 1.5,
    legend_position: str = "best",
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The curves of `sq.tl.cox_ph_adjusted_curves`."""
    curves = require_result(adata.uns, uns_key, "sq.tl.cox_ph_adjusted_curves")
    known = list(curves["_meta"]["groups"])
    defaults = {"xlabel": curves["_meta"]["duration_col"], "ylabel": "Adjusted share without the event"}
    axes = plot_axes(ax, 6.4, 4.2, {**defaults, "ylim": (0, 1.02), "xmargin": 0})
    for at, name in enumerate(known if groups is None else map(str, groups)):
        if name not in known:
            raise unknown_name("group", name, known)
        curve, colour = curves[name], nth(palette, at, distinct_colours(len(known))[known.index(name)])
        axes.plot(
            curve["times"], curve["survival"], color=colour, linewidth=line_width, label=shorten(name, 36)
        )
        if show_ci:
            bounds = curve["ci_lower"], curve["ci_upper"]
            axes.fill_between(curve["times"], *bounds, color=colour, alpha=ci_alpha, linewidth=0)
    place: Any = legend_position.replace("top", "upper").replace("bottom", "lower").replace("_", " ")
    axes.legend(title=shorten(curves["_meta"]["strata"], 36), loc=place)
    return finish(axes, show, save)


@styled
def cox_ph_assumptions(
    cph: Any, terms: Names = None, *, ax: Axes | None = None, show: bool | None = None, save: Save = None
) -> Any:
    """Each term's log hazard ratio in periods of equally many events, from Schoenfeld residuals."""
    from analytics.tl.cox_models import likelihood_of

    likelihood, known = likelihood_of(cph), list(cph.params_.index)
    residuals = likelihood.schoenfeld_residuals(cph.standard_coefficients)
    weights, times = likelihood.lives.weight[likelihood.cases], likelihood.slot_time[likelihood.slot]
    scaled = (
        residuals * weights[:, None] @ np.linalg.inv(cph.information) * len(times) / cph._norm_std.to_numpy()
    )
    periods = np.searchsorted(np.quantile(times, np.arange(1, _PERIODS) / _PERIODS), times)
    by_period = pd.DataFrame(scaled + cph.params_.to_numpy(), columns=known).groupby(periods)
    middles, means, errors = pd.Series(times).groupby(periods).median(), by_period.mean(), by_period.sem()
    names = as_names(terms) or known[:12]
    panels = new_panels(len(names), 3, 3.2, 2.4, ax)
    for axes, name in zip(panels, names, strict=True):
        if name not in known:
            raise unknown_name("term", name, known)
        axes.axhline(cph.params_[name], color=INK, linewidth=0.8, linestyle="--")
        axes.errorbar(
            range(len(middles)), means[name], 1.96 * errors[name], fmt="o", color=BLUE, markersize=3
        )
        axes.set_xticks(range(len(middles)), [f"{float(f'{time:.2g}'):g}" for time in middles], fontsize=7)
        axes.set(title=shorten(readable_term(name), 36), xlabel=cph.duration_col, ylabel="Log hazard ratio")
    return finish_panels(panels, show, save)
