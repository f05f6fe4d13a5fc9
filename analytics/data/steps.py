"""The record of what was done to an AnnData, as JSON texts in `uns["sequela"]["steps"]`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from anndata import AnnData


def record_step(adata: AnnData, step: str, /, **settings: Any) -> None:
    """Note a step with its settings, the seed among them."""
    entry = json.dumps({"step": step, "settings": _plain(settings)})
    remember(adata, "steps", [*adata.uns.get("sequela", {}).get("steps", ()), entry])


def recorded_steps(adata: AnnData) -> list[dict[str, Any]]:
    """The steps so far, oldest first, each as `{"step": name, "settings": {...}}`."""
    return [json.loads(entry) for entry in adata.uns.get("sequela", {}).get("steps", ())]


def remember(adata: AnnData, key: str, value: Any) -> None:
    # A slice shares the inner dictionary with its parent, so it is replaced and never changed.
    adata.uns["sequela"] = {**adata.uns.get("sequela", {}), key: value}


def storable_key(name: str) -> str:
    """A name as a key of `uns` or a column of a frame. In an h5ad or zarr file, a slash would divide it."""
    return name.replace("/", "|")


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, Iterable) and not hasattr(value, "fit"):
        return [_plain(each) for each in value]
    return repr(value)
