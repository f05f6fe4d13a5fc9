"""Takes back what was written about records that a load has since removed."""

from __future__ import annotations

from omop_adapter.database import Database
from omop_adapter.write_back.targets import ID_COLUMNS, Target, ledger_totals, remove_leaving


def retract_orphans(db: Database) -> int:
    """Remove each finding that lost a row it rests on, or one of its own. Return the number of rows."""
    written = {(each["schema_name"], each["table_name"]) for each in ledger_totals(db, "results.written_row")}
    if not written:
        return 0
    db.materialize("work.leaving", "write_back/entries_of_runs", run_ids=[])
    for schema in {schema for schema, _ in written}:
        tables = {name: db.read_as_declared(schema, name) for name in ID_COLUMNS}
        db.materialize("work.orphan", "write_back/orphans/findings", schema=schema, **tables)
        for name in tables:
            if (schema, name) in written and name in db.catalog(schema):
                target = Target(db, schema, name)
                target.mark_leaving(f"write_back/orphans/{name}", **tables)
                target.mark_vanished()
    return remove_leaving(db).removed
