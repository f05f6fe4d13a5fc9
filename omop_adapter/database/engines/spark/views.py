"""Shows the results to plain Spark SQL. Every view looks up the latest commit, so all switch at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sqlglot
from msgspec import json
from sqlglot import exp

from omop_adapter.database.engines.spark.commits import CATALOG_RECORD
from omop_adapter.database.engines.spark.dialect import DIALECT, render
from omop_adapter.database.engines.spark.schemas import CatalogSchema, quoted
from omop_adapter.database.engines.spark.segments import SEGMENT_COLUMN
from omop_adapter.database.engines.spark.workspace import Workspace

SCRIPT = "views.sql"


def show_results(space: Workspace) -> None:
    """Bring the catalog's views up to date or, in a lake, the script that makes temporary ones."""
    home = space.schemas[space.results_schema]
    definitions = dict(_definitions(space))
    if not isinstance(home, CatalogSchema):
        lines = (
            f"CREATE OR REPLACE TEMPORARY VIEW {quoted(name)} {sql};\n" for name, sql in definitions.items()
        )
        (home.location() / SCRIPT).write("".join(lines).encode())
        return
    record = space.results.folder / CATALOG_RECORD
    shown = json.decode(record.read()) if record.exists() else {}
    present = home.tables()
    for name in shown.keys() - definitions.keys():
        space.spark.sql(f"DROP VIEW IF EXISTS {home.name}.{quoted(name)}")
    for name, sql in definitions.items():
        if shown.get(name) != sql or name not in present:
            space.spark.sql(f"CREATE OR REPLACE VIEW {home.name}.{quoted(name)} {sql}")
    record.write(json.encode(definitions))


def _definitions(space: Workspace) -> Iterator[tuple[str, str]]:
    """Each view's name, and what follows it in CREATE VIEW. A view comes after those that it reads."""
    results = space.results
    current = f"SELECT explode(max_by(segments, number)) FROM json.{quoted(results.commits.uri)}"
    for name, table in results.state.tables.items():
        rows = (
            f"SELECT {', '.join(map(quoted, table.columns))} "
            f"FROM parquet.{quoted((results.shelf.folder / name).uri)} WHERE {SEGMENT_COLUMN} IN ({current})"
        )
        yield name, f"{_heading(space, name, list(table.columns))} AS {rows}"
    for name, view in results.state.views.items():
        yield name, f"{_heading(space, name, view.columns)} AS {_for_plain_spark(space, view.sql)}"


def _heading(space: Workspace, name: str, columns: Sequence[str]) -> str:
    def comment(key: str) -> str:
        text = space.results.state.comments.get(key)
        return f" COMMENT {render(exp.convert(text))}" if text else ""

    return f"({', '.join(quoted(each) + comment(f'{name}.{each}') for each in columns)}){comment(name)}"


def _for_plain_spark(space: Workspace, sql: str) -> str:
    rows = sqlglot.parse_one(sql, DIALECT)
    for table in [each for each in rows.find_all(exp.Table) if each.db]:
        home = space.schemas[table.db]
        if isinstance(home, CatalogSchema):
            name = f"{home.name}.{quoted(table.name)}"
        elif table.db == space.results_schema:
            name = quoted(table.name)
        else:
            name = f"parquet.{quoted(home.place(table.name).uri)}"
        table.set("db", None)
        table.set("this", exp.Var(this=name))
    return render(rows)
