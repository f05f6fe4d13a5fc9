"""Opens h5ad files and zarr folders, in memory or with X left on disk.

Neither can run code. HDF5 holds only plain arrays, and numcodecs refuses to decode a zarr array that names
its pickle codec.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata
import h5py
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset

from analytics.data import require_among
from omop_adapter.errors import InputError

_ANNOTATIONS = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")


def read_anndata(path: str | Path, backed: Any = None) -> AnnData:
    """A file of Sequela, scanpy or ehrapy. `backed` is "r" or "r+" to leave X and the layers on disk."""
    require_among("backed", backed, (None, "r", "r+"))
    try:
        if Path(path).is_dir():
            return _from_zarr(path, backed)
        if backed:
            return anndata.read_h5ad(path, backed=backed)
        with h5py.File(path, "r") as file:
            return _from_group(file, read_elem)
    # anndata does not export the class of its error for an element it cannot read.
    except Exception as error:
        raise InputError(f"{path} could not be read as AnnData: {error}") from None


def _from_zarr(path: str | Path, backed: Any) -> AnnData:
    import zarr

    def left_on_disk(element: Any) -> Any:
        return element if isinstance(element, zarr.Array) else sparse_dataset(element)

    if backed:
        # Each of zarr's threads keeps the memory of the chunks that it has unpacked.
        zarr.config.set({"threading.max_workers": zarr.config.get("threading.max_workers", None) or 1})
    return _from_group(zarr.open_group(path, mode=backed or "r"), left_on_disk if backed else read_elem)


def _from_group(root: Any, read_matrix: Callable[[Any], Any]) -> AnnData:
    # anndata's own readers refuse what ehrapy adds: a table of time steps, and in zarr one more level.
    group = root.get("anndata", root)
    if "obs" not in group:
        raise ValueError("it has no obs")
    slots = (*_ANNOTATIONS, "raw") if read_matrix is read_elem else _ANNOTATIONS
    adata = AnnData(
        read_matrix(group["X"]) if "X" in group else None,
        layers={name: read_matrix(group["layers"][name]) for name in group.get("layers", ())},
        **{slot: read_elem(group[slot]) for slot in slots if slot in group},
    )
    if "tem" in root:
        adata.uns["tem"] = read_elem(root["tem"])
    return adata
