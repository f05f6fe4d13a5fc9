"""Reads a result or CDM table by name, for users."""

from __future__ import annotations

from difflib import get_close_matches

import pandas as pd
import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.runs import MAIN, read_rows, require_published
from omop_adapter.schema.all_results import RESULT_TABLES, RESULT_VIEWS, RUN_TABLES
from omop_adapter.schema.cdm import CDM_TABLES


def read_frame(db: Database, table: str, name: str) -> pd.DataFrame:
    """The table's rows. An integer column with gaps stays integer, since a float would corrupt ids."""
    rows = _read(db, table.lower().removeprefix("results."), name)
    frame = rows.to_pandas()
    for column in rows.schema:
        if pa.types.is_integer(column.type) and rows[column.name].null_count:
            frame[column.name] = rows[column.name].to_pandas(types_mapper={column.type: pd.Int64Dtype()}.get)
    return frame


def _read(db: Database, table: str, name: str) -> pa.Table:
    view = RESULT_VIEWS.get(table)
    if table in RUN_TABLES and not (name == MAIN and RUN_TABLES[table].shows_every_name):
        return read_rows(db, table, require_published(db, RUN_TABLES[table].step, name))
    if view and view.step:
        return db.fetch(view.query, run_id=require_published(db, view.step, name))
    if table in db.catalog(db.results_schema):
        return db.read(f"results.{table}")
    if table.removeprefix("cdm.") in CDM_TABLES:
        return db.read(f"cdm.{table.removeprefix('cdm.')}")
    similar = get_close_matches(table, [*RESULT_TABLES, *RESULT_VIEWS, *CDM_TABLES])
    raise InputError(
        f"There is no table {table}." + (f" Did you mean {' or '.join(similar)}?" if similar else "")
    )
