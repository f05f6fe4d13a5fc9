"""The statements that change tables, carried out by adding and dropping segments."""

from __future__ import annotations

from typing import Any

from sqlglot import exp

from omop_adapter.database.engines.spark.commits import View
from omop_adapter.database.engines.spark.dialect import WORK_SCHEMA, render
from omop_adapter.database.engines.spark.schemas import quoted
from omop_adapter.database.engines.spark.segments import SEGMENT_COLUMN, Shelf, Table
from omop_adapter.database.engines.spark.sessions import SparkError
from omop_adapter.database.engines.spark.workspace import Workspace
from omop_adapter.errors import InputError

_UPDATED = "updated_rows"


def apply(space: Workspace, statement: Any) -> None:
    change = _CHANGES.get((type(statement), statement.text("kind").upper()))
    if change is None:
        raise SparkError(f"Spark tables take no {statement.key.upper()} statement of this kind")
    change(space, statement)


def writable(space: Workspace, table: exp.Table) -> Shelf:
    if table.db == WORK_SCHEMA:
        return space.work
    _require_results(space, table.db)
    return space.results.shelf


def _require_results(space: Workspace, schema: str) -> None:
    if schema != space.results_schema:
        raise InputError(
            f"On Spark, Sequela writes only to the results schema, not to {schema}. It works on a CDM that "
            "is there already: leave out input files and --write-schema."
        )


def save(space: Workspace, shelf: Shelf, name: str, frame: Any) -> None:
    """Make a table of a DataFrame's rows."""
    columns = {field.name: field.dataType.simpleString() for field in frame.schema}
    if "void" in columns.values():
        # Parquet has no type for a bare NULL.
        columns = {column: "string" if kind == "void" else kind for column, kind in columns.items()}
        frame = _typed(frame, columns)
    shelf.tables[name] = Table(columns)
    space.write(shelf, name, frame)


def drop_work_table(space: Workspace, name: str) -> None:
    if space.work.tables.pop(name, None):
        (space.work.folder / name).remove_folder()


def _typed(frame: Any, columns: dict[str, str]) -> Any:
    casts = [f"CAST({quoted(name)} AS {kind}) AS {quoted(name)}" for name, kind in columns.items()]
    return frame.toDF(*columns).selectExpr(*casts)


def _column_types(definitions: list[exp.ColumnDef]) -> dict[str, str]:
    return {each.name: render(each.kind).lower() for each in definitions}


def _create_schema(space: Workspace, create: exp.Create) -> None:
    _require_results(space, create.this.db)


def _create_table(space: Workspace, create: exp.Create) -> None:
    table = create.this.find(exp.Table)
    shelf = writable(space, table)
    if table.name in shelf.tables:
        raise SparkError(f"table {table.name} already exists")
    if create.expression:
        save(space, shelf, table.name, space.frame(create.expression.pop()))
    else:
        shelf.tables[table.name] = Table(_column_types(create.this.expressions))


def _create_view(space: Workspace, create: exp.Create) -> None:
    view, rows = create.this, create.expression.pop()
    _require_results(space, view.db)
    sql = render(rows.copy())
    columns = rows.named_selects
    if rows.is_star:
        source = rows.find(exp.From).this
        shelf = space.shelf_of(source) if isinstance(source, exp.Table) else None
        shows_one_table = shelf and columns == ["*"] and not rows.args.get("joins")
        columns = (
            list(shelf.tables[source.name].columns)
            if shelf and shows_one_table
            else space.frame(rows).columns
        )
    space.results.state.views[view.name] = View(sql, columns)


def _add_columns(space: Workspace, alter: exp.Alter) -> None:
    tables = writable(space, alter.this).tables
    before = tables[alter.this.name]
    added = _column_types(list(alter.find_all(exp.ColumnDef)))
    if not added:
        raise SparkError("a Spark table can only be given new columns")
    tables[alter.this.name] = Table(before.columns | added, before.segments)


def _comment(space: Workspace, comment: exp.Comment) -> None:
    schema, *names = (part.name for part in comment.this.parts)
    _require_results(space, schema)
    space.results.state.comments[".".join(names)] = comment.expression.name


def _drop_table(space: Workspace, drop: Any) -> None:
    table = drop.find(exp.Table)
    if table.db == WORK_SCHEMA:
        drop_work_table(space, table.name)
    else:
        writable(space, table).tables.pop(table.name, None)


