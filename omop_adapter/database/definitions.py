"""Builds table and view definitions from declared columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from sqlglot import exp


def sql_type(arrow_type: pa.DataType) -> exp.DataType:
    kinds = (
        (pa.types.is_boolean, exp.DataType.Type.BOOLEAN),
        (pa.types.is_integer, exp.DataType.Type.BIGINT),
        (pa.types.is_floating, exp.DataType.Type.DOUBLE),
        (pa.types.is_date, exp.DataType.Type.DATE),
        (pa.types.is_timestamp, exp.DataType.Type.TIMESTAMP),
    )
    return exp.DataType(this=next((kind for test, kind in kinds if test(arrow_type)), exp.DataType.Type.TEXT))


def create_table(table: exp.Table, columns: pa.Schema, temporary: bool = False) -> exp.Create:
    """A table without constraints: real data break keys, and indexes only slow bulk work."""
    definitions = [
        exp.ColumnDef(this=exp.to_identifier(each.name), kind=sql_type(each.type)) for each in columns
    ]
    return create(exp.Schema(this=table, expressions=definitions), temporary=temporary)


def create(target: Any, rows: Any = None, temporary: bool = False) -> exp.Create:
    properties = exp.Properties(expressions=[exp.TemporaryProperty()]) if temporary else None
    return exp.Create(this=target, kind="TABLE", expression=rows, properties=properties)


def as_declared(table: exp.Table | None, present: Mapping[str, str], columns: pa.Schema) -> exp.Subquery:
    """Read a site's table with the columns and types of CDM 5.4, whatever it lacks or names otherwise.

    `present` maps the standard's column names to the site's. A missing table reads as empty.
    """
    selected = []
    for column in columns:
        found = present.get(column.name)
        value = exp.column(found) if found else exp.null()
        selected.append(exp.Cast(this=value, to=sql_type(column.type)).as_(column.name))
    rows = exp.select(*selected, copy=False)
    return (rows.from_(table) if table else rows.where(exp.false())).subquery(copy=False)
