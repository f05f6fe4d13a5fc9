"""Turns an ATLAS cohort definition into statements, through OHDSI's Circe and SqlRender."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlglot
from circe.api import (
    BuildExpressionQueryOptions,
    CohortExpression,
    build_cohort_query,
    cohort_expression_from_json,
)
from circe.sqlrender import render, translate
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from omop_adapter.database.queries import SOURCE_DIALECT
from omop_adapter.errors import InputError

LARGEST_BYTES = 20 << 20
# The table that the statements fill.
TARGET = "generated_cohort"
COHORT_ID = 1

# Parts of a definition that choose nobody.
_DESCRIPTIVE = {"cdmversionrange", "description", "name", "title", "concept"}


def compile_definition(path: Path) -> list[Any]:
    """The statements that generate the cohort, with names in lower case and the CDM as schema `cdm`."""
    options = BuildExpressionQueryOptions()
    options.cdm_schema = options.vocabulary_schema = "cdm"
    options.target_table, options.cohort_id = TARGET, COHORT_ID
    expression = _read(path)
    try:
        sql = translate(render(build_cohort_query(expression, options)), SOURCE_DIALECT)
        trees = sqlglot.parse(sql, read=SOURCE_DIALECT)
    # Circe has no error class of its own.
    except Exception as error:
        raise InputError(f"{path}: Circe cannot compile this definition ({_first_line(error)}).") from None
    return [normalize_identifiers(tree).transform(_whole_days) for tree in trees if tree]


def _read(path: Path) -> CohortExpression:
    if path.stat().st_size > LARGEST_BYTES:
        raise InputError(
            f"{path} is larger than {LARGEST_BYTES >> 20} MB, the limit for a cohort definition."
        )
    try:
        given = json.loads(path.read_bytes())
        # WebAPI wraps the definition, as an object or as text.
        given = given.get("expression", given)
        given = json.loads(given) if isinstance(given, str) else given
        expression = cohort_expression_from_json(json.dumps(given))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a cohort definition as ATLAS exports it ({_first_line(error)})."
        ) from None
    if expression.primary_criteria is None or not expression.primary_criteria.criteria_list:
        raise InputError(
            f"{path} has no PrimaryCriteria, so it is not a cohort definition as ATLAS exports it."
        )
    # Circe passes over what it does not know, which would give a wider cohort than was meant.
    if ignored := sorted(set(_settings(given)) - set(_settings(expression.model_dump(by_alias=True)))):
        raise InputError(f"{path} uses {', '.join(ignored)}, which Circe for Python would ignore.")
    return expression


def _settings(part: Any) -> Iterator[str]:
    """The name of every setting that has an effect, at any depth."""
    if isinstance(part, list):
        for each in part:
            yield from _settings(each)
    elif isinstance(part, dict):
        for key, value in part.items():
            name = key.lower().replace("_", "")
            if value and name not in _DESCRIPTIVE:
                yield name
                # What follows a concept's id only describes it.
                yield from () if isinstance(value, list) and _are_concepts(value) else _settings(value)


def _are_concepts(values: list[Any]) -> bool:
    return all(isinstance(each, dict) and "concept_id" in map(str.lower, each) for each in values)


def _whole_days(node: Any) -> Any:
    # A date plus an interval would be a timestamp; a date plus a number stays a date.
    return node.this if isinstance(node, exp.ToDays) else node


def _first_line(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0][:200]
