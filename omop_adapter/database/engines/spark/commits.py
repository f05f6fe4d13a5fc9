"""Transactions over Parquet files: a commit is one new file, which lists every table's segments."""

from __future__ import annotations

from msgspec import DecodeError, Struct, field, json

from omop_adapter.database.engines.base import WRITER_BUSY
from omop_adapter.database.engines.spark.folders import Place
from omop_adapter.database.engines.spark.lease import Lease
from omop_adapter.database.engines.spark.segments import SEGMENT_COLUMN, Shelf, Table
from omop_adapter.errors import DatabaseError, InputError, WriterBusy

# A reader keeps to the commit that it began with, so earlier ones stay for a while.
COMMITS_KEPT = 3
# Holds no rows. It sorts first, so plain Spark takes a table's columns from it.
SHAPE_SEGMENT = 0
# All that the results' own folder holds.
COMMITS, TABLES, WRITERS, SESSIONS, WORK, CATALOG_RECORD = _OWN_ENTRIES = (
    "commits",
    "tables",
    "writers",
    "sessions",
    "work",
    "catalog.json",
)


class View(Struct):
    sql: str
    columns: list[str]


class Commit(Struct):
    number: int = 0
    tables: dict[str, Table] = field(default_factory=dict)
    views: dict[str, View] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    """By `table` or `table.column`."""
    segments: list[int] = field(default_factory=list)
    """Those of all tables, for the views that plain Spark reads."""


class Results:
    """The results schema as of its latest commit, with this transaction's changes."""

    def __init__(self, folder: Place) -> None:
        self.folder = folder
        self.commits = folder / COMMITS
        # Sweeping would remove somebody else's files.
        if not self.commits.exists() and set(folder.names()) - set(_OWN_ENTRIES):
            raise InputError(
                f"{folder.path} holds files that are not results. Give another --results-schema."
            )
        self._writer: Lease | None = None
        self.refresh()

    def refresh(self) -> None:
        """Forget any changes, and go on from the latest commit."""
        names = self.commits.names()
        self.state = self._read(names[-1]) if names else Commit()
        self._committed = json.encode(self.state)
        self.shelf = Shelf(self.folder / TABLES, self.state.tables)

    def _read(self, name: str) -> Commit:
        file = self.commits / name
        try:
            return json.decode(file.read(), type=Commit)
        except DecodeError:
            raise DatabaseError(f"{file.path} is damaged. Move it away to use the commit before.") from None

    @property
    def is_locked(self) -> bool:
        return self._writer is not None

    def lock(self) -> None:
        writer = Lease(self.folder / WRITERS)
        if writer.others():
            writer.release()
            raise WriterBusy(WRITER_BUSY)
        self._writer = writer
        self.refresh()

    def unlock(self) -> None:
        """Give up the writer's role, and any change that is not committed."""
        assert self._writer is not None
        try:
            self.refresh()
            if self._writer.is_held() and not self._writer.others():
                self._sweep()
        finally:
            self._writer.release()
            self._writer = None

    def commit(self) -> None:
        if json.encode(self.state) == self._committed:
            return
        if self._writer is None:
            raise InputError("On Spark, only the one writer may change results. A server needs PostgreSQL.")
        self.state.number += 1
        file = self.commits / f"{self.state.number:010}.json"
        self._require_turn(file)
        self._secure_new_segments(json.decode(self._committed, type=Commit))
        self.state.segments = [each.number for table in self.state.tables.values() for each in table.segments]
        content = json.encode(self.state)
        self._require_turn(file)
        file.write(content, durable=True)
        self._committed = content

    def _require_turn(self, file: Place) -> None:
        assert self._writer is not None
        if not self._writer.is_held() or file.exists():
            raise DatabaseError("Another command took over while this one was stalled. Run it again.")

    def _secure_new_segments(self, before: Commit) -> None:
        """A commit must never list rows that are gone, or that a power cut could still take."""
        for name, table in self.state.tables.items():
            earlier = before.tables.get(name, Table({}))
            if earlier.columns != table.columns:
                self.shelf.write(name, SHAPE_SEGMENT, table.arrow_schema().empty_table())
            for segment in set(table.segments) - set(earlier.segments):
                place = self.shelf.place(name, segment.number)
                if sum(file.size for file in place.entries()) != segment.size:
                    raise DatabaseError(
                        f"{place.path} changed before it was committed. Run the command again."
                    )
                place.flush()

    def _sweep(self) -> None:
        """Remove old commits, and the segments that no other commit lists."""
        names = self.commits.names()
        if not names:
            self.shelf.folder.remove_folder()
            return
        for name in names[:-COMMITS_KEPT]:
            (self.commits / name).remove_file()
        kept = [self._read(name) for name in names[-COMMITS_KEPT:]]
        numbers = {SHAPE_SEGMENT}.union(*(commit.segments for commit in kept))
        in_use = {f"{SEGMENT_COLUMN}={number}" for number in numbers}
        for table in self.shelf.folder.names():
            for segment in set((self.shelf.folder / table).names()) - in_use:
                (self.shelf.folder / table / segment).remove_folder()
