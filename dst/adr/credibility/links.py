"""The editable list of lab trends and the reactions that they fit."""

import logging
from pathlib import Path

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.tabular import Column, read_table
from omop_adapter.terms.lookup import find_reactions

log = logging.getLogger("sequela")

BUILTIN_LINKS = Path(__file__).with_name("lab_links.csv")
DIRECTIONS = {"rising": 1, "falling": -1}
COLUMNS = [Column(name, required=True) for name in ("lab", "direction", "reaction")]
SCHEMA = pa.schema({"lab": pa.string(), "direction": pa.int64(), "reaction_concept_id": pa.int64()})


def load_lab_links(db: Database, path: str | Path | None = None) -> None:
    """Make work.lab_link from a table of lab, direction and reaction, or from the built-in one."""
    links = read_table(path or BUILTIN_LINKS, COLUMNS, line_column="line").to_pylist()
    references = [
        int(link["reaction"]) if link["reaction"].isdecimal() else link["reaction"] for link in links
    ]
    found = find_reactions(db, set(references))
    labs = {lab.lower(): lab for lab in db.read("work.lab_kind")["lab"].to_pylist()}
    rows = []
    for link, reference in zip(links, references, strict=True):
        direction = DIRECTIONS.get(link["direction"].lower())
        if direction is None:
            raise InputError(f"{path}, line {link['line']}: direction must be rising or falling")
        lab = labs.get(link["lab"].lower())
        if path and not (lab and reference in found):
            unmatched = reference if lab else link["lab"]
            log.warning("%s, line %d: nothing in the data matches %r", path, link["line"], unmatched)
        rows += [
            {"lab": lab, "direction": direction, "reaction_concept_id": concept_id}
            for concept_id in found.get(reference, ())
        ]
    db.upload("work.lab_link", pa.Table.from_pylist(rows, SCHEMA))
