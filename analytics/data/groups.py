"""Rows divided into groups by the values of a column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from analytics.data.checks import unknown_name
from analytics.data.columns import column
from analytics.data.results import named_column
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_GROUPS = 1_000


def row_groups(adata: AnnData, groupby: str, least: int = 1, layer: str | None = None) -> pd.Categorical:
    """Each row's group, with text for names and no empty group. A row without a value is in none."""
    groups = pd.Categorical(named_column(adata, groupby, layer)).remove_unused_categories()
    if not least <= len(groups.categories) <= _MOST_GROUPS:
        raise InputError(
            f"{groupby!r} has {len(groups.categories):,} different values, and {least} to {_MOST_GROUPS:,} "
            "groups are needed. Choose another column, or divide a numeric one with pandas.qcut."
        )
    return groups.rename_categories([group_name(each) for each in groups.categories])


def group_name(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float | np.floating) else str(value)


def group_codes(groups: pd.Categorical, names: Any) -> list[int]:
    """The codes of one group or several."""
    wanted = [group_name(name) for name in ([names] if np.isscalar(names) else names)]
    for name in wanted:
        if name not in groups.categories:
            raise unknown_name("group", name, groups.categories)
    return groups.categories.get_indexer(list(dict.fromkeys(wanted))).tolist()


def indicator(codes: np.ndarray, count: int) -> csr_matrix:
    """The matrix that adds up rows by their code. A negative code is left out."""
    rows = np.flatnonzero(codes >= 0)
    return csr_matrix((np.ones(len(rows)), (codes[rows], rows)), (count, len(codes)))


def levels_of(cells: pd.Series) -> pd.Index:
    """The different values of a column, sorted."""
    return pd.Index(pd.factorize(np.asarray(cells.dropna().unique()), sort=True)[1])


def fitted_codes(adata: AnnData, name: str, levels: pd.Index, layer: str | None) -> np.ndarray:
    """Each row's place among the levels that a step was fitted on."""
    codes = levels.get_indexer(column(adata, name, layer))
    if (codes < 0).any():
        raise InputError(
            f"{(codes < 0).sum():,} rows have no {name!r}, or one that was not there when fitting. "
            "Give them a known group, or drop them."
        )
    return codes
