"""The editable list of lab trends and the reactions that they fit."""

import logging
from collections import defaultdict
from itertools import product
from pathlib import Path

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.tabular import Column, read_rows
from omop_adapter.terms.concepts import upload_rows
from omop_adapter.terms.lookup import find_reactions

log = logging.getLogger("sequela")

BUILTIN_LINKS = Path(__file__).with_name("lab_links.csv")
DIRECTIONS = {"rising": 1, "falling": -1}
FILE_COLUMNS = [Column(name, required=True) for name in ("lab", "direction", "reaction")]
TABLE_COLUMNS = dict.fromkeys(["lab_concept_id", "direction", "reaction_concept_id"], pa.int64())


def load_lab_links(db: Database, path: str | Path | None = None) -> None:
    """Make work.lab_link from a table of lab, direction and reaction, or from the built-in one."""
    links = list(read_rows(path or BUILTIN_LINKS, FILE_COLUMNS))
    for _, link in links:
        if link["reaction"].isdecimal():
            link["reaction"] = int(link["reaction"])
    reactions = find_reactions(db, {link["reaction"] for _, link in links})
    tests = defaultdict(list)
    for kind in db.read("work.lab_kind").to_pylist():
        tests[kind["lab"].lower()].append(kind["concept_id"])

    rows: set[tuple[int, int, int]] = set()
    for place, link in links:
        direction = DIRECTIONS.get(link["direction"].lower())
        if direction is None:
            raise InputError(f"{place}: direction must be rising or falling")
        lab_ids, reaction_ids = tests[link["lab"].lower()], reactions.get(link["reaction"], [])
        if path and not (lab_ids and reaction_ids):
            unmatched = link["reaction"] if lab_ids else link["lab"]
            log.warning("%s: nothing in the data matches %r", place, unmatched)
        rows.update(product(lab_ids, [direction], reaction_ids))
    upload_rows(db, "work.lab_link", TABLE_COLUMNS, rows)
