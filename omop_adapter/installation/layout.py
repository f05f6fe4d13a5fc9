"""Makes a results schema hold every declared table, column and view, with its description."""

from __future__ import annotations

import inspect

from sqlglot import exp

from omop_adapter.database import Database, Name, subquery
from omop_adapter.database.definitions import create_table, sql_type
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.installation.cdm import require_cdm
from omop_adapter.runs import MAIN
from omop_adapter.schema.all_results import RESULT_TABLES, RESULT_VIEWS, RUN_TABLES
from omop_adapter.schema.base import Declared
from omop_adapter.schema.cdm import CDM_TABLES

STORED: dict[str, type[Declared]] = {model.stored_name(): model for model in RESULT_TABLES.values()}
VIEWS: dict[str, type[Declared]] = {**RUN_TABLES, **RESULT_VIEWS}


def create(db: Database, format_version: int, create_cdm: bool) -> None:
    """Make the results schema and, if `create_cdm` and there is none, an empty CDM."""
    if db.cdm_schema == db.results_schema:
        raise InputError("The results need a schema of their own. Give --results-schema another name.")
    db.owns_cdm = create_cdm and not db.catalog(db.cdm_schema)
    if db.owns_cdm:
        db.create_schema(db.cdm_schema)
        for name, model in CDM_TABLES.items():
            db.execute(create_table(db.table_in(db.cdm_schema, name), model.arrow_schema()))
    else:
        require_cdm(db)
    _require_free_names(db, is_installed=False)
    db.create_schema(db.results_schema)
    _complete(db)
    row = {"format_version": format_version, "cdm_schema": db.cdm_schema, "owns_cdm": db.owns_cdm}
    db.add_rows("results.installation", [row])


def upgrade(db: Database, format_version: int) -> None:
    """Every format so far only adds to the one before, so completing the layout is all that it takes."""
    _require_free_names(db, is_installed=True)
    try:
        _complete(db)
        db.execute("runs/set_format", format_version=format_version)
    except DatabaseError as error:
        raise DatabaseError(
            f"{db} holds an older format, which its owner must upgrade by running any command. {error}"
        ) from None


def _require_free_names(db: Database, is_installed: bool) -> None:
    """Refuse a schema in which somebody else's tables have our names."""
    present = db.catalog(db.results_schema)
    taken = [
        name
        for name, model in sorted((STORED | VIEWS).items())
        if name in present and not (is_installed and present[name][1].keys() <= model.model_fields.keys())
    ]
    if taken:
        remedy = "Rename them." if is_installed else "Give another --results-schema."
        raise InputError(f"Schema {db.results_schema} already has tables named {', '.join(taken)}. {remedy}")


def _complete(db: Database) -> None:
    """Add the tables and columns that are missing, and define every view. No stored row changes."""
    present = db.catalog(db.results_schema)
    for name, model in STORED.items():
        table = db.table_in(db.results_schema, name)
        if name not in present:
            db.execute(create_table(table, model.arrow_schema()))
            # PostgreSQL plans for hundreds of rows in a table that it has never looked at.
            db.analyze(f"results.{name}")
            continue
        for column in model.arrow_schema():
            if column.name not in present[name][1]:
                added = exp.ColumnDef(this=exp.to_identifier(column.name), kind=sql_type(column.type))
                db.execute(exp.Alter(this=table, kind="TABLE", actions=[added]))
    for name, run_model in RUN_TABLES.items():
        rows = "runs/published_rows" if run_model.shows_every_name else "runs/rows_of_run"
        _define_view(db, name, rows, run_model.step, stored=Name(f"results.all_{name}"))
    for name, view in RESULT_VIEWS.items():
        _define_view(db, name, view.query, view.step)
    db.forget_catalog()


def _define_view(db: Database, name: str, query: str, step: str | None, **parameters: Name) -> None:
    # Every view looks its run up in `publication`, so one change there switches them all at once.
    published = subquery("runs/published", name=MAIN, step=step)
    rows = subquery(query, run_id=published, **parameters).this
    # Replacing, unlike dropping, keeps a site's grants and the views that it built on ours.
    db.execute(exp.Create(this=exp.table_(name, db="results"), kind="VIEW", expression=rows, replace=True))


def describe(db: Database) -> None:
    """Store the description of each table, view and column as its comment."""
    for kind, relations in (("TABLE", STORED), ("VIEW", VIEWS)):
        for name, model in relations.items():
            table = db.table_in(db.results_schema, name)
            _comment(db, kind, table, description_of(model, name))
            for column, field in model.model_fields.items():
                _comment(
                    db, "COLUMN", exp.Dot.build([*table.parts, exp.to_identifier(column)]), field.description
                )


def description_of(model: type[Declared], name: str) -> str:
    text = " ".join(inspect.cleandoc(model.__doc__ or "").split())
    is_behind_view = name != model.declared_name()
    return f"Every kept run of {model.declared_name()}. {text}" if is_behind_view else text


def _comment(db: Database, kind: str, subject: exp.Expression, text: str | None) -> None:
    db.execute(exp.Comment(this=subject, kind=kind, expression=exp.Literal.string(text)))
