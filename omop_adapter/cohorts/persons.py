"""The persons that a step is limited to."""

from collections.abc import Sequence

import pyarrow as pa

from omop_adapter.database import Database, Name

# Their ids; a table with a `person_id` column, whose rows then stay in the database; or None for everyone.
Persons = Sequence[int] | Name | None


def stage_persons(db: Database, table: str, persons: Persons) -> None:
    """Make a work table of their ids. For everyone it is empty."""
    if isinstance(persons, Name):
        db.materialize(table, "cohorts/members", entries=persons)
    else:
        db.upload(table, pa.table({"person_id": pa.array([] if persons is None else persons, pa.int64())}))
