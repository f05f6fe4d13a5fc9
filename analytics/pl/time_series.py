"""Features over time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.data import column
from analytics.data.columns import PATIENT_KEY, Names, coded_matrix, numeric_positions
from analytics.data.columnwise import read_columns
from analytics.data.groups import group_name
from analytics.data.patients import time_column
from analytics.pl.canvas import Save, finish_panels, new_panels, styled
from analytics.pl.colours import distinct_colours
from analytics.pl.features import described
from analytics.pl.labels import label_groups, shorten, wrap
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_PANELS = 24
_DEFAULT_PANELS = 6
_MOST_TIMES, _PERIODS = 100, 24


@styled
def timeseries(
    adata: AnnData,
    *,
    var_names: Names = None,
    obs_names: Any = None,
    groupby: str | None = None,
    layer: str | None = None,
    patient_key: str = PATIENT_KEY,
    time_key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Any:
    """A panel for each feature: the median and quartiles of each group, or a line for each of `obs_names`.

    Time is a layer's third axis, or else `time_key`; then `obs_names` are values of `patient_key`.
    Without `var_names`, the first six numeric features are drawn. Over 100 times are pooled into 24 periods.
    """
    if layer is None and "tem_data" in adata.layers:
        layer = "tem_data"
    positions = numeric_positions(adata, var_names, layer)[: _DEFAULT_PANELS if var_names is None else None]
    if not 0 < len(positions) <= _MOST_PANELS:
        raise InputError(f"Name between 1 and {_MOST_PANELS} numeric features in var_names.")
    values = coded_matrix(adata, layer)[0]
    has_time_axis = len(values.shape) == 3
    repeats = values.shape[2] if has_time_axis else 1
    times = (
        pd.Series(np.tile(np.arange(repeats), adata.n_obs), name="Time")
        if has_time_axis
        else time_column(adata, time_key)
    )
    if obs_names is None and times.dtype != "category" and times.nunique() > _MOST_TIMES:
        times = times.groupby(pd.cut(times, _PERIODS, labels=False).to_numpy()).transform("mean")
    lines: pd.Categorical = np.repeat(
        _lines(adata, obs_names, groupby, None if has_time_axis else patient_key).array, repeats
    )

    is_named = times.dtype == "category"
    places = (times.cat.codes if is_named else times).to_numpy()
    panels = new_panels(len(positions), 3, 4.2, 2.8, ax)
    for axes, at, cells in zip(panels, positions, read_columns(values, positions), strict=True):
        points = pd.DataFrame({"line": lines, "time": places, "value": cells.ravel()}).dropna()
        colours = dict(zip(lines.categories, distinct_colours(len(lines.categories)), strict=True))
        for name, own in points.groupby("line", observed=True):
            quartiles = own.groupby("time")["value"].quantile(np.array([0.25, 0.5, 0.75])).unstack()
            axes.fill_between(
                quartiles.index, quartiles[0.25], quartiles[0.75], color=colours[name], alpha=0.2, linewidth=0
            )
            label = shorten(group_name(name), 30)
            axes.plot(quartiles[0.5], ".-", color=colours[name], markersize=3, label=label)
        axes.set(title=wrap(described(adata, adata.var_names[at], layer)), xlabel=times.name)
        if is_named:
            label_groups(axes, str(times.name), times.cat.categories)
        elif times.dtype.kind == "M":
            axes.tick_params(axis="x", rotation=30)
        elif times.dtype.kind == "i":
            axes.locator_params(axis="x", integer=True)
    if obs_names is None:
        panels[0].set_ylabel("Median and quartiles")
    if len(lines.categories) > 1:
        max(panels, key=lambda axes: len(axes.lines)).legend(title=groupby if obs_names is None else None)
    return finish_panels(panels, show, save)


def _lines(adata: AnnData, obs_names: Any, groupby: str | None, patient_key: str | None) -> pd.Series:
    """The line that each row belongs to, if any."""
    if obs_names is None:
        return (pd.Series("All", adata.obs_names) if groupby is None else column(adata, groupby)).astype(
            "category"
        )
    owners = (adata.obs_names.to_series() if patient_key is None else column(adata, patient_key)).astype(str)
    wanted = np.atleast_1d(obs_names).astype(str)
    if not np.isin(wanted, owners.unique()).all():
        raise InputError(f"Some of obs_names are not in {patient_key or 'adata.obs_names'}.")
    return owners.where(owners.isin(wanted)).astype("category")
