"""Reads and filters a stored ranking."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import record_step, require_result, working_copy
from analytics.data.groups import group_codes
from analytics.tl.ranking import RANKING_COLUMNS, RANKING_KEY
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def filter_rank_features_groups(
    adata: AnnData,
    *,
    key: str = RANKING_KEY,
    groupby: str | None = None,
    key_added: str = f"{RANKING_KEY}_filtered",
    min_in_group_fraction: float = 0.25,
    min_fold_change: float = 1,
    max_out_group_fraction: float = 0.5,
    min_effect_size: float = 0.2,
    max_pval_adj: float = 0.05,
) -> None:
    """Keep the ranked features that mark their group.

    Each needs a corrected p up to `max_pval_adj`, and an effect of `min_effect_size` either way. A feature
    that is zero in some rows and never negative, as flags and counts are, must also be present in
    `min_in_group_fraction` of the group and at most `max_out_group_fraction` of the others, with a log2 ratio
    of means of `min_fold_change`. Those rules would drop every lab value, so measurements are spared them.

    Writes a copy of the ranking to `uns[key_added]`, with "" for the names of the others.
    """
    ranking = deepcopy(require_result(adata.uns, key, f"sq.tl.{RANKING_KEY}"))
    if groupby not in (None, ranking["params"]["groupby"]):
        raise InputError(
            f"The ranking is by {ranking['params']['groupby']!r}. Run sq.tl.{RANKING_KEY} by {groupby!r}."
        )
    for group in ranking["names"].dtype.names:
        row = {field: ranking[field][group] for field in RANKING_COLUMNS}
        is_presence = ~np.isnan(row["logfoldchanges"]) & (
            np.minimum(row["shares"], row["shares_reference"]) < 1
        )
        is_marker = (
            (row["shares"] >= min_in_group_fraction)
            & (row["shares_reference"] <= max_out_group_fraction)
            & (row["logfoldchanges"] >= min_fold_change)
        )
        is_clear = (row["pvals_adj"] <= max_pval_adj) & (np.abs(row["effect_sizes"]) >= min_effect_size)
        row["names"][~(is_clear & (is_marker | ~is_presence))] = ""
    working_copy(adata, False).uns[key_added] = ranking
    record_step(
        adata,
        f"filter_{RANKING_KEY}",
        min_in_group_fraction=min_in_group_fraction,
        min_fold_change=min_fold_change,
        max_out_group_fraction=max_out_group_fraction,
        min_effect_size=min_effect_size,
        max_pval_adj=max_pval_adj,
    )


def rank_features_groups_df(
    adata: AnnData,
    group: str | Iterable[str] | None = None,
    *,
    key: str = RANKING_KEY,
    pval_cutoff: float | None = None,
    log2fc_min: float | None = None,
    log2fc_max: float | None = None,
) -> pd.DataFrame:
    """The ranking of one group, several or all, with a row for each group and feature, best first."""
    ranking = require_result(adata.uns, key, f"sq.tl.{RANKING_KEY}")
    table = ranking_table(ranking, group)
    if pval_cutoff is not None:
        table = table[table["pvals_adj"] < pval_cutoff]
    if log2fc_min is not None:
        table = table[table["logfoldchanges"] > log2fc_min]
    if log2fc_max is not None:
        table = table[table["logfoldchanges"] < log2fc_max]
    return table.reset_index(drop=True)


def ranking_table(ranking: Mapping[str, Any], group: str | Iterable[str] | None = None) -> pd.DataFrame:
    """An entry of `uns` as a table, without the features that were filtered out."""
    ranked = pd.Categorical([], ranking["names"].dtype.names)
    titles = ranked.categories if group is None else ranked.categories[group_codes(ranked, group)]
    fields = [field for field in RANKING_COLUMNS if field in ranking]
    columns = {field: np.concatenate([ranking[field][title] for title in titles]) for field in fields}
    table = pd.DataFrame({"group": titles.repeat(len(ranking["names"])), **columns})
    return table[table["names"].fillna("") != ""].reset_index(drop=True)
