"""A connection's life: opening it, taking the writer's turn, committing, and recovering from failure."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa

from omop_adapter.database.engines.base import Engine
from omop_adapter.errors import DatabaseError, InputError
from omop_adapter.ids import stable_id


class Session:
    """Serves one thread. Sessions with the same `results_schema` take turns to write."""

    def __init__(self, engine: Engine, results_schema: str) -> None:
        self.engine = engine
        self.results_schema = results_schema
        # Another thread may set this, to make the next statement fail.
        self.is_interrupted = False
        # A command waits for a server's turn to end, but not for another command's, which may take hours.
        self._is_command = True
        self._connection: sa.Connection | None = None
        self._stays_connected = False
        self._file_catalog: str | None = None

    def __str__(self) -> str:
        return str(self.engine)

    @property
    def driver(self) -> Any:
        """The driver's own connection, for an engine's bulk routes."""
        return self._open_connection.connection.driver_connection

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Keep one connection, and its work tables, for all the transactions in the block.

        It opens with the first of them, and again after it was lost.
        """
        self._stays_connected = True
        try:
            yield
        finally:
            self._stays_connected = False
            self._disconnect()

    @contextmanager
    def transaction(
        self, read_only: bool = False, create: bool = True, exclusive: bool = True
    ) -> Iterator[None]:
        """Connect for the block, and commit at its end. Between blocks a DuckDB file is free for others.

        A missing file is made only with `create`, and is removed again if nothing is committed.
        A writer that is not `exclusive` runs beside the one that is, so it must keep to rows of its own.
        """
        is_new = self.engine.is_missing()
        if is_new and (read_only or not create):
            raise InputError(f"There is no database at {self}. Load some files first, or give another --db.")
        try:
            with self._explained(f"use {self}"):
                # Within a process, DuckDB wants every connection to a file to have the same rights.
                connection = self._connection or self._connect(read_only and not self._stays_connected)
                with self._turn_to_write() if exclusive and not read_only else nullcontext():
                    connection.begin()
                    yield
                    connection.commit()
        except BaseException:
            self._roll_back()
            if is_new:
                self._disconnect()
                self.engine.remove_if_empty()
            raise
        finally:
            if not self._stays_connected:
                self._disconnect()

    def commit(self) -> None:
        """Keep the work so far and go on in a new transaction. Work tables and the writer's turn stay."""
        self._open_connection.commit()
        self._open_connection.begin()

    def undo(self) -> None:
        """Drop the work since the last commit, which must have left the layout alone, and go on."""
        self._open_connection.rollback()
        self._open_connection.begin()

    def forget_catalog(self) -> None:
        """Called when what was learnt of the tables may no longer hold."""

    @property
    def _open_connection(self) -> sa.Connection:
        assert self._connection is not None, "queries need an open transaction"
        return self._connection

    def _connect(self, read_only: bool) -> sa.Connection:
        self._connection = self.engine.create(read_only).connect()
        self.engine.prepare(self.driver)
        self._file_catalog = self.engine.catalog_name(self.driver)
        return self._connection

    def _turn_to_write(self) -> AbstractContextManager[None]:
        return self.engine.turn_to_write(self.driver, stable_id(self.results_schema), self._is_command)

    def _roll_back(self) -> None:
        self.forget_catalog()
        try:
            if self._connection is not None:
                self._connection.rollback()
                self.engine.ping(self._connection)
        except (self.engine.driver_errors(), sa.exc.SQLAlchemyError):
            self._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self.forget_catalog()
        if connection is not None:
            # Unlike `close`, this asks nothing of a server that may be gone.
            connection.invalidate()

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        """Turn the driver's errors into ones that quote no row."""
        if self.is_interrupted:
            raise DatabaseError("The work was interrupted.")
        try:
            yield
        except Exception as error:
            if self.engine.is_ctrl_c(error):
                # Left alone the statement would run on, and the rollback would wait for it.
                self.driver.interrupt()
                raise KeyboardInterrupt from None
            if not isinstance(error, self.engine.driver_errors() | sa.exc.DBAPIError):
                raise
            cause = self.engine.explain(getattr(error, "orig", error))
            explained = DatabaseError(f"Could not {action}: {cause}")
            try:
                raise explained from None
            finally:
                # `from None` only hides the driver's error, which a crash reporter would still find.
                explained.__context__ = None
