"""Keep two data sets that use the same person ids from being merged into false patients."""

from __future__ import annotations

from omop_adapter.database import Database, Name
from omop_adapter.errors import InputError
from omop_adapter.schema.cdm import CDM_TABLES

# So few changed people may be corrections, if their source identifiers vouch for them.
_FEW_CORRECTIONS = 2


def refuse_other_people(db: Database, source_name: str, to_empty: set[str]) -> None:
    """Compare the staged PERSON rows with those present. `to_empty` are the tables about to be replaced."""
    (overlap,) = db.fetch("load/person_overlap").to_pylist()
    most_changed = overlap["changed"] > overlap["shared"] / 2
    are_corrections = overlap["changed"] <= _FEW_CORRECTIONS and overlap["changed"] == overlap["vouched_for"]
    if not overlap["strangers"] and (are_corrections or not most_changed):
        return

    problem = (
        f"{source_name}: looks like another data set. {overlap['changed']:,} of its person ids are already "
        "loaded with another birth date, sex or source value"
    )
    if "person" not in to_empty:
        raise InputError(
            f"{problem}. Load it into another --db, or give --replace to discard the earlier one."
        )
    left_behind = [
        table
        for table, model in CDM_TABLES.items()
        if table not in to_empty
        and "person_id" in model.arrow_schema().names
        and db.scalar("load/has_rows_of_staged_persons", target=Name(f"cdm.{table}"))
    ]
    if left_behind:
        raise InputError(
            f"{problem}, and it does not replace their rows in {', '.join(left_behind)}. "
            "Load it into another --db."
        )
