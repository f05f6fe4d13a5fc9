"""What every engine provides: connecting, portable functions and bulk transfer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa
from sqlglot import exp

from omop_adapter.ids import LOCAL_CONCEPT_BASE, LOCAL_CONCEPT_SPAN

# Past this a ratio rests on next to no episodes in the comparison, so its digits mean nothing.
LARGEST_SHOWN_RATIO = 1000

PORTABLE_FUNCTIONS = {
    "days_between": "b - a",
    # The engines' own ROUND differ on halves; this is the same floating-point arithmetic on each.
    "rounded": "FLOOR(CAST(a AS DOUBLE PRECISION) * POWER(10, b) + 0.5) / POWER(10, b)",
    "percent_text": "CASE WHEN a > 0.99 THEN 'over 99' WHEN a < 0.01 AND a > 0 THEN 'under 1' "
    "ELSE CAST(CAST(rounded(100 * a, 0) AS INTEGER) AS TEXT) END || '%'",
    "ratio_text": f"CASE WHEN a > {LARGEST_SHOWN_RATIO} THEN 'over {LARGEST_SHOWN_RATIO:,}' "
    "ELSE CAST(CAST(rounded(a, 1) AS DECIMAL(18, 1)) AS TEXT) END",
    # Tells whether a text has changed. Unlike `stable_id`, it may differ between engines and their versions.
    "checksum": "stable_id(a) % 2147483647",
    "local_concept_id": f"{LOCAL_CONCEPT_BASE} + stable_id(a || '|' || b) % {LOCAL_CONCEPT_SPAN}",
}

# Long enough for the database to notice that a writer was killed.
LOCK_WAIT_SECONDS = 3
WRITER_BUSY = "Another Sequela command is writing these results. Wait for it to finish."

BatchFunction = Callable[[pa.RecordBatch], pa.Table]


class Engine(ABC):
    """One kind of database. Methods take the driver's own connection, inside a transaction."""

    dialect: ClassVar[str]
    temporary_schema: ClassVar[str]
    functions: ClassVar[dict[str, str]]
    # Whether the data may be more than this machine can hold, so that rows must stay where they are.
    is_distributed: ClassVar[bool] = False

    def __init__(self, url: sa.URL) -> None:
        self.url = url

    def __str__(self) -> str:
        """The target, without a password."""
        return self.url.set(query={}).render_as_string()

    def is_missing(self) -> bool:
        """Whether connecting would create a file."""
        return False

    def remove_if_empty(self) -> None:  # noqa: B027 (only a file is made by connecting)
        """Take back a database that was created in vain."""

    @abstractmethod
    def create(self, read_only: bool) -> sa.Engine: ...

    @abstractmethod
    def driver_errors(self) -> type[Exception]: ...

    @abstractmethod
    def explain(self, error: Exception) -> str:
        """The driver's message, without the row values that it may quote."""

    def is_ctrl_c(self, error: Exception) -> bool:
        """Whether the driver raised this in place of KeyboardInterrupt. It then has `interrupt()`."""
        return False

    @abstractmethod
    def prepare(self, driver: Any) -> None:
        """Give a new connection its settings."""

    def ping(self, connection: sa.Connection) -> None:
        """Fail if the connection is lost, which a rollback need not reveal."""
        connection.exec_driver_sql("SELECT 1")
        connection.rollback()

    @abstractmethod
    def turn_to_write(self, driver: Any, key: int, is_command: bool) -> AbstractContextManager[None]:
        """Be the only writer for the block, or raise `WriterBusy`. No transaction is open."""

    def index(self, driver: Any, table: str, name: str, columns: Sequence[str]) -> None:  # noqa: B027
        """Make finding a few rows by these columns quick, if a scan is not."""

    def catalog_name(self, driver: Any) -> str | None:
        """The catalog to name in front of a schema, where the engine needs one."""
        return None

    def memory_limited(self, driver: Any, megabytes: int) -> AbstractContextManager[None]:
        """Cap the memory of an engine that runs inside this process."""
        return nullcontext()

    def prepare_view(self, view: exp.Create) -> None:  # noqa: B027 (most engines need nothing)
        """Adjust a view's definition before it is stored."""

    def render(self, tree: Any) -> str:
        """A statement or a name as this engine's SQL. The tree is used up."""
        return tree.sql(self.dialect, identify=True, comments=False, copy=False)

    def answer(self, driver: Any, query: str, parameters: Mapping[str, Any]) -> pa.Table | None:
        """The rows of a query in `sql/catalog`, on an engine that lacks the tables it reads."""
        return None

    def map_batches(
        self, driver: Any, table: str, function: BatchFunction, columns: pa.Schema, sql: str
    ) -> None:
        """Make a work table of what a function returns for each batch of a query's rows."""
        raise NotImplementedError("only a distributed engine runs Python beside its rows")

    @abstractmethod
    def fetch(self, driver: Any, sql: str) -> pa.Table: ...

    @abstractmethod
    def stream(self, driver: Any, sql: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """Yield the rows in batches. Other statements may run between batches."""

    @abstractmethod
    def append(self, driver: Any, table: str, columns: str, rows: pa.Table) -> None: ...

    def commit_rows(self, driver: Any, table: str, rows: list[dict[str, Any]]) -> None:
        """Add rows outside any transaction, in one statement that commits itself."""
        raise NotImplementedError

    @abstractmethod
    def analyze(self, driver: Any, table: str) -> None:
        """Tell the planner what a table now holds."""


def plain_types(rows: pa.Table) -> pa.Table:
    """Give integers one width and decimals as floats, as PostgreSQL's results have them."""

    def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_integer(column.type) and column.type != pa.int64():
            return column.cast(pa.int64())
        return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column

    return pa.table([plain(column) for column in rows.columns], names=rows.column_names)
