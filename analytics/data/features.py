"""Feature types, and the labels of text features.

`X` holds only numbers, so that it is compact and can be saved. A text feature is stored as codes 0, 1, ...
with its labels, as a JSON list, in `var["categories"]`. Analyses refuse it until it has been encoded.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from anndata import AnnData

NUMERIC, CATEGORICAL, DATE = "numeric", "categorical", "date"
TYPE_KEY, LABELS_KEY = "feature_type", "categories"


def text_labels(adata: AnnData) -> dict[int, list[str]]:
    """The labels of each text feature, by its position."""
    stored = adata.var.get(LABELS_KEY, ())
    return {at: json.loads(text) for at, text in enumerate(stored) if isinstance(text, str) and text}


def feature_types(adata: AnnData, layer: str | None = None) -> pd.Series:
    """Each feature's type: that in `var["feature_type"]`, or else the one its values suggest."""
    from analytics.data.columns import feature_columns

    types = np.array(adata.var.get(TYPE_KEY, [None] * adata.n_vars), object)
    unknown = np.flatnonzero(pd.isna(types))
    types[unknown] = [inferred_type(values) for values in feature_columns(adata, unknown, layer)]
    return pd.Series(types, adata.var_names, name=TYPE_KEY)


def inferred_type(values: pd.Series) -> str:
    """Text and flags are categorical. Other numbers are numeric: a small count is not a category."""
    if pd.api.types.is_datetime64_any_dtype(values):
        return DATE
    if not pd.api.types.is_numeric_dtype(values):
        return CATEGORICAL
    numbers = values.to_numpy(float, na_value=np.nan)
    is_missing = np.isnan(numbers)
    is_flag = ((numbers == 0) | (numbers == 1) | is_missing).all() and not is_missing.all()
    return CATEGORICAL if is_flag else NUMERIC
