"""Finds sensitive variables, be they features, encoded features or columns of `obs`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.data import CATEGORICAL, column, feature_types, require_varying
from analytics.data.columns import Names, as_names, feature_columns
from analytics.data.features import origins
from omop_adapter.errors import InputError

MOST_GROUPS = 200


@dataclass(frozen=True)
class Sensitive:
    name: str
    values: pd.Series
    """A categorical if it forms groups, and otherwise numbers."""
    positions: np.ndarray
    """The features that stand for it; none if it is only in `obs`."""

    @property
    def has_groups(self) -> bool:
        return self.values.dtype == "category"

    def as_columns(self) -> pd.DataFrame:
        """Its numbers, or an indicator for each group: one alone if there are two."""
        if not self.has_groups:
            return self.values.astype(float).to_frame(self.name)
        indicators = pd.get_dummies(self.values, prefix=self.name, dtype=float)
        indicators.loc[self.values.isna().to_numpy()] = np.nan
        return indicators.iloc[:, 1:] if indicators.shape[1] == 2 else indicators


def find_sensitive(adata: AnnData, names: Names, layer: str | None) -> list[Sensitive]:
    """The named variables; for "all", every one among the features that varies and has few enough groups."""
    origin, types = origins(adata), feature_types(adata, layer).to_numpy()
    is_all = isinstance(names, str) and names == "all"
    found = []
    for name in pd.unique(origin) if is_all else as_names(names):
        positions = np.flatnonzero((origin == name) | (adata.var_names == name))
        if len(positions) == 1 and name not in adata.obs:
            (values,) = feature_columns(adata, positions, layer)
        else:
            values = column(adata, name, layer)
        is_number, distinct = pd.api.types.is_numeric_dtype(values), values.nunique()
        if not is_number or distinct == 2 or (types[positions] == CATEGORICAL).any():
            values = values.astype("category").cat.remove_unused_categories()
        variable = Sensitive(name, values, positions)
        is_crowded = variable.has_groups and distinct > MOST_GROUPS
        if is_all and (is_crowded or distinct < 2):
            continue
        if distinct < 2:
            require_varying(values.to_frame(name))
        if is_crowded:
            raise InputError(f"{name!r} has over {MOST_GROUPS} groups. Merge the small ones first.")
        found.append(variable)
    if not found:
        raise InputError("Name at least one sensitive feature that varies.")
    return found
