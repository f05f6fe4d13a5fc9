"""Accounts for every input record: each one read is either kept or set aside."""

from __future__ import annotations

from collections import Counter
from typing import Any

import pyarrow as pa

from omop_adapter.database import Database


class LoadLedger:
    """Collects one load's counts and rejections. `close` replaces what earlier loads said of its files.

    A loader may also insert this run's rows into `results.rejected_record` with SQL.
    """

    def __init__(self, db: Database, run_id: int) -> None:
        self.db = db
        self.run_id = run_id
        self._read: Counter[tuple[str, str]] = Counter()

    def count(self, source: str, record_type: str, read: int) -> None:
        self._read[source, record_type] += read

    def set_aside(self, records: pa.Table) -> None:
        """Record rows of `source`, `record_type`, `place` and `reason`. They must be counted as read too."""
        run_ids = pa.repeat(self.run_id, records.num_rows)
        self.db.append("results.rejected_record", records.append_column("run_id", run_ids))

    def close(self) -> pa.Table:
        """Store the counts, and return `record_type`, `read`, `kept` and `set_aside` for this load."""
        counts = [
            {"run_id": self.run_id, "source": source, "record_type": record_type, "records_read": read}
            for (source, record_type), read in self._read.items()
        ]
        self._read.clear()
        self.db.append("results.record_count", pa.Table.from_pylist(counts))
        self.db.execute("ledger/forget_earlier_loads", run_id=self.run_id)
        return record_totals(self.db, since_run=self.run_id)


def record_totals(db: Database, since_run: int = 0) -> pa.Table:
    """Records read, kept and set aside, by type, over the loads from `since_run` on."""
    return db.fetch("ledger/totals", since_run=since_run).sort_by("record_type")


def commonest_reasons(db: Database, most: int, since_run: int = 0) -> list[dict[str, Any]]:
    """Each `reason` for setting records aside, with its number of `records`."""
    reasons = db.fetch("ledger/reasons", since_run=since_run)
    return reasons.sort_by([("records", "descending"), ("reason", "ascending")]).slice(0, most).to_pylist()
