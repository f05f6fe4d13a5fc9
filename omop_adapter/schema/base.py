"""What all declared tables share."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import Any, ClassVar, get_args

import pyarrow as pa
from pydantic import ConfigDict
from sqlalchemy.orm import declared_attr, registry
from sqlmodel import Field, SQLModel

ARROW_TYPES: dict[Any, pa.DataType] = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}


class Declared(SQLModel):
    """A table named after its class, in snake case."""

    # Rows move as Arrow, so building a validator for each table would only slow the start.
    model_config = ConfigDict(defer_build=True, protected_namespaces=())  # type: ignore[assignment]

    # The columns by which a server looks up a few rows. See `omop_adapter.installation.indexes`.
    indexes: ClassVar[Sequence[Sequence[str]]] = ()

    @declared_attr.directive
    def __tablename__(cls) -> str:
        return cls.declared_name()

    @classmethod
    def declared_name(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def stored_name(cls) -> str:
        """The name of the table that holds the rows."""
        return cls.declared_name()

    @classmethod
    def key_columns(cls) -> list[str]:
        """The columns that should identify a row. Real data break keys, so none is enforced."""
        return [column.name for column in cls.__table__.primary_key]  # type: ignore[attr-defined]

    @classmethod
    def required_columns(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.is_required()]

    @classmethod
    @cache
    def arrow_schema(cls) -> pa.Schema:
        """The columns as stored: 64-bit integers and text of any length, all nullable."""
        return pa.schema(
            (name, ARROW_TYPES[(get_args(field.annotation) or [field.annotation])[0]])
            for name, field in cls.model_fields.items()
        )


class CdmTable(Declared, registry=registry()):
    """A table of OMOP CDM 5.4. Where the standard names no primary key, the natural key stands in."""


class ResultTable(Declared, registry=registry()):
    """A table in the results schema that outlives runs."""


class RunTable(ResultTable):
    """A step's output. `all_<name>` holds every kept run, and the view `<name>` the published one."""

    step: ClassVar[str]
    # Whether the view shows the runs of all names, and not the main one alone.
    shows_every_name: ClassVar[bool] = False

    run_id: int = Field(primary_key=True, description="The run that produced the row.")

    @classmethod
    def stored_name(cls) -> str:
        return f"all_{cls.declared_name()}"


class ResultView(Declared):
    """A view in the results schema. Its query may name `:run_id`, the published main run of `step`."""

    query: ClassVar[str]
    step: ClassVar[str | None] = None


def tables_under(base: type[Declared]) -> dict[str, Any]:
    """Every table class derived from `base`, by table name."""
    found = {}
    for model in base.__subclasses__():
        if hasattr(model, "__table__"):
            found[model.declared_name()] = model
        found |= tables_under(model)
    return found
