"""Tiny readable tables for tests."""

from datetime import date, timedelta

import pyarrow as pa

from omop_adapter.database.queries import parse
from omop_adapter.schema.all_results import RESULT_TABLES
from omop_adapter.schema.cdm import CDM_TABLES


def day(number):
    """Day 0 is 1 January 2020."""
    return date(2020, 1, 1) + timedelta(days=number)


def query(text):
    """One statement written in the test, for `db.fetch` or `db.execute`."""
    (statement,) = parse(text)
    return statement


def add_rows(db, table, columns, *rows):
    """`add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970), (2, 1980))`."""
    schema, name = table.split(".")
    declared = (CDM_TABLES if schema == "cdm" else RESULT_TABLES)[name.removeprefix("all_")].arrow_schema()
    fields = pa.schema(declared.field(column) for column in columns.split())
    db.append(
        table, pa.Table.from_pylist([dict(zip(fields.names, row, strict=True)) for row in rows], fields)
    )


def rows_of(db, table, columns=None):
    """A table's rows as sorted tuples, for the named columns or all."""
    rows = db.read(table)
    rows = rows.select(columns.split()) if columns else rows
    tuples = [tuple(row.values()) for row in rows.to_pylist()]
    return sorted(tuples, key=lambda row: [(value is None, value) for value in row])
