"""Sankey diagrams: how rows divide between the categories of one column, or one time, and the next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.data import column, frame, var_positions
from analytics.data.columns import PATIENT_KEY, coded_matrix
from analytics.data.groups import group_name
from analytics.data.patients import time_order
from analytics.pl.canvas import Save, finish, new_axes, styled
from analytics.pl.colours import GREY, distinct_colours
from analytics.pl.labels import readable, shorten, wrap
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MISSING = "(missing)"
_MOST_STAGES, _MOST_STATES = 24, 30
# As shares of all rows, and of the distance between two stages.
_GAP, _NODE_WIDTH = 0.03, 0.06


@styled
def sankey_diagram(
    adata: AnnData,
    *,
    columns: Sequence[str],
    layer: str | None = None,
    show_values: bool = True,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The rows shared by the categories of each of `columns` and the next. Missing is a category."""
    return finish(_draw(frame(adata, columns, layer), {}, show_values, title, ax), show, save)


@styled
def sankey_diagram_time(
    adata: AnnData,
    *,
    var_name: str,
    layer: str | None = None,
    state_labels: Mapping[Any, str] | None = None,
    patient_key: str = PATIENT_KEY,
    time_key: str | None = None,
    n_steps: int = 5,
    show_values: bool = True,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """How patients move between the states of `var_name` over their first `n_steps` steps.

    A step is a place on a layer's time axis, or else one of a patient's rows in order of `time_key`.
    """
    values, labels = coded_matrix(adata, layer)
    if len(values.shape) == 3:
        at = var_positions(adata, var_name)[0]
        stages = pd.DataFrame(values[:, at, :n_steps]).add_prefix("Time ")
        state_labels = state_labels or dict(enumerate(labels.get(at, ())))
    else:
        order = time_order(adata, time_key)
        states, patients = (column(adata, name, layer).iloc[order] for name in (var_name, patient_key))
        rows = pd.DataFrame({"state": states.array, "patient": patients.array}).dropna(subset="patient")
        rows["step"] = rows.groupby("patient", observed=True).cumcount() + 1
        stages = rows[rows["step"] <= n_steps].pivot(index="patient", columns="step", values="state")
        stages = stages.add_prefix("Record ")
    axes = _draw(stages, state_labels or {}, show_values, title or readable(var_name), ax)
    return finish(axes, show, save)


def _states(cells: pd.Series, labels: Mapping[Any, str]) -> pd.Categorical:
    codes, found = pd.factorize(cells, sort=True)
    if len(found) > _MOST_STATES:
        raise InputError(f"{cells.name!r} has over {_MOST_STATES} values. Bin it, as with pandas.qcut.")
    names = np.array([*(labels.get(each, group_name(each)) for each in found), _MISSING])
    return pd.Categorical(names[codes], pd.unique(names)).remove_unused_categories()


def _draw(
    table: pd.DataFrame, labels: Mapping[Any, str], show_values: bool, title: str | None, ax: Axes | None
) -> Axes:
    if not 2 <= table.shape[1] <= _MOST_STAGES or table.empty:
        raise InputError(f"A Sankey diagram needs rows, and 2 to {_MOST_STAGES} columns or steps.")
    stages = [_states(cells, labels) for _, cells in table.items()]
    names = list(dict.fromkeys(name for stage in stages for name in stage.categories))
    colours = dict(zip(names, distinct_colours(len(names)), strict=True)) | {_MISSING: GREY}
    most = max(len(stage.categories) for stage in stages)
    axes = new_axes(ax, 1.5 + 2 * len(stages), max(4.2, 0.4 * most))

    tops = []
    for x, stage in enumerate(stages):
        counts = np.bincount(stage.codes)
        spans = counts + _GAP * len(table)
        tops.append(np.cumsum(spans) - spans - spans.sum() / 2)
        fills = [colours[name] for name in stage.categories]
        axes.bar(x, counts, _NODE_WIDTH, tops[-1], color=fills, zorder=2)
        for name, count, top in zip(stage.categories, counts, tops[-1], strict=True):
            text = shorten(name, 22) + (f": {count:,}" if show_values else "")
            axes.text(x + _NODE_WIDTH, top + count / 2, text, va="center")

    along = np.linspace(0, 1, 30)
    bend = along**2 * (3 - 2 * along)
    for x, (before, after) in enumerate(pairwise(stages)):
        flows = pd.crosstab(before.codes, after.codes).to_numpy()
        starts = tops[x][:, None] + flows.cumsum(axis=1) - flows
        ends = tops[x + 1] + flows.cumsum(axis=0) - flows
        for link in zip(*flows.nonzero(), strict=True):
            edge = starts[link] + (ends[link] - starts[link]) * bend
            colour = colours[before.categories[link[0]]]
            axes.fill_between(x + along, edge, edge + flows[link], color=colour, alpha=0.3, linewidth=0)

    axes.set_xticks(range(len(stages)), [wrap(readable(name), 22) for name in table])
    axes.set(yticks=[], xlim=(-0.2, len(stages) - 0.4), title=title)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes
