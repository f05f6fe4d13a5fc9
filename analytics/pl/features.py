"""Names, colours and standard scales for the features and groups in a plot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from analytics.data import frame, require_among, require_numeric, unknown_name
from analytics.data.columns import Names, as_names
from analytics.data.groups import row_groups
from analytics.pl.canvas import DIVERGING, SEQUENTIAL, palette
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Features = Names | Mapping[str, Names]
_MOST_FEATURES = 200
_MOST_SDS = 2.5
# A colour map with more colours than this is a continuous scale.
_MOST_LISTED = 20


def readable(name: object) -> str:
    return str(name).removeprefix("ehrapycat_")


def group_colours(adata: AnnData, groupby: str, groups: pd.Categorical, chosen: Any = None) -> list[Any]:
    """The caller's colours, as a list, dict or map's name, or else those that scanpy stored, or ours."""
    colours: list[Any] = palette(len(groups.categories))
    if isinstance(chosen, Mapping):
        return [chosen.get(name, colour) for name, colour in zip(groups.categories, colours, strict=True)]
    if isinstance(chosen, str):
        if chosen not in colormaps:
            raise unknown_name("colour map", chosen, colormaps)
        shades = colormaps[chosen]
        chosen = shades(
            range(shades.N) if shades.N <= _MOST_LISTED else np.linspace(0, 1, len(colours))
        ).tolist()
    if chosen is not None:
        return [chosen[at % len(chosen)] for at in range(len(colours))]
    stored = list(adata.uns.get(f"{groupby}_colors", ()))
    return stored if len(stored) == len(colours) else colours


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


def standardized(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / table.std().replace(0, 1)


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
    return (
        groups.reorder_categories(list(group_tree(adata, groupby)["categories_ordered"]))
        if by_tree
        else groups
    )


def group_tree(adata: AnnData, groupby: str, key: str | None = None) -> dict[str, Any]:
    """The stored dendrogram if it is of these groups, and otherwise a new one, which is not stored."""
    from analytics.tl.clusters import dendrogram

    tree = adata.uns.get(key or f"dendrogram_{groupby}")
    if tree is None or set(tree["categories_ordered"]) != set(row_groups(adata, groupby).categories):
        tree = dendrogram(adata, groupby, inplace=False)
    assert tree is not None
    return tree
