"""Turns a file in `sql/` into statements for one engine."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from importlib.resources import files
from typing import Any

import sqlglot
from sqlglot import exp

# The dialect that the files are written in.
SOURCE_DIALECT = "duckdb"
LOGICAL_SCHEMAS = ("cdm", "results", "work")

_STRING_COMMENT_OR_PARAMETER = re.compile(r"('[^']*'|--.*|::)|:(\w+)")

Query = str | exp.Expression


@dataclass(frozen=True)
class Name:
    """A parameter that stands for a table (`"cdm.person"`) or a column, where others are values."""

    text: str


def parse(text: str) -> list[Any]:
    """The statements in a piece of SQL."""
    # DuckDB reads `SELECT :x` as an alias, so parameters are first given its own spelling, `$x`.
    text = _STRING_COMMENT_OR_PARAMETER.sub(lambda found: found[1] or f"${found[2]}", text)
    trees = sqlglot.parse(text, read=SOURCE_DIALECT)
    return [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]


@cache
def _parsed(name: str) -> list[Any]:
    return parse((files("sequela_sql") / f"{name}.sql").read_text(encoding="utf-8"))


def statements(query: Query, parameters: Mapping[str, Any]) -> list[Any]:
    """A fresh copy of the query's statements, with each `:parameter` filled in."""
    trees = [tree.copy() for tree in (_parsed(query) if isinstance(query, str) else [query])]
    for tree in trees:
        for placeholder in list(tree.find_all(exp.Placeholder)):
            _fill(placeholder, parameters[placeholder.name])
    return trees


def identity(query: Query, parameters: Mapping[str, Any]) -> Hashable:
    """Equal for two calls only if they give the same statements."""
    return query, tuple((name, _identity(value)) for name, value in parameters.items())


def _identity(value: Any) -> Hashable:
    if isinstance(value, exp.Expression):
        return value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(_identity, value))
    # 1, 1.0 and True are equal, but are different literals.
    return type(value).__name__, value


def subquery(query: Query, /, **parameters: Any) -> exp.Subquery:
    """A query to pass as the parameter of another, which reads it as `FROM :rows AS name`."""
    (tree,) = statements(query, parameters)
    return tree.subquery(copy=False)


def _fill(placeholder: exp.Placeholder, value: Any) -> None:
    parent = placeholder.parent
    if isinstance(value, exp.Subquery) and isinstance(parent, exp.Table):
        parent.replace(exp.Subquery(this=value.this.copy(), alias=parent.args["alias"]))
    elif isinstance(value, exp.Table) and isinstance(parent, exp.Table):
        parent.replace(exp.Table(**value.copy().args | {"alias": parent.args.get("alias")}))
    elif isinstance(value, Name) and isinstance(parent, exp.Table):
        schema, table = value.text.rsplit(".", 1)
        parent.set("db", exp.to_identifier(schema))
        placeholder.replace(exp.to_identifier(table))
    elif isinstance(value, Name) and isinstance(parent, exp.Column | exp.Dot | exp.Alias):
        placeholder.replace(exp.to_identifier(value.text))
    elif isinstance(value, Name):
        placeholder.replace(exp.column(value.text))
    elif isinstance(parent, exp.In) and placeholder.arg_key == "field":
        # The left side is moved, not copied, as it may hold parameters that are yet to be filled.
        listed = exp.In(this=parent.this, expressions=list(map(literal, value)))
        parent.replace(listed if len(value) else exp.false())
    else:
        placeholder.replace(literal(value))


def literal(value: Any) -> Any:
    if isinstance(value, exp.Expression):
        return value.copy()
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, float):
        # A bare 0.1 is a decimal, whose arithmetic differs between engines.
        return exp.cast(exp.Literal.string(repr(value)), "double")
    if type(value) is date:
        # sqlglot writes year 1 without its zeros, which PostgreSQL reads as 2001.
        return exp.cast(exp.Literal.string(value.isoformat()), "date")
    if type(value) is datetime and value.tzinfo is None:
        return exp.cast(exp.Literal.string(value.isoformat(" ")), "timestamp")
    return exp.convert(value)


def without_values(statement: str, dialect: str) -> str:
    """A statement with `?` for each text and number, any of which could be a patient's."""
    pieces, position = [], 0
    for token in sqlglot.tokenize(statement, dialect):
        if token.token_type in (sqlglot.TokenType.STRING, sqlglot.TokenType.NUMBER):
            pieces.append(statement[position : token.start])
            position = token.end + 1
    return "?".join([*pieces, statement[position:]])


def resolve_tables(tree: Any, resolve: Callable[[str, str, bool], Any]) -> Any:
    """Replace logical tables by what `resolve(schema, table, is_read)` returns."""
    for table in list(tree.find_all(exp.Table)):
        # A quoted schema is a real one, whatever it is called.
        if table.db not in LOGICAL_SCHEMAS or table.args["db"].quoted:
            continue
        is_read = isinstance(table.parent, exp.From | exp.Join)
        resolved = resolve(table.db, table.name, is_read)
        if is_read or table.alias:
            resolved.set("alias", exp.TableAlias(this=exp.to_identifier(table.alias_or_name)))
        resolved.set("joins", table.args.get("joins"))
        table.replace(resolved)
    return tree


@cache
def _function_body(template: str, dialect: str) -> Any:
    return sqlglot.parse_one(template, read=dialect)


def expand_functions(tree: Any, templates: Mapping[str, str], dialect: str) -> Any:
    """Expand Sequela's portable functions. In a template, `a`, `b` and `c` are the arguments."""
    while calls := [call for call in tree.find_all(exp.Anonymous) if call.name.lower() in templates]:
        # Innermost first, as arguments are copied into the body.
        for call in reversed(calls):
            arguments = dict(zip("abc", call.expressions, strict=False))
            body = exp.paren(_function_body(templates[call.name.lower()], dialect))
            for column in list(body.find_all(exp.Column)):
                column.replace(exp.paren(arguments[column.name]))
            call.replace(body)
    return tree
