"""The columns that a reader expects of a table."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import pyarrow as pa

from omop_adapter.files.layout import name_key


class Kind(Enum):
    """What a column holds. `TEXT` is trimmed and may be spelt as missing; `VERBATIM` stays as written.

    `DIGITS` is text for ids and codes that have no letters: one that a spreadsheet or a data frame has
    written as `4012345.0` or `4,012,345` gets its own spelling back.
    """

    TEXT = "text"
    VERBATIM = "verbatim"
    DIGITS = "digits"
    INTEGER = "integer"
    NUMBER = "number"
    DATE = "date"
    DATETIME = "datetime"


ARROW_TYPES = {
    Kind.DIGITS: pa.string(),
    Kind.TEXT: pa.string(),
    Kind.VERBATIM: pa.string(),
    Kind.INTEGER: pa.int64(),
    Kind.NUMBER: pa.float64(),
    Kind.DATE: pa.date32(),
    Kind.DATETIME: pa.timestamp("us"),
}


@dataclass(frozen=True)
class Column:
    """A column, found under its name or an alias in any case and spacing.

    A required column must be in the header and have a value in every row. Any other reads as null
    where it is absent.
    """

    name: str
    kind: Kind = Kind.TEXT
    aliases: tuple[str, ...] = ()
    required: bool = False

    @property
    def keys(self) -> list[str]:
        return [name_key(name) for name in (self.name, *self.aliases)]
