"""The rows that a model is fitted on, checked before it is."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import (
    frame,
    patient_groups,
    require_among,
    require_complete,
)
from analytics.data.alterations import REMEDY, altered_among, was_missing
from analytics.data.checks import listed
from analytics.data.columns import in_row_order
from analytics.data.groups import group_name
from analytics.data.patients import PatientKey
from analytics.data.row_order import RowOrder, canonical_order
from analytics.modelling.thin_evidence import ENOUGH
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


class ModelWarning(UserWarning):
    """A result was computed, and there is a stated reason to doubt it."""


def warn(message: str) -> None:
    warnings.warn(message, ModelWarning, stacklevel=4)


@dataclass(frozen=True)
class Rows:
    """Floats and categoricals with nothing missing. `patients` is codes from 0; None if none repeats.

    `is_kept` is for the rows of the AnnData, and `order` is that in which the kept ones are here.
    """

    table: pd.DataFrame
    patients: np.ndarray | None
    is_kept: np.ndarray
    order: RowOrder

    @property
    def names(self) -> pd.Index:
        """In the order of the AnnData."""
        return self.order.restored(self.table.index)

    def in_canonical_order(self, adata: AnnData) -> Rows:
        """The rows as `model_rows` gave them, arranged for a model that draws random numbers."""
        order = canonical_order(adata).among(self.is_kept)
        patients = None if self.patients is None else order.arranged(self.patients)
        return Rows(order.arranged(self.table), patients, self.is_kept, order)

    @property
    def dropped(self) -> int:
        return int((~self.is_kept).sum())

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One value for each of these rows as a column of `obs`, with NaN for the rows dropped."""
        column = np.full(len(self.is_kept), np.nan)
        column[self.is_kept] = self.order.restored(values)
        return column


def model_rows(
    adata: AnnData,
    names: Iterable[str | None],
    *,
    layer: str | None,
    missing: str,
    patient_key: PatientKey,
    arrays: Mapping[str, Any] | None = None,
    outcomes: Iterable[str | None] = (),
) -> Rows:
    """A copy of these columns and of `arrays`. A missing value is refused, unless `missing` is "drop".

    `outcomes` are the columns that the result is about: it warns if they are no longer as measured.
    """
    arrays = arrays or {}
    require_among("missing", missing, ("raise", "none", "drop"))
    table = frame(adata, [name for name in names if name is not None and name not in arrays], layer)
    for name, values in arrays.items():
        if np.shape(values) != (adata.n_obs,):
            raise InputError(
                f"{name} must name a column or have one value for each of the {adata.n_obs:,} rows."
            )
        table[name] = np.asarray(in_row_order(adata, values))
    columns = {name: _for_model(values) for name, values in table.items()}
    is_kept = ~np.logical_or.reduce([pd.isna(values) for values in columns.values()])
    if not is_kept.any():
        raise InputError(f"No row has a value for all of {listed(columns)}.")
    table = pd.DataFrame(columns, table.index, copy=False)
    if not is_kept.all():
        if missing != "drop":
            raise InputError(
                f"{(~is_kept).sum():,} rows have no value for {listed(table.columns[table.isna().any()])}. "
                'Impute first, as with sq.pp.knn_impute, or leave those rows out with missing="drop".'
            )
        table = pd.DataFrame(
            {name: _for_model(values) for name, values in table[is_kept].items()}, table.index[is_kept]
        )
    features = [name for name in outcomes if name and name not in arrays and name not in adata.obs]
    _warn_if_altered(adata, features, layer, is_kept)
    codes = patient_groups(adata, patient_key)
    patients = None if codes is None else _repeats(codes[is_kept])
    return Rows(table, patients, is_kept, RowOrder.as_stored(len(table)))


def _warn_if_altered(adata: AnnData, features: list[str], layer: str | None, is_kept: np.ndarray) -> None:
    if rescaled := altered_among(adata, "rescaled", features, layer):
        warn(f"{listed(rescaled)} has been rescaled, so the result is not in the measured units. {REMEDY}")
    if clipped := altered_among(adata, "clipped", features, layer):
        warn(f"{listed(clipped)} has had its extremes clipped, which changes the result. {REMEDY}")
    for name in features:
        if count := was_missing(adata, name, layer)[is_kept].sum():
            warn(
                f"{count:,} values of {name!r} were imputed, and count here as if observed. "
                'Use the table from before imputing, with missing="drop".'
            )


def _for_model(values: pd.Series) -> Any:
    if pd.api.types.is_numeric_dtype(values):
        floats = values.to_numpy(float, na_value=np.nan) if values.dtype != float else values.to_numpy()
        if np.isinf(floats).any():
            require_complete(floats[:, None], [str(values.name)])
        return floats
    if values.dtype.kind in "mM":
        raise InputError(f"{values.name!r} holds dates or time spans. Turn it into a number of days.")
    return pd.Categorical(values).remove_unused_categories()


def _repeats(codes: np.ndarray) -> np.ndarray | None:
    codes, patients = pd.factorize(codes, sort=True)
    if len(patients) == len(codes):
        return None
    if len(patients) == 1:
        raise InputError("All rows are of one patient. To take them as independent, pass patient_key=False.")
    if len(patients) < ENOUGH:
        warn(f"The rows come from only {len(patients)} patients, so intervals are rough.")
    return codes


def numbers(values: pd.Series, role: str) -> np.ndarray:
    if values.dtype == "category":
        raise InputError(f"The {role} {values.name!r} holds text, and must be numbers.")
    return values.to_numpy(float)


def flags(values: pd.Series, role: str) -> np.ndarray:
    if values.dtype == "category" or not np.array_equal(values.to_numpy(), values.to_numpy(bool)):
        raise InputError(f"The {role} {values.name!r} must hold only 0 and 1, or False and True. Recode it.")
    return values.to_numpy(bool)


def group_labels(values: pd.Series, most: int) -> tuple[np.ndarray, list[str]]:
    """The group of each row, and the names of the groups in order."""
    codes, labels = pd.factorize(values, sort=True)
    if len(labels) > most:
        raise InputError(f"{values.name!r} has over {most} values. Bin it into groups, as with pandas.qcut.")
    return codes, list(map(group_name, labels))
