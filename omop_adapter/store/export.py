"""Writes a store to a file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.scratch import whole_file
from omop_adapter.store.matrix import StoredMatrix, read_store

if TYPE_CHECKING:
    from anndata import AnnData

FORMATS = (".h5ad", ".zarr", ".parquet")
# Parquet describes every column of every row group, so small groups would bloat a wide file.
_LEAST_ROW_GROUP = 2_048


def export_store(
    db: Database, path: str | Path, run_id: int | None = None, *, per: str | None = None, **selection: Any
) -> Path:
    """Write a store in the format that the path's suffix names. `selection` is as in `read_store`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{path}: the name must end in one of {', '.join(FORMATS)}.")
    if path.is_dir() and not (
        suffix == ".zarr" and any((path / name).exists() for name in (".zgroup", "zarr.json"))
    ):
        raise InputError(
            f"{path} is a folder that holds no zarr store, so it was left alone. Give another name."
        )
    with whole_file(path) as draft:
        if suffix == ".parquet":
            _write_parquet(StoredMatrix.open(db, run_id, per), draft, **selection)
        elif suffix == ".h5ad":
            store = read_store(db, run_id, per=per, **selection)
            store.write_h5ad(draft, compression="gzip", compression_opts=1)
        else:
            _write_zarr(read_store(db, run_id, per=per, **selection), draft)
    return path


def _write_zarr(adata: AnnData, path: Path) -> None:
    import zarr
    from anndata.io import write_elem

    # Version 2 is the one that every reader of AnnData opens.
    write_elem(zarr.open_group(path, mode="w", zarr_format=2), "/", adata)


def _write_parquet(matrix: StoredMatrix, path: Path, **selection: Any) -> None:
    """One column for each feature, null where unmeasured. Only a block of rows is ever in memory."""
    import pyarrow.parquet as pq

    rows, features = matrix.rows(), matrix.features(**selection)
    described = ("feature_id", "domain", "concept_id", "statistic", "unit", "absent_means")
    fields = [
        pa.field(each["name"], pa.float64(), metadata={key: str(each[key]) for key in described if each[key]})
        for each in features
    ]
    schema, top = pa.schema([*rows.schema, *fields]), 0
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for block in matrix.blocks(features, least_rows=_LEAST_ROW_GROUP):
            values = [pa.array(column, from_pandas=True) for column in block.T]
            writer.write_table(pa.table([*rows.slice(top, len(block)).columns, *values], schema=schema))
            top += len(block)
