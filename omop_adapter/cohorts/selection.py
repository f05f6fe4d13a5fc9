"""What a user means by a cohort, and who is in it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from omop_adapter.database import Database
from omop_adapter.errors import InputError

DEFAULT_TABLE = "cdm.cohort"

_COLUMNS = ("cohort_definition_id", "subject_id", "cohort_start_date", "cohort_end_date")


@dataclass(frozen=True)
class Cohort:
    definition: int | Path
    """A cohort_definition_id in `table`, or an ATLAS JSON file."""
    table: str = DEFAULT_TABLE

    @classmethod
    def of(cls, given: Any, table: str | None = None) -> Cohort | None:
        """The cohort that a `cohort` and a `cohort_table` setting name, if any."""
        table = table or DEFAULT_TABLE
        if table.count(".") != 1:
            raise InputError("Give cohort_table as schema.table, such as results.cohort.")
        if isinstance(given, Integral) or re.fullmatch(r"-?\d+", str(given)):
            return cls(int(given), table)
        if table != DEFAULT_TABLE:
            raise InputError("cohort_table needs a cohort_definition_id as the cohort.")
        if given is None:
            return None
        path = Path(str(given)).expanduser()
        if not path.is_file():
            raise InputError(
                f"{path}: a cohort is a cohort_definition_id or an ATLAS JSON file, and this is neither."
            )
        return cls(path)

    @property
    def name(self) -> str:
        """What results on this cohort are kept under, unless they are given a name."""
        return f"cohort-{self.definition.stem if isinstance(self.definition, Path) else self.definition}"


def select_cohort(db: Database, cohort: Cohort) -> int:
    """Make `work.cohort(person_id, start_date, end_date)`, and return its number of persons."""
    if isinstance(cohort.definition, Path):
        from omop_adapter.cohorts.atlas import generate

        generate(db, cohort.definition)
    else:
        _read_table(db, cohort.table, cohort.definition)
    (members,) = db.fetch("cohorts/count_members").to_pylist()
    if unknown := members["unknown_persons"]:
        raise InputError(f"{unknown} of the cohort's persons are not in PERSON. Is it a cohort of this CDM?")
    return members["persons"]


def _read_table(db: Database, table: str, cohort_id: int) -> None:
    schema, name = table.split(".")
    name = name.lower()
    if schema == "cdm":
        schema = db.cdm_schema
    # ATLAS's own schema is often called results, so a real table of that name comes first.
    elif schema == "results" and name not in db.catalog(schema):
        schema = db.results_schema
    if name not in db.catalog(schema):
        is_hidden = name in db.fetch("catalog/tables", schema=schema)["table_name"].to_pylist()
        remedy = (
            f"Ask for: GRANT USAGE ON SCHEMA {schema} TO <your role>; "
            f"GRANT SELECT ON {schema}.{name} TO <your role>;"
            if is_hidden
            else "Name the cohorts' table with --cohort-table."
        )
        raise InputError(f"There is no readable table {schema}.{name}. {remedy}")
    _, columns = db.catalog(schema)[name]
    if lacking := [column for column in _COLUMNS if column not in columns]:
        raise InputError(f"{schema}.{name} is not a COHORT table: it lacks {', '.join(lacking)}.")
    rows = db.read_as_declared(schema, name, like="cohort")
    db.materialize("work.cohort", "cohorts/entries", cohort_table=rows, cohort_id=cohort_id)
    if not db.count("work.cohort"):
        raise InputError(f"{schema}.{name} has no rows with cohort_definition_id {cohort_id}.")
