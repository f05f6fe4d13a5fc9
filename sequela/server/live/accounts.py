"""Accounts for every message in tables that do not grow with their number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.schema.results.live import MessageTally, SetAsideMessage
from sequela.server.storage.inbox import Pending


def add_to_tally(db: Database, outcomes: Counter[tuple[str, str]]) -> None:
    """Add counts of records by type and outcome to `message_tally`."""
    stored = db.read("results.message_tally").to_pylist()
    totals = outcomes + Counter({(row["record_type"], row["outcome"]): row["records"] for row in stored})
    rows = [
        {"record_type": record_type, "outcome": outcome, "records": records}
        for (record_type, outcome), records in totals.items()
    ]
    db.execute("live/forget_tally")
    db.append("results.message_tally", pa.Table.from_pylist(rows, MessageTally.arrow_schema()))


def set_aside(db: Database, faults: Sequence[tuple[Pending, str]], most_kept: int) -> None:
    """Keep messages whole, each with what is wrong with it, in place of the oldest if need be."""
    if not faults:
        return
    last = db.scalar("live/last_set_aside")
    rows = [
        message._asdict() | {"position": position, "reason": reason}
        for position, (message, reason) in enumerate(faults, last + 1)
    ]
    db.append("results.set_aside_message", pa.Table.from_pylist(rows, SetAsideMessage.arrow_schema()))
    db.execute("live/forget_set_aside", position=last + len(rows) - most_kept)
