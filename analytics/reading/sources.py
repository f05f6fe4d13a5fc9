"""The columns of a file, a query or a frame, before their types are settled."""

from __future__ import annotations

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from analytics.data.checks import listed
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.files import tabular
from omop_adapter.files.layout import Layout
from omop_adapter.files.parquet import parquet_table
from omop_adapter.files.sources import Source
from omop_adapter.files.tabular import TableFile, one_source

_SQLITE_SIGNATURE = b"SQLite format 3"
_LINE_COLUMN = "\0line"


@dataclass(frozen=True)
class RawTable:
    """Columns by name: a series where the source knows the type, and Arrow strings where it holds text."""

    name: str
    columns: dict[str, pd.Series | pa.Array]
    row_count: int
    index: pd.Index | None = None
    lines: np.ndarray | None = None
    points_may_group: bool = False

    def place(self, row: int) -> str:
        return f"{self.name}, {self.position(row)}"

    def position(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def from_file(path: Path, sheet: str | int | None = None) -> RawTable:
    if path.suffix.lower() in (".duckdb", ".db", ".sqlite", ".sqlite3") or ":/" in str(path)[2:]:
        raise InputError('Say which rows of the database to read, with query="SELECT * FROM ...".')
    file = TableFile(one_source(path), sheet=sheet)
    if file.layout is None:
        return _from_arrow(parquet_table(file.source), file.source.name)
    return from_text(file.source, file.layout)


def from_text(source: Source, layout: Layout) -> RawTable:
    names = [name or f"column_{at}" for at, name in enumerate(layout.names, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{source.name}: has more than one column named {listed(repeated)}. If it has no header line, "
            "add one, or give sq.read_table the frame from pd.read_csv(path, header=None, names=[...])."
        )
    file = TableFile(source, layout=replace(layout, names=tuple(names)))
    table = tabular.read_table(file, names, line_column=_LINE_COLUMN)
    # A separator at the end of each line makes an empty column.
    columns = {
        name: table[name].combine_chunks()
        for name, written in zip(names, layout.names, strict=True)
        if written or table[name].null_count < len(table)
    }
    # R and pandas leave their index unnamed.
    labels = None if layout.names[0] else columns.pop(names[0], None)
    index = None if labels is None else pd.Index(labels.to_numpy(zero_copy_only=False))
    return RawTable(
        source.name, columns, len(table), index, table[_LINE_COLUMN].to_numpy(), file.points_may_group
    )


def from_database(source: Any, query: str) -> RawTable:
    """`source` is a DuckDB or SQLite file, a PostgreSQL URL, or an open DB-API or SQLAlchemy connection."""
    if not isinstance(source, str | os.PathLike):
        return _from_connection(source, query)
    path = Path(str(source).removeprefix("sqlite:///")).expanduser()
    if path.is_file():
        with path.open("rb") as stream:
            is_sqlite = stream.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE
        if is_sqlite:
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
                try:
                    return _from_connection(connection, query)
                except sqlite3.Error as error:
                    raise DatabaseError(f"Could not run the query on {path}: {error}") from None
    from omop_adapter.database import Database

    db = Database(str(source))
    with db.transaction(read_only=True):
        return _from_arrow(db.engine.fetch(db.driver, query.strip().rstrip(";")), "the query")


def _from_connection(connection: Any, query: str) -> RawTable:
    if hasattr(connection, "raw_connection"):
        with closing(connection.raw_connection()) as opened:
            return _from_connection(opened, query)
    if hasattr(connection, "exec_driver_sql"):
        connection = connection.connection
    with closing(connection.cursor()) as cursor:
        cursor.execute(query)
        names = [described[0] for described in cursor.description]
        rows = pd.DataFrame(list(map(tuple, cursor.fetchall())), columns=names, dtype=object)
    return from_frame(rows, "the query")


def _from_arrow(table: pa.Table, name: str) -> RawTable:
    def nullable(kind: pa.DataType) -> Any:
        if pa.types.is_integer(kind):
            return pd.UInt64Dtype() if pa.types.is_uint64(kind) else pd.Int64Dtype()
        return None

    return from_frame(table.to_pandas(types_mapper=nullable, date_as_object=False), name)


def from_frame(table: Any, name: str = "the frame") -> RawTable:
    """A pandas frame, or anything that offers Arrow's stream, such as a Polars frame."""
    if not isinstance(table, pd.DataFrame):
        if hasattr(table, "__arrow_c_stream__"):
            return _from_arrow(pa.table(table), name)
        raise InputError(f"A {type(table).__name__} is not a path or a frame. A connection needs query=.")
    if table.index.nlevels > 1:
        table = table.reset_index()
    columns = _by_name(name, list(map(str, table.columns)), (_settled(cells) for _, cells in table.items()))
    return RawTable(name, columns, len(table), table.index)


def _by_name(table: str, names: Sequence[str], columns: Iterable[Any]) -> dict[str, Any]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table}: has more than one column named {listed(repeated)}")
    return dict(zip(names, columns, strict=True))


def _settled(cells: pd.Series) -> pd.Series | pa.Array:
    """A column whose type is known as it is, durations as days, and any other as text."""
    if cells.dtype.kind == "m":
        return cells / pd.Timedelta(days=1)
    if cells.dtype.kind in "biufM" or isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    if pd.api.types.infer_dtype(cells) != "string":
        return pa.array([None if pd.isna(cell) is True else _spelt(cell) for cell in cells], pa.string())
    return pa.chunked_array(pa.array(cells, from_pandas=True)).combine_chunks().cast(pa.string())


def _spelt(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
