"""Turns whatever a step gave into named tables, and tables into cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data.groups import group_name
from analytics.tl.ranking_tables import ranking_table

if TYPE_CHECKING:
    from anndata import AnnData

Tables = Iterator[tuple[str, pd.DataFrame]]

IDENTIFIERS = ("person_id", "visit_occurrence_id", "index_date")
_RESULT = "result"
_NUMBER = int | float | np.number | np.bool_
# The names of the tables that come back as a tuple.
_PARTS = {
    "pp.qc_metrics": ("rows", "features"),
    "pp.variable_correlations": ("correlation", "p", "significant"),
}
_MOST_GROUPS_LIKE_ROWS = 200
_SETTINGS = ("sequela", "params", "normalization")


class Snapshot:
    """What the data held before a step, to tell what the step added or changed."""

    def __init__(self, adata: AnnData) -> None:
        self._uns = dict(adata.uns)
        self._var, self._obs = adata.var.copy(), adata.obs.copy()

    def changes(self, adata: AnnData) -> Tables:
        # A step replaces an entry of `uns`, and never changes one in place.
        replaced = [key for key, value in adata.uns.items() if value is not self._uns.get(key)]
        before = dict(_unstructured(self._uns, replaced))
        for name, table in _unstructured(adata.uns, replaced):
            if not table.equals(before.get(name)):
                yield name, table
        if columns := _changed_columns(self._var, adata.var):
            yield "features", adata.var[columns]
        for name in _changed_columns(self._obs, adata.obs):
            if adata.obs[name].dtype == "category":
                yield f"rows by {name}", adata.obs[name].value_counts(sort=False).to_frame("rows")


def _changed_columns(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """Dropping rows changes no column."""
    has_same_rows = before.index.equals(after.index)
    return [
        name
        for name in after
        if name not in before or (has_same_rows and not after[name].equals(before[name]))
    ]


def _unstructured(uns: Mapping[str, Any], keys: list[str]) -> Tables:
    for key in keys:
        value = uns.get(key)
        if key in _SETTINGS or key.endswith("_params"):
            continue
        if isinstance(value, Mapping) and {"names", "pvals_adj"} <= value.keys():
            ranking = ranking_table(value).rename(columns={"names": "feature"})
            # Each group's best come first, so that the head of the table speaks of them all.
            places = ranking.groupby("group", sort=False).cumcount().sort_values(kind="stable")
            yield key, ranking.loc[places.index].set_index(["group", "feature"])
        elif isinstance(value, Mapping):
            # Loose texts there are settings, such as the name of a column.
            yield from tables_in(
                {name: each for name, each in value.items() if not isinstance(each, str)}, key
            )
        elif isinstance(value, pd.DataFrame):
            yield key, value


def returned_tables(function: str, result: Any) -> Tables:
    return tables_in(dict(zip(_PARTS[function], result, strict=True)) if function in _PARTS else result)


def tables_in(value: Any, name: str = _RESULT) -> Tables:
    """The tables in a frame, a number, a fitted model, or a collection of such. Arrays are passed over."""
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif _is_single(value):
        yield name, pd.DataFrame({name: [value]})
    elif hasattr(value, "to_frame"):
        yield name, value.to_frame()
        yield from (
            (key, each) for key, each in (_parts(value) or {}).items() if isinstance(each, pd.DataFrame)
        )
    elif hasattr(value, "conf_int"):
        yield name, _coefficients(value)
    elif own := [
        each for key in ("table", "summary") if isinstance(each := getattr(value, key, None), pd.DataFrame)
    ]:
        yield name, own[0]
    elif (parts := _parts(value)) is not None:
        if singles := {key: each for key, each in parts.items() if _is_single(each)}:
            yield name, pd.DataFrame([singles])
        for key, each in parts.items():
            if key not in singles and key not in _SETTINGS:
                yield from tables_in(each, key if name == _RESULT else f"{name}: {key}")


def _is_single(value: Any) -> bool:
    return isinstance(value, str | _NUMBER)


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        return {group_name(key): each for key, each in value.items()}
    if hasattr(value, "_asdict"):
        return value._asdict()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, tuple):
        return {f"part {number}": each for number, each in enumerate(value, 1)}
    return None


def _coefficients(fit: Any) -> pd.DataFrame:
    lower, upper = np.asarray(fit.conf_int()).T
    return pd.DataFrame(
        {"coef": fit.params, "se": fit.bse, "ci_lower": lower, "ci_upper": upper, "p": fit.pvalues}
    )


def is_about_patients(table: pd.DataFrame, adata: AnnData) -> bool:
    """Whether its rows are the data's own, or it names persons, visits or dates of care."""
    # Clusters, like the rows of a plain table, are named 0, 1, ...
    few = min(_MOST_GROUPS_LIKE_ROWS, adata.n_obs // 2)
    names = {*table.columns, *table.index.names}
    return not names.isdisjoint(IDENTIFIERS) or any(
        len(axis) > few and axis.to_flat_index().isin(adata.obs_names).all() for axis in table.axes
    )


def cells(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell that holds something, with the columns of `study_value`."""
    is_numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    row_names = np.array([None if is_numbered else _worded(each) for each in table.index], object)
    column_names = np.array([_worded(each) for each in table.columns], object)
    columns, rows = np.nonzero(table.notna().to_numpy().T)
    values = table.astype(object).to_numpy()[rows, columns]
    is_number = np.array([isinstance(each, _NUMBER) for each in values], bool)
    return pd.DataFrame(
        {
            "row_number": rows + 1,
            "row_kind": _worded(tuple(filter(None, table.index.names))) or None,
            "row_name": row_names[rows],
            "column_number": columns + 1,
            "column_name": column_names[columns],
            "value_as_number": np.where(is_number, values, np.nan).astype(float),
            "value_as_string": np.array(
                [None if isinstance(each, _NUMBER) else str(each) for each in values], object
            ),
        }
    )


def _worded(key: Any) -> str:
    return ", ".join(filter(None, map(group_name, key))) if isinstance(key, tuple) else group_name(key)