def _drop_view(space: Workspace, drop: Any) -> None:
    view = drop.find(exp.Table)
    _require_results(space, view.db)
    space.results.state.views.pop(view.name, None)


def _own(space: Workspace, table: exp.Table) -> tuple[Shelf, Table]:
    shelf = writable(space, table)
    if table.name not in shelf.tables:
        raise SparkError(f"{table.name} is not a table that Sequela made, and cannot be changed")
    return shelf, shelf.tables[table.name]


def _insert(space: Workspace, insert: exp.Insert) -> None:
    table = insert.this.find(exp.Table)
    shelf, stored = _own(space, table)
    names = [column.name for column in insert.this.expressions] or list(stored.columns)
    rows = insert.expression.pop()
    if common_tables := insert.args.get("with_"):
        rows.set("with_", common_tables)
    space.write(shelf, table.name, _typed(space.frame(rows), {name: stored.columns[name] for name in names}))


def _delete(space: Workspace, delete: exp.Delete) -> None:
    where, using = delete.args.get("where"), delete.args.get("using")
    condition = where.this if where else None
    _remove(space, delete.this, _any_row(using, condition) if using else condition)


def _update(space: Workspace, update: exp.Update) -> None:
    """As a delete and an insert. A row must match no more than one row of the FROM clause."""
    table = update.this
    shelf, stored = _own(space, table)
    if not stored.segments:
        return
    where, source = update.args.get("where"), update.args.get("from_")
    condition = where.this if where else exp.true()
    values = {each.this.name: each.expression for each in update.expressions}
    columns = [values.get(name, exp.column(name, table.alias_or_name)) for name in stored.columns]
    changed = exp.select(*columns).from_(table.copy()).where(condition.copy())
    if source:
        changed = changed.join(source.this.copy(), join_type="cross")
    save(space, space.work, _UPDATED, _typed(space.frame(changed.copy()), stored.columns))
    if space.work.tables[_UPDATED].rows:
        _remove(space, table, _any_row([source.this], condition) if source else condition)
        space.write(shelf, table.name, space.frame(exp.select("*").from_(exp.table_(_UPDATED, WORK_SCHEMA))))
    drop_work_table(space, _UPDATED)


def _any_row(sources: list[Any], condition: Any) -> exp.Exists:
    rows = exp.select("1").from_(sources[0].copy()).where(condition)
    for source in sources[1:]:
        rows = rows.join(source.copy(), join_type="cross")
    return exp.Exists(this=rows)


def _remove(space: Workspace, table: exp.Table, condition: Any) -> None:
    """Only a segment that loses some of its rows, and not all, is written again."""
    shelf, stored = _own(space, table)
    if condition is None or not stored.segments:
        shelf.tables[table.name] = Table(stored.columns)
        return
    source = table.copy()
    source.meta[SEGMENT_COLUMN] = True
    segment = exp.column(SEGMENT_COLUMN)
    counts = exp.select(segment, "count(*)").from_(source).where(condition).group_by(segment)
    leaving = dict(space.frame(counts.copy()).collect())
    thinned = [each.number for each in stored.segments if 0 < leaving.get(each.number, 0) < each.rows]
    if thinned:
        staying = exp.not_(exp.Coalesce(this=condition.copy(), expressions=[exp.false()]))
        rows = (
            exp.select(*map(exp.column, stored.columns)).from_(source).where(segment.isin(*thinned), staying)
        )
        space.write(shelf, table.name, space.frame(rows.copy()))
    segments = tuple(each for each in shelf.tables[table.name].segments if each.number not in leaving)
    shelf.tables[table.name] = Table(stored.columns, segments)


_CHANGES: dict[tuple[type, str], Any] = {
    (exp.Create, "SCHEMA"): _create_schema,
    (exp.Create, "TABLE"): _create_table,
    (exp.Create, "VIEW"): _create_view,
    (exp.Alter, "TABLE"): _add_columns,
    (exp.Comment, "TABLE"): _comment,
    (exp.Comment, "VIEW"): _comment,
    (exp.Comment, "COLUMN"): _comment,
    (exp.Drop, "TABLE"): _drop_table,
    (exp.Drop, "VIEW"): _drop_view,
    (exp.Insert, ""): _insert,
    (exp.Delete, ""): _delete,
    (exp.Update, ""): _update,
}
