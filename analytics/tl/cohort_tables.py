"""Table one for a cohort in memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.comparison.contrasts import Design, contrast, level_contrast, ranked
from analytics.comparison.significance import kruskal_wallis
from analytics.comparison.table_one import Moments, finish_table_one, format_table_one, set_test
from analytics.data import (
    CATEGORICAL,
    column,
    frame,
    patient_groups,
    record_step,
    require_among,
    unknown_name,
    working_copy,
)
from analytics.data.columns import PATIENT_KEY, Names, as_floats, as_names
from analytics.data.features import TYPE_KEY, inferred_type
from analytics.data.groups import group_name
from analytics.data.patients import PatientKey
from analytics.data.steps import storable_key
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

OVERALL = "Overall"
_MOST_LEVELS = 50
_ROW_KEYS = (PATIENT_KEY, "visit_occurrence_id", "row_id", "index_date", "patient_nbr")


def table_one(
    adata: AnnData,
    columns: Names = None,
    *,
    groupby: str | None = None,
    categorical: Names = None,
    nonnormal: Names = None,
    pval_adjust: str | None = None,
    htest: Mapping[str, Callable[..., float]] | None = None,
    layer: str | None = None,
    patient_key: PatientKey = None,
) -> pd.DataFrame:
    """Describe features or `obs` columns, with one row for each variable, level and group.

    `columns` defaults to `obs` without ids, or if that leaves nothing to the features. Groups are compared by
    Welch's test, by Kruskal-Wallis for `nonnormal` columns, and by chi-squared or Fisher's test. Repeated
    visits of a patient count for less in these. Rows with no group are left out, and nothing is written.

    `htest` gives a column a test of your own, which takes each group's values and returns p. `pval_adjust`
    corrects for the number of columns tested, by a method of statsmodels such as "holm" or "fdr_bh".
    """
    values = frame(adata, described_columns(adata, columns, groupby), layer)
    categories = categorical_columns(adata, values, categorical)
    skewed = [name for name in frame(adata, as_names(nonnormal), layer) if name not in categories]
    codes, groups, patients = np.zeros(adata.n_obs, int), [OVERALL], None
    if groupby is not None:
        codes, levels = pd.factorize(column(adata, groupby, layer), sort=True)
        groups, patients, is_grouped = (
            list(map(group_name, levels)),
            patient_groups(adata, patient_key),
            codes >= 0,
        )
        values, codes = values[is_grouped], codes[is_grouped]
        patients = None if patients is None else patients[is_grouped]
    members = {group: np.flatnonzero(codes == at) for at, group in enumerate(groups)}
    summaries = {name: _summaries(values[name], name in categories, members) for name in values}
    sizes = {group: len(rows) for group, rows in members.items()}
    if len(groups) < 2:
        return finish_table_one(sizes, summaries)
    design = Design(codes, len(groups), patients)
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = {name: _design_effect(values[name], name in categories, design) for name in values}
        table = finish_table_one(sizes, summaries, effects)
        for name in values.columns.intersection(skewed):
            ranks = contrast(ranked(_finite_column(values[name])), design)
            set_test(table, name, "Kruskal-Wallis", kruskal_wallis(ranks)[0])
    for name, test in (htest or {}).items():
        if name not in values:
            raise unknown_name("column of the table", name, values)
        samples = [each for rows in members.values() if len(each := values[name].iloc[rows].dropna())]
        if len(samples) > 1 and pd.concat(samples).nunique() > 1:
            set_test(table, name, test.__name__, test(*samples))
    if pval_adjust:
        table["p_value"] = table["variable"].map(
            _adjusted(table.groupby("variable")["p_value"].first(), pval_adjust)
        )
    return table


def _finite_column(cells: pd.Series) -> np.ndarray:
    numbers = as_floats(cells)[:, None]
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _design_effect(cells: pd.Series, is_category: bool, design: Design) -> float:
    if not design.is_clustered:
        return 1.0
    if not is_category:
        return contrast(_finite_column(cells), design).overall_design_effect[0]
    codes, levels = pd.factorize(cells)
    return level_contrast(codes, len(levels), design).overall_design_effect.mean() if len(levels) else 1.0


def _adjusted(p_values: pd.Series, method: str) -> pd.Series:
    from statsmodels.stats.multitest import multipletests, multitest_alias

    require_among("pval_adjust", method, multitest_alias)
    tested = p_values.dropna()
    return pd.Series(multipletests(tested, method=method)[1], tested.index) if len(tested) else p_values


def stratified_table_one(
    adata: AnnData,
    *,
    groupby: str,
    columns: Names = None,
    categorical: Names = None,
    nonnormal: Names = None,
    pval_adjust: str | None = None,
    htest: Mapping[str, Callable[..., float]] | None = None,
    missing: bool = True,
    key_added: str = "stratified_table_one",
    patient_key: PatientKey = None,
    copy: bool = False,
) -> AnnData | None:
    """Write `uns[key_added]`: the printed `table`, and the `statistics` of `table_one` behind it."""
    adata = working_copy(adata, copy)
    settings: dict[str, Any] = {"groupby": groupby, "categorical": categorical, "nonnormal": nonnormal}
    settings |= {"pval_adjust": pval_adjust, "patient_key": patient_key}
    statistics = table_one(adata, columns, htest=htest, **settings)
    if statistics["group"].nunique() < 2:
        raise InputError(f"{groupby!r} is constant, so there is nothing to compare. Use sq.tl.table_one.")
    table = format_table_one(statistics, as_names(nonnormal)).reset_index().rename(columns=storable_key)
    table = table.drop(columns=[] if missing else "Missing")
    table = table.rename(columns={"P-Value": "P-Value (adjusted)"} if pval_adjust else {})
    adata.uns[key_added] = {"table": table, "statistics": statistics, "groupby": groupby}
    record_step(adata, "stratified_table_one", columns=columns, **settings)
    return adata if copy else None


def described_columns(adata: AnnData, columns: Names, groupby: str | None = None) -> list[str]:
    if columns is None:
        columns = [
            name
            for name, cells in adata.obs.items()
            if name not in (*_ROW_KEYS, groupby)
            and (cells.dtype.kind in "iuf" or cells.nunique() <= _MOST_LEVELS)
        ] or list(adata.var_names)
    return [name for name in as_names(columns) if name != groupby]


def categorical_columns(adata: AnnData, values: pd.DataFrame, categorical: Names) -> list[str]:
    """Text, features of that type, and the columns that are named or, if none is, any other flags."""
    named = list(frame(adata, as_names(categorical)))
    types = dict(adata.var.get(TYPE_KEY, {}).items())

    def is_category(name: str) -> bool:
        if name in named or not pd.api.types.is_numeric_dtype(values[name]):
            return True
        declared = None if name in adata.obs else types.get(name)
        return (declared or (categorical is None and inferred_type(values[name]))) == CATEGORICAL

    return list(filter(is_category, values))


def _summaries(cells: pd.Series, is_category: bool, members: dict[str, np.ndarray]) -> dict[str, Any]:
    if not is_category:
        numbers = as_floats(cells)
        return {group: Moments.of(numbers[rows]) for group, rows in members.items()}
    codes, levels = pd.factorize(cells, sort=True)
    return {
        group: dict(
            zip(
                map(group_name, levels),
                np.bincount(codes[rows] + 1, minlength=len(levels) + 1)[1:],
                strict=True,
            )
        )
        for group, rows in members.items()
    }
