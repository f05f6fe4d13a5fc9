"""Which features of each layer no longer hold the values that were measured."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np

from analytics.data.columns import var_positions
from analytics.data.matrices import dense
from analytics.data.steps import remember

if TYPE_CHECKING:
    from anndata import AnnData

Alteration = Literal["rescaled", "clipped"]
ALTERATIONS: tuple[Alteration, ...] = ("rescaled", "clipped")
MASK_KEY = "missing_data_mask"
REMEDY = 'Before that step, keep adata.layers["raw"] = adata.X.copy(), and pass layer="raw" here.'


def note_altered(adata: AnnData, how: Alteration, names: Iterable[str], layer: str | None) -> None:
    record = _record(adata, how)
    record[layer or ""] = sorted({*record.get(layer or "", ()), *names})
    remember(adata, how, json.dumps(record))


def altered_among(adata: AnnData, how: Alteration, names: Iterable[str], layer: str | None) -> list[str]:
    altered = set(_record(adata, how).get(layer or "", ()))
    return [name for name in names if name in altered]


def _record(adata: AnnData, how: Alteration) -> dict[str, list[str]]:
    return json.loads(adata.uns.get("sequela", {}).get(how, "{}"))


def mask_key(layer: str | None) -> str:
    return MASK_KEY if layer is None else f"{layer}_{MASK_KEY}"


def was_missing(adata: AnnData, name: str, layer: str | None) -> np.ndarray:
    """The rows in which this feature had no value before imputing. A column of `obs` is never imputed."""
    mask = adata.layers.get(mask_key(layer))
    if mask is None or mask.ndim != 2 or name in adata.obs or name not in adata.var_names:
        return np.zeros(adata.n_obs, bool)
    return dense(mask[:, var_positions(adata, name)]).ravel().astype(bool)
