"""Reduces repeated measurements to one row."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.data import NUMERIC, column, record_step, require_among
from analytics.data.alterations import ALTERATIONS, altered_among, note_altered
from analytics.data.columns import Names, as_names, dense_numbers
from analytics.data.columnwise import long_form
from analytics.data.features import TYPE_KEY
from analytics.data.patients import time_keys, time_order
from analytics.data.row_order import RowOrder, canonical_order
from omop_adapter.errors import InputError

STATISTICS = ("min", "max", "mean", "median", "std", "var", "sum", "count", "first", "last")


def summarize_measurements(
    adata: AnnData,
    *,
    layer: str | None = None,
    var_names: Names = None,
    statistics: Iterable[str] = ("min", "max", "mean"),
    groupby: str | None = None,
    time_key: str | None = None,
) -> AnnData:
    """A new AnnData with the features `<feature>_<statistic>`, and one row for each value of `groupby`.

    Without `groupby`, rows of one name are summarised, over a layer's time axis too. Text is left out.
    "first" and "last" follow `time_key`, by default `obs["index_date"]` and `obs["hour"]`, or else row order.
    `obs` keeps what no group varies in.
    """
    statistics = as_names(statistics)
    for statistic in statistics:
        require_among("Each statistic", statistic, STATISTICS)
    values, names = dense_numbers(adata, var_names, layer)
    keys = adata.obs_names.to_series() if groupby is None else column(adata, groupby)
    if keys.hasnans:
        raise InputError(f"Some rows have no {groupby!r}. Give them one, or drop them.")
    codes, groups = pd.factorize(keys)
    if {"first", "last"}.isdisjoint(statistics):
        order = canonical_order(adata)
    elif time_keys(adata, time_key):
        order = RowOrder(time_order(adata, time_key))
    else:
        order = RowOrder.as_stored(adata.n_obs)
    parts = summarised(order.arranged(values), order.arranged(codes), statistics)

    first = np.unique(codes, return_index=True)[1]
    steady = [
        name
        for name, cells in adata.obs.items()
        if ((same := pd.factorize(cells)[0]) == same[first][codes]).all()
    ]
    summary = AnnData(
        np.stack(parts, axis=2).reshape(len(groups), -1).astype(float),
        obs=adata.obs[steady].iloc[first].set_axis(pd.Index(groups.astype(str).to_numpy(object), object)),
        var=pd.DataFrame({TYPE_KEY: NUMERIC}, [f"{name}_{each}" for name in names for each in statistics]),
        uns={"sequela": deepcopy(adata.uns.get("sequela", {}))},
    )
    for how in ALTERATIONS:
        if altered := altered_among(adata, how, names, layer):
            note_altered(summary, how, (f"{name}_{each}" for name in altered for each in statistics), None)
    settings = {"var_names": var_names, "statistics": statistics, "groupby": groupby, "time_key": time_key}
    record_step(summary, "summarize_measurements", layer=layer, **settings)
    return summary


def summarised(values: np.ndarray, groups: np.ndarray, statistics: list[str]) -> list[np.ndarray]:
    """Each statistic of each feature in each group of rows, over any time axis too."""
    times = values.shape[2] if values.ndim == 3 else 1
    grouped = pd.DataFrame(long_form(values)).groupby(np.repeat(groups, times))
    # The sum of no values is unmeasured, not zero.
    return [
        (grouped.sum(min_count=1) if each == "sum" else grouped.agg(each)).to_numpy() for each in statistics
    ]
