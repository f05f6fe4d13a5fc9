"""How a cohort was selected, and what it is made of."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.data import require_result
from analytics.pl.canvas import Save, finish, finish_panels, new_axes, new_panels, styled
from analytics.pl.colours import BLUE, GREY, INK, RED, distinct_colours
from analytics.pl.labels import label_rows, legend_beside, rows_height, shorten, wrap

if TYPE_CHECKING:
    from anndata import AnnData

    from analytics.tl.cohort_tracking import CohortTracker

_MOST_LEVELS = 10
_LEAST_LABELLED_PERCENT = 7


@styled
def cohort_flowchart(
    tracker: CohortTracker,
    *,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """A box for each step, and beside each arrow what was done and how many rows it excluded.

    Where a cohort divides into branches, their rows are not called excluded.
    """
    flow = tracker.flow
    columns, depths = _places(list(flow["parent"]))
    axes = new_axes(ax, 6.4 + 5.4 * max(columns), 1.6 + 1.3 * max(depths))
    axes.set(xlim=(0, max(columns) + 1), ylim=(max(depths) + 0.4, -0.4), title=title)
    axes.axis("off")
    box = {"boxstyle": "round,pad=0.6", "facecolor": "#e3ecf5", "edgecolor": BLUE}
    arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 7, "shrinkB": 7}
    drawn: list[Any] = []
    for step, x, y in zip(flow.to_dict("records"), np.add(columns, 0.25), depths, strict=True):
        text = f"{wrap(step['label'], 32)}\nn = {step['rows']:,}"
        if pd.notna(step["patients"]) and step["patients"] != step["rows"]:
            text += f" ({step['patients']:,.0f} patients)"
        is_branch = (flow["parent"] == step["parent"]).sum() > 1
        if is_branch and step["operations_done"]:
            text += f"\n{wrap(step['operations_done'], 32)}"
        drawn.append(axes.text(x, y, text, ha="center", va="center", bbox=box))
        if y:
            axes.annotate(
                "", (0.5, 1), (0.5, 0), xycoords=drawn[-1], textcoords=drawn[step["parent"]], arrowprops=arrow
            )
        if y and not is_branch:
            change = f"{abs(step['excluded']):,} {'added' if step['excluded'] < 0 else 'excluded'}"
            note = f"{wrap(step['operations_done'])}\n{change}".strip()
            plain = box | {"facecolor": "white", "edgecolor": GREY}
            side = {"arrowstyle": "<|-", "color": INK, "shrinkB": 0, "relpos": (0, 0.5)}
            axes.annotate(note, (x, y - 0.5), (x + 0.31, y - 0.5), va="center", bbox=plain, arrowprops=side)
    return finish(axes, show, save)


def _places(parents: list[int]) -> tuple[list[float], list[int]]:
    """Each step's column and depth. The last steps get a column each, and the others lie above their own."""
    columns, depths, free = [0.0] * len(parents), [0] * len(parents), count()

    def place(step: int, depth: int) -> float:
        below = [place(child, depth + 1) for child, parent in enumerate(parents) if parent == step]
        columns[step], depths[step] = sum(below) / len(below) if below else next(free), depth
        return columns[step]

    place(0, 0)
    return columns, depths


@styled
def cohort_barplot(
    tracker: CohortTracker, *, ax: Axes | None = None, show: bool | None = None, save: Save = None
) -> Any:
    """A panel for each tracked column and a row for each step, to show what the selection changed."""
    return finish_panels(_draw_table_one(tracker.statistics, ax), show, save)


@styled
def stratified_table_one(
    adata: AnnData,
    *,
    key: str = "stratified_table_one",
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Any:
    """A panel for each column of the table, and a row for each group."""
    statistics = require_result(adata.uns, key, "sq.tl.stratified_table_one")["statistics"]
    table = statistics.assign(step=pd.factorize(statistics["group"])[0])
    panels = _draw_table_one(table, ax)
    for axes in panels:
        axes.set_ylabel(wrap(adata.uns[key]["groupby"], 20))
    return finish_panels(panels, show, save)


def _draw_table_one(table: pd.DataFrame, ax: Axes | None) -> list[Axes]:
    steps = table.drop_duplicates("step").sort_values("step")
    labels = [f"{shorten(row['group'], 30)} (n = {row['size']:,})" for row in steps.to_dict("records")]
    variables = table.groupby("variable", sort=False, observed=True)
    panels = new_panels(variables.ngroups, 1, 8, rows_height(len(steps), 0.28), ax)
    for axes, (variable, rows) in zip(panels, variables, strict=True):
        label_rows(axes, labels)
        axes.set_title(shorten(variable), loc="left")
        if (rows["level"] != "").any():
            _draw_shares(axes, rows[rows["level"] != ""])
            continue
        quartiles = rows["lower_quartile"], rows["upper_quartile"]
        axes.hlines(rows["step"], *quartiles, color=BLUE, linewidth=7, label="Quartiles")
        axes.plot(rows["median"], rows["step"], "|", color="black", markersize=13, label="Median")
        axes.plot(rows["mean"], rows["step"], "o", color=RED, markersize=4, label="Mean")
        legend_beside(axes)
    return panels


def _draw_shares(axes: Axes, rows: pd.DataFrame) -> None:
    shares = rows.pivot(index="step", columns="level", values="percent").fillna(0)
    shares = shares[list(rows["level"].unique())]
    if shares.shape[1] > _MOST_LEVELS:
        rare = shares.columns.difference(shares.max().nlargest(_MOST_LEVELS - 1).index)
        shares = shares.drop(columns=rare).assign(**{f"{len(rare)} others": shares[rare].sum(axis=1)})
    left = np.zeros(len(shares))
    for (level, widths), colour in zip(shares.items(), distinct_colours(shares.shape[1]), strict=True):
        bars = axes.barh(shares.index, widths, left=left, color=colour, label=shorten(level, 24))
        texts = [f"{width:.0f}%" if width >= _LEAST_LABELLED_PERCENT else "" for width in widths]
        is_light = sum(bars[0].get_facecolor()[:3]) > 1.9
        axes.bar_label(bars, texts, label_type="center", color="black" if is_light else "white", fontsize=8)
        left += widths.to_numpy()
    axes.set(xlim=(0, 100), xticks=[])
    legend_beside(axes, ncols=1 + (shares.shape[1] > 5), fontsize=8)
