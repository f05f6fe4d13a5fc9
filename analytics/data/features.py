"""Feature types, and the labels of text features.

`X` holds only numbers, so that it is compact and can be saved. A text feature is stored as codes 0, 1, ...
with its labels, as a JSON list, in `var["categories"]`. Analyses refuse it until it has been encoded.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from anndata import AnnData

NUMERIC, CATEGORICAL, DATE = "numeric", "categorical", "date"
TYPE_KEY, LABELS_KEY = "feature_type", "categories"
MODE_KEY, SOURCE_KEY = "encoding_mode", "unencoded_var_names"


def text_labels(adata: AnnData) -> dict[int, list[str]]:
    """The labels of each text feature, by its position."""
    if LABELS_KEY not in adata.var:
        return {}
    stored = adata.var[LABELS_KEY].tolist()
    return {at: json.loads(text) for at, text in enumerate(stored) if isinstance(text, str) and text}


def store_labels(var: pd.DataFrame, labels: Mapping[int, Sequence[object]]) -> None:
    if labels or LABELS_KEY in var:
        texts = [json.dumps(list(map(str, labels[at]))) if at in labels else "" for at in range(len(var))]
        var[LABELS_KEY] = pd.Series(texts, var.index, object)


def one_hot_groups(adata: AnnData) -> dict[str, np.ndarray]:
    """The positions of the indicators that stand for each encoded feature."""
    if MODE_KEY not in adata.var:
        return {}
    positions = np.flatnonzero(adata.var[MODE_KEY] == "one-hot")
    sources = adata.var[SOURCE_KEY].to_numpy()[positions]
    return {source: positions[sources == source] for source in pd.unique(sources)}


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


def origins(adata: AnnData) -> np.ndarray:
    """The variable behind each feature. The indicators of one encoded variable share it."""
    names = adata.var_names.to_numpy(object)
    if MODE_KEY not in adata.var:
        return names
    return np.where(
        adata.var[MODE_KEY].isin(["one-hot", "label"]), adata.var[SOURCE_KEY].astype(object), names
    )
