"""Opens h5ad and zarr files, in memory or with X left on disk."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import anndata
from anndata import AnnData

from analytics.data import require_among
from omop_adapter.errors import InputError

_ANNOTATIONS = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")


def open_container(path: Path, mode: Any) -> AnnData:
    require_among("backed", mode, (None, "r", "r+"))
    if mode is None:
        from omop_adapter.store import read_anndata

        return read_anndata(path)
    try:
        return _backed_zarr(path, mode) if path.is_dir() else anndata.read_h5ad(path, backed=mode)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: cannot be opened as AnnData ({error})") from None


def _backed_zarr(path: Path, mode: Any) -> AnnData:
    import zarr

    def on_disk(element: Any) -> Any:
        return element if isinstance(element, zarr.Array) else anndata.io.sparse_dataset(element)

    # Each of zarr's threads keeps the memory of the chunks that it has unpacked.
    zarr.config.set({"threading.max_workers": zarr.config.get("threading.max_workers", None) or 1})
    group: Any = zarr.open_group(path, mode=mode)
    return AnnData(
        on_disk(group["X"]) if "X" in group else None,
        layers={name: on_disk(group["layers"][name]) for name in group.get("layers", ())},
        **{name: anndata.io.read_elem(group[name]) for name in _ANNOTATIONS if name in group},
    )
