"""Which features of each layer no longer hold the values that were measured."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from analytics.data.steps import remember

if TYPE_CHECKING:
    from anndata import AnnData

Alteration = Literal["rescaled", "clipped"]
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
