"""Turns whatever a step gave into named tables, and tables into cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics import tl
from analytics.data.slots import group_name

if TYPE_CHECKING:
    from anndata import AnnData

Tables = Iterator[tuple[str, pd.DataFrame]]

IDENTIFIERS = ("person_id", "visit_occurrence_id", "index_date")
_RESULT = "result"
_SETTINGS = ("sequela", "params", "normalization")


class Snapshot:
    """What the data held before a step, to tell what the step added."""

    def __init__(self, adata: AnnData) -> None:
        self._uns, self._var, self._obs = dict(adata.uns), set(adata.var), set(adata.obs)

    def additions(self, adata: AnnData) -> Tables:
        for key, value in adata.uns.items():
            if key in _SETTINGS or key.endswith("_params") or value is self._uns.get(key):
                continue
            if isinstance(value, Mapping) and {"names", "pvals_adj"} <= value.keys():
                ranking = tl.rank_features_groups_df(adata, key=key)
                # Each group's best come first, so that the head of the table speaks of them all.
                places = ranking.groupby("group", sort=False).cumcount().sort_values(kind="stable")
                yield (
                    key,
                    ranking.loc[places.index].set_index(["group", "names"]).rename_axis(["group", "feature"]),
                )
            elif isinstance(value, Mapping):
                # Loose texts there are settings, such as the name of a column.
                yield from tables_in(
                    {name: each for name, each in value.items() if not isinstance(each, str)}, key
                )
            elif isinstance(value, pd.DataFrame):
                yield key, value
        if columns := [name for name in adata.var if name not in self._var]:
            yield "features", adata.var[columns]
        for name in adata.obs:
            if name not in self._obs and adata.obs[name].dtype == "category":
                yield f"rows by {name}", adata.obs[name].value_counts(sort=False).to_frame("rows")


def tables_in(value: Any, name: str = _RESULT) -> Tables:
    """The tables in a frame, a number, a fitted model, or a collection of such. Arrays are passed over."""
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif _is_single(value):
        yield name, pd.DataFrame({name: [value]})
    elif hasattr(value, "to_frame"):
        yield name, value.to_frame()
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
    return isinstance(value, str | int | float | np.number | np.bool_)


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
    names = {*table.columns, *table.index.names}
    return not names.isdisjoint(IDENTIFIERS) or any(axis.equals(adata.obs_names) for axis in table.axes)


def cells(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell that holds something, with the columns of `study_value`."""
    is_numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    row_names = None if is_numbered else [_worded(each) for each in table.index]
    columns = []
    for number, (name, values) in enumerate(table.reset_index(drop=True).items(), 1):
        values = values.astype(object)
        is_number = values.map(lambda each: _is_single(each) and not isinstance(each, str)).astype(bool)
        column = {
            "row_number": values.index + 1,
            "row_kind": _worded(tuple(filter(None, table.index.names))) or None,
            "row_name": row_names,
            "column_number": number,
            "column_name": _worded(name),
            "value_as_number": values.where(is_number & values.notna(), np.nan).astype(float),
            "value_as_string": values.map(str).where(~is_number, None),
        }
        columns.append(pd.DataFrame(column)[values.notna()])
    return pd.concat(columns, ignore_index=True)


def _worded(key: Any) -> str:
    return ", ".join(filter(None, map(group_name, key))) if isinstance(key, tuple) else group_name(key)
