"""What all normalisations share: learning a change for each feature and group, and then making it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import column
from analytics.data.alterations import note_altered
from analytics.data.checks import refuse_infinite
from analytics.data.columns import Names, coded_matrix, numeric_positions
from analytics.data.columnwise import Change, observed, read_columns
from analytics.data.groups import fitted_codes, levels_of
from analytics.data.row_order import RowOrder, reading_order
from analytics.data.steps import storable_key
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, apply_changes
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

# Takes a feature's observed values, or a summary of them, and its name.
Learn = Callable[[np.ndarray, str], Change]


def fit_scales(
    method: str,
    learn: Learn,
    adata: AnnData,
    names: Names,
    group_key: str | None,
    layer: str | None,
    summarise: Callable[..., np.ndarray] | None = None,
    *,
    adds_up: bool = False,
) -> Transform:
    """`summarise` reduces a matrix to the few rows that `learn` needs, which spares reading each column.

    If either `adds_up` values, it gets them in canonical order: `summarise` as its second argument.
    """
    positions, values = numeric_positions(adata, names, layer), coded_matrix(adata, layer)[0]
    order = reading_order(adata, values) if adds_up else RowOrder.as_stored(adata.n_obs)
    grouping, members = None, list[Any]([slice(None)])
    if group_key is not None:
        positions = positions[adata.var_names[positions] != group_key]
        grouping = group_key, levels_of(column(adata, group_key, layer))
        groups = order.arranged(fitted_codes(adata, *grouping, layer))
        members = [np.flatnonzero(groups == at) for at in range(len(grouping[1]))]
    samples: Iterable[list[np.ndarray]]
    if summarise and grouping is None and 2 * len(positions) > adata.n_vars:
        summary = summarise(values, order) if adds_up else summarise(values)
        samples = ([each] for each in summary.T[positions])
    else:
        columns = map(order.arranged, read_columns(values, positions))
        samples = ([cells[rows] for rows in members] for cells in columns)
        if summarise:
            samples = ([summarise(cells.reshape(-1, 1))[:, 0] for cells in parts] for parts in samples)
    changes = {
        at: [_learnt(learn, cells, name) for cells in parts]
        for at, name, parts in zip(positions, adata.var_names[positions], samples, strict=True)
    }
    return partial(normalize, method=method, layer=layer, changes=changes, grouping=grouping)


@storable
def normalize(
    adata: AnnData,
    method: str,
    layer: str | None,
    changes: Mapping[int, Sequence[Change]],
    grouping: tuple[str, pd.Index] | None = None,
) -> None:
    """Make the changes and note them. `grouping` is the column of groups, and its levels when fitting."""
    apply_changes(adata, layer, changes, None if grouping is None else fitted_codes(adata, *grouping, layer))
    names, done = adata.var_names.to_numpy()[list(changes)], dict(adata.uns.get("normalization", {}))
    for name in map(storable_key, names):
        done[name] = [*done.get(name, ()), method]
    adata.uns["normalization"] = done
    note_altered(adata, "rescaled", names, layer)


def _learnt(learn: Learn, cells: np.ndarray, name: str) -> Change:
    values = observed(cells)
    refuse_infinite([name] if np.isinf(values).any() else [])
    return learn(values, name) if len(values) else partial(_only_missing, name=name)


@storable
def _only_missing(cells: np.ndarray, name: str) -> np.ndarray:
    if not np.isnan(cells).all():
        raise InputError(f"{name!r} had no values to learn from when fitting. Leave it out.")
    return cells
