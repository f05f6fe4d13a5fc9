"""Plots of bias in data and in predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.data import recorded_steps, require_among, require_result
from analytics.data.columns import Names, as_names
from analytics.pl.canvas import Save, finish, finish_panels, new_axes, new_panels, styled
from analytics.pl.colours import DIVERGING, distinct_colours, draw_cells, write_in_cells
from analytics.pl.labels import label_rows, legend_above, names_width, rows_height, shorten, wrap
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_RATES = ("selection_rate", "false_negative_rate", "false_positive_rate", "precision")


@styled
def detect_bias(
    adata: AnnData,
    *,
    n_features: int = 20,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The numeric features that differ most between a sensitive group and all other rows."""

    tables = require_result(adata.uns, "smd", "sq.pp.detect_bias")
    if not tables or next(iter(tables.values())).empty:
        raise InputError(
            "There is nothing to draw without a numeric feature and a sensitive one with groups."
        )
    table = pd.concat([each.add_prefix(f"{name}: ") for name, each in tables.items()], axis=1)
    table = table.loc[table.abs().max(axis=1).sort_values(ascending=False, kind="stable").index[:n_features]]
    table = table.iloc[:, np.sort(np.argsort(-table.abs().max().to_numpy(), kind="stable")[:n_features])]
    values = table.to_numpy(float)
    reach = np.abs(values[np.isfinite(values)]).max(initial=0.5)
    axes = new_axes(
        ax, 2.2 + names_width(table.index) + 0.55 * table.shape[1], 1.2 + rows_height(len(table), 0.28)
    )
    draw_cells(
        axes, values.clip(-reach, reach), "Standardised mean difference", DIVERGING, vmin=-reach, vmax=reach
    )
    write_in_cells(axes, values, reach)
    axes.set_yticks(range(len(table)), map(shorten, table.index))
    groups = [shorten(name, 32) for name in table]
    axes.set_xticks(range(len(groups)), groups, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_title("Each group against all other rows")
    return finish(axes, show, save)


@styled
def metrics_by_group(
    adata: AnnData,
    predictions: Names = None,
    *,
    metrics: Names = _RATES[:3],
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Any:
    """Each group's rates with 95% intervals, for these predictions or all that were assessed."""
    tables = require_result(adata.uns, "metrics_by_group", "sq.tl.metrics_by_group")
    names, rates = as_names(predictions) or list(tables), as_names(metrics) or list(_RATES)
    chosen = [require_result(tables, name, "sq.tl.metrics_by_group") for name in names]
    for rate in rates:
        require_among("metrics", rate, _RATES)
    cases = {group: count for table in chosen for group, count in table["cases"].items()}
    labels = [f"{group} ({count:,} cases)" for group, count in cases.items()]
    height = rows_height(len(cases), 0.14 + 0.14 * len(names))
    panels = new_panels(len(rates), 4, 3.2 + 1.6 / len(rates), height, ax)
    for axes, rate in zip(panels, rates, strict=True):
        rows = label_rows(axes, labels if axes is panels[0] else [""] * len(labels))
        for at, (name, table, colour) in enumerate(
            zip(names, chosen, distinct_colours(len(names)), strict=True)
        ):
            table = table.reindex(list(cases))
            heights = rows + 0.6 * ((at + 0.5) / len(names) - 0.5)
            axes.hlines(heights, table[f"{rate}_lower"], table[f"{rate}_upper"], color=colour)
            axes.plot(table[rate], heights, "o", color=colour, markersize=4, label=name)
        axes.set_xlabel(rate.replace("_", " ").capitalize())
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    groupings = {
        step["settings"]["prediction"]: step["settings"]["groupby"]
        for step in recorded_steps(adata)
        if step["step"] == "metrics_by_group"
    }
    panels[0].set_ylabel(wrap(groupings.get(names[0], ""), 20))
    legend_above(panels[0])
    return finish_panels(panels, show, save)
