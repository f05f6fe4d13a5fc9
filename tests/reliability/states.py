"""What a reader finds in a database."""

import pandas as pd

from omop_adapter.database import Database
from sequela.api import Connection
from tests.sequela.comparison import PUBLISHED, WRITTEN_BACK, assert_same, snapshot

LOADED = ("cdm.person", "cdm.visit_occurrence", "cdm.drug_exposure", "cdm.measurement", *WRITTEN_BACK)


class _Reader(Connection):
    def table(self, table):
        """Rows that were written beside a site's CDM count as if they were in it."""
        rows, beside = super().table(table), table.removeprefix("cdm.")
        if table in WRITTEN_BACK and self.has(beside) and len(written := super().table(beside)):
            return pd.concat([rows, written], ignore_index=True) if len(rows) else written
        return rows

    def has(self, table):
        with self._db.transaction(read_only=True):
            return table in self._db.catalog("results")


def _read(target, reader, tables):
    db = Database(target)
    # Whatever state a file was left in, it must open for reading alone.
    Connection(db).table("run")
    with db.connected():
        return snapshot(reader(db), tables)


def published(target):
    return _read(target, _Reader, PUBLISHED)


def loaded(target):
    return _read(target, Connection, LOADED)


def is_same(first, second):
    try:
        assert_same(first, second)
    except AssertionError:
        return False
    return True


def execute(target, statement):
    db = Database(target)
    with db.transaction():
        db.driver.execute(statement)
