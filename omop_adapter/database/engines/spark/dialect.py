"""Rewrites a statement where Spark would read it otherwise than DuckDB and PostgreSQL do."""

from __future__ import annotations

from typing import Any

from sqlglot import Dialect, exp
from sqlglot.transforms import eliminate_window_clause

from omop_adapter.database.engines.base import PORTABLE_FUNCTIONS
from omop_adapter.errors import DatabaseError
from omop_adapter.ids import HEX_DIGITS

DIALECT = "spark"
WORK_SCHEMA = "sequela_work"

FUNCTIONS = PORTABLE_FUNCTIONS | {
    "stable_id": f"CAST(CONV(SUBSTRING(MD5(a), 1, {HEX_DIGITS}), 16, 10) AS BIGINT)",
    "days_between": "DATEDIFF(b, a)",
    "rounded": "double_floor(CAST(a AS DOUBLE) * POWER(10, b) + 0.5) / POWER(10, b)",
    # Spark's FLOOR gives a BIGINT, and stops at the largest. A double this large is whole already.
    "double_floor": "IF(ABS(a) < 1e18, CAST(FLOOR(a) AS DOUBLE), a)",
}


def render(tree: Any) -> str:
    # `tree.sql` would first move each inner WITH to the top, where its names could capture others.
    return Dialect.get_or_raise(DIALECT).generator(identify=True, comments=False).sql(tree).strip()


def rewrite(tree: Any) -> Any:
    # Children first, as a rewrite may copy them.
    for node in reversed(list(tree.walk())):
        if rule := _RULES.get(type(node)):
            rule(node)
    return tree


def _fraction_as_double(literal: exp.Literal) -> None:
    """Spark divides decimals to as few as six places."""
    if literal.is_number and "." in literal.this and "e" not in literal.this.lower():
        literal.set("this", f"{literal.this}e0")


def _round_before_cast(cast: exp.Cast) -> None:
    """Spark cuts a fraction off where the others round it."""
    if cast.to.is_type(*exp.DataType.INTEGER_TYPES) and isinstance(cast.this.unnest(), exp.Div | exp.Mul):
        cast.set("this", exp.Anonymous(this="BROUND", expressions=[cast.this]))


def _timestamp_without_zone(kind: exp.DataType) -> None:
    if kind.this == exp.DataType.Type.TIMESTAMP:
        kind.set("this", exp.DataType.Type.TIMESTAMPNTZ)


def _epoch_with_fraction(epoch: exp.TimeToUnix) -> None:
    instant = exp.Cast(this=epoch.this, to=exp.DataType(this=exp.DataType.Type.TIMESTAMPLTZ))
    microseconds = exp.Anonymous(this="UNIX_MICROS", expressions=[instant])
    epoch.replace(exp.paren(exp.Div(this=microseconds, expression=exp.Literal.number("1e6")), copy=False))


def _temporary_as_work_table(create: exp.Create) -> None:
    """sqlglot would make it a view, which Spark computes again at every use."""
    if create.args.get("properties"):
        create.set("properties", None)
        create.this.find(exp.Table).set("db", exp.to_identifier(WORK_SCHEMA))


def _exact_percentile(quantile: exp.PercentileCont) -> None:
    if quantile.expression:
        quantile.replace(exp.Anonymous(this="PERCENTILE", expressions=[quantile.this, quantile.expression]))


def _refuse_reordered_columns(union: exp.Union) -> None:
    """After USING, Spark's `table.*` lists the shared columns first, and a union matches by position."""
    for rows in (union.this.unnest(), union.expression.unnest()):
        if rows.is_star and any(join.args.get("using") for join in rows.args.get("joins") or ()):
            raise DatabaseError("Spark would misalign a UNION of * over a join with USING. Join with ON.")


_RULES: dict[type, Any] = {
    exp.Union: _refuse_reordered_columns,
    # Spark cannot add a frame to a named window.
    exp.Select: eliminate_window_clause,
    exp.CTE: lambda named: named.set("materialized", None),
    exp.PercentileCont: _exact_percentile,
    exp.Create: _temporary_as_work_table,
    exp.Literal: _fraction_as_double,
    exp.Cast: _round_before_cast,
    exp.DataType: _timestamp_without_zone,
    exp.TimeToUnix: _epoch_with_fraction,
}
