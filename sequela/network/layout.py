"""The tables of an export, as in OHDSI's results data model. specification.csv lists all that leaves."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import pandas as pd

FORMAT_VERSION = 2
SPECIFICATION_FILE = "resultsDataModelSpecification.csv"
DATABASE, TERM, BAND, PAIR, TALLY, COMPANION, EFFECT = (
    f"sq_{name}" for name in ("database", "term", "band", "pair", "tally", "companion", "effect")
)

# OHDSI's columns, and `allowed`: a range such as 0..100, or words with | between them.
_ROWS = pd.read_csv(Path(__file__).with_name("specification.csv"), keep_default_na=False)
SPECIFICATION = _ROWS.drop(columns="allowed")


class Field(NamedTuple):
    name: str
    data_type: str
    is_key: bool
    is_required: bool
    allowed: str


TABLES = {
    table: [
        Field(row.column_name, row.data_type, row.primary_key == "yes", row.is_required == "yes", row.allowed)
        for row in rows.itertuples()
    ]
    for table, rows in _ROWS.groupby("table_name", sort=False)
}
