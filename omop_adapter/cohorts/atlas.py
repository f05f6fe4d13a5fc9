"""Runs an ATLAS definition's statements in work tables, on any engine."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlglot import exp

from omop_adapter.cohorts.definitions import COHORT_ID, TARGET, compile_definition
from omop_adapter.database import Database, Name, subquery
from omop_adapter.errors import InputError
from omop_adapter.progress import step
from omop_adapter.schema.cdm import CDM_TABLES
from omop_adapter.standard_concepts import OUR_MARKERS

_ERA_TABLES = ("drug_era", "condition_era")
# Without these, a definition would quietly match too few.
_VOCABULARY_FILES = {
    "concept": "CONCEPT",
    "concept_ancestor": "CONCEPT_ANCESTOR",
    "concept_relationship": "CONCEPT_RELATIONSHIP",
}
_CLEAN_UP = (exp.Analyze, exp.Delete, exp.Drop, exp.TruncateTable, exp.Semicolon)


def generate(db: Database, path: Path) -> None:
    """Make `work.cohort` from the definition in a file."""
    statements = [tree for tree in compile_definition(path) if not isinstance(tree, _CLEAN_UP)]
    read = {table.name for tree in statements for table in tree.find_all(exp.Table) if table.db == "cdm"}
    made = {TARGET, *(_written(tree).name for tree in statements if isinstance(tree, exp.Create))}
    for tree in statements:
        _require_plain(tree, made, path)
    empty = sorted(table for table in read if not db.scalar("load/has_rows", target=Name(f"cdm.{table}")))
    stand_ins = _stand_ins(db, empty, path)

    db.upload(_work(TARGET), CDM_TABLES["cohort"].arrow_schema().empty_table())
    with step("Generating the cohort", total=len(statements)) as advance:
        for tree in statements:
            _run(db, tree, made, stand_ins)
            advance(1)
    db.materialize("work.cohort", "cohorts/entries", cohort_table=Name(_work(TARGET)), cohort_id=COHORT_ID)
    for name in made:
        db.drop(_work(name))
    if not db.count("work.cohort"):
        hint = f" It reads {', '.join(empty).upper()}, which this CDM has no rows in." if empty else ""
        raise InputError(f"Nobody meets the definition in {path}.{hint}")


def _require_plain(tree: Any, made: set[str], path: Path) -> None:
    """Circe pastes some of a definition's text into SQL, so only what it should have written is run."""
    named = made | {each.alias for each in tree.find_all(exp.CTE)}
    tables_are_known = all(
        table.name in CDM_TABLES if table.db == "cdm" else not table.db and table.name in named
        for table in tree.find_all(exp.Table)
    )
    is_own_write = isinstance(tree, exp.Create | exp.Insert) and not _written(tree).db
    if not (tables_are_known and is_own_write) or tree.find(exp.Anonymous):
        raise InputError(f"{path} asks for something other than reading the tables of CDM 5.4.")


def _stand_ins(db: Database, empty: list[str], path: Path) -> dict[str, exp.Subquery]:
    """Queries to read in place of CDM tables."""
    if missing := [_VOCABULARY_FILES[table] for table in empty if table in _VOCABULARY_FILES]:
        raise InputError(
            f"The concept sets in {path} need {' and '.join(missing)}, which this CDM has no rows in. "
            "Load an Athena download, or give --vocabulary-schema."
        )
    stand_ins = {"observation": subquery("cohorts/observation", our_markers=OUR_MARKERS)}
    for table in set(empty) & set(_ERA_TABLES):
        if not db.scalar("load/has_rows", target=Name(f"results.{table}")):
            raise InputError(
                f"{path} needs {table.upper()}, which is empty. Run `sequela store` to derive eras."
            )
        stand_ins[table] = subquery(f"cohorts/{table}")
    return stand_ins


def _run(db: Database, tree: Any, made: set[str], stand_ins: dict[str, exp.Subquery]) -> None:
    target, rows = _work(_written(tree).name), tree.expression
    if rows is None:
        columns = {column.name: pa.int64() for column in tree.find_all(exp.ColumnDef)}
        db.upload(target, pa.schema(columns).empty_table())
        return
    for table in list(rows.find_all(exp.Table)):
        alias = table.alias_or_name
        if table.db == "cdm" and table.name in stand_ins:
            table.replace(
                exp.Subquery(
                    this=stand_ins[table.name].this.copy(),
                    alias=exp.TableAlias(this=exp.to_identifier(alias)),
                )
            )
        elif not table.db and table.name in made:
            table.replace(exp.to_table(_work(table.name)).as_(alias))
    if isinstance(tree, exp.Create):
        db.materialize(target, rows)
    else:
        # The statement matches columns by position, and `insert` by name.
        named = rows.subquery(
            exp.TableAlias(this=exp.to_identifier("inserted"), columns=tree.this.expressions)
        )
        db.insert(target, exp.select(*(column.name for column in tree.this.expressions)).from_(named))


def _written(tree: Any) -> exp.Table:
    return tree.this.find(exp.Table)


def _work(name: str) -> str:
    return f"work.atlas_{name}"
