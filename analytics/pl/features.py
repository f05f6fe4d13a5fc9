"""What the plots of features by group share: their values, a common scale, and a row for each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.data import frame, require_among, require_numeric
from analytics.data.alterations import altered_among
from analytics.data.columns import Names, as_names
from analytics.data.groups import row_groups
from analytics.pl.canvas import new_axes
from analytics.pl.colours import DIVERGING, SEQUENTIAL
from analytics.pl.labels import label_rows, names_width, readable, rows_height, slant_height
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Features = Names | Mapping[str, Names]
_MOST_FEATURES = 200
_MOST_SDS = 2.5


def described(adata: AnnData, name: str, layer: str | None) -> str:
    """A column's name, with a word of warning if its values are no longer in its own units."""
    is_rescaled = name not in adata.obs and altered_among(adata, "rescaled", [name], layer)
    return readable(name) + (", rescaled" if is_rescaled else "")


def feature_table(adata: AnnData, features: Features, layer: str | None = None) -> pd.DataFrame:
    """These numeric columns under readable names. A dict of lists, as scanpy takes, is read in order."""
    names: Iterable[str] | None = features
    if isinstance(features, Mapping):
        names = [name for part in features.values() for name in as_names(part)]
    names = list(adata.var_names) if names is None else as_names(names)
    if not 0 < len(names) <= _MOST_FEATURES:
        raise InputError(f"A plot can show 1 to {_MOST_FEATURES} features, not {len(names):,}. Choose some.")
    table = frame(adata, names, layer)
    require_numeric(table)
    return table.astype(float).rename(columns=readable).reset_index(drop=True)


def on_scale(
    values: pd.DataFrame, rows: pd.DataFrame, scale: str | None, **chosen: Any
) -> tuple[pd.DataFrame, str, dict[str, Any]]:
    """The values on a common scale, a title for it, and its `cmap`, `vmin` and `vmax` unless `chosen`."""
    require_among("standard_scale", scale, ("z", "var", None))
    title, colours = "Value", dict[str, Any](cmap=SEQUENTIAL)
    if scale == "z":
        values = (values - rows.mean()) / rows.std().replace(0, 1)
        reach = min(np.abs(values.fillna(0).to_numpy()).max(), _MOST_SDS) or 1
        title, colours = "SDs from the overall mean", {"cmap": DIVERGING, "vmin": -reach, "vmax": reach}
    elif scale == "var":
        values = (values - values.min()) / (values.max() - values.min()).replace(0, 1)
        title = "From lowest to highest"
    return values, title, colours | {name: each for name, each in chosen.items() if each is not None}


def ordered_groups(adata: AnnData, groupby: str, by_tree: bool = False) -> pd.Categorical:
    """Each row's group, with the groups in the order of their dendrogram if asked."""
    groups = row_groups(adata, groupby)
    if not by_tree:
        return groups
    return groups.reorder_categories(list(group_tree(adata, groupby)["categories_ordered"]))


def group_tree(adata: AnnData, groupby: str, key: str | None = None) -> dict[str, Any]:
    """The stored dendrogram if it is of these groups, and otherwise a new one, which is not stored."""
    from analytics.tl.clusters import dendrogram

    tree = adata.uns.get(key or f"dendrogram_{groupby}")
    if tree is None or set(tree["categories_ordered"]) != set(row_groups(adata, groupby).categories):
        tree = dendrogram(adata, groupby, inplace=False)
    assert tree is not None
    return tree


def feature_axes(
    features: Sequence[str] | pd.Index,
    width: float,
    ax: Axes | None,
    groups: Iterable[object] = (),
    inches_per_row: float = 0.24,
) -> Axes:
    """Axes with a labelled row for each feature, `width` inches for the values, and room for `groups`."""
    height = max(rows_height(len(features), inches_per_row), 2.6) + slant_height(groups)
    axes = new_axes(ax, width + names_width(features) + 1.5, height)
    label_rows(axes, features, grid=False)
    axes.spines[:].set_visible(False)
    return axes
