"""Procedures as rival causes: each by itself, and all operations together."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.files.tabular import read_table
from omop_adapter.standard_concepts import BILLING_TYPES
from omop_adapter.terms.concepts import Concept, event_concepts, upload_rows

# Only this system's codes can be told by their form when no system is stated.
_SELF_EVIDENT = "ICD10PCS"


def classify_procedures(db: Database) -> None:
    """Fill `work.procedure_role`: the procedures that are surgery, give a drug, or are routine care."""
    roles = [(each.concept_id, role) for each in event_concepts(db, ["procedure"]) if (role := role_of(each))]
    upload_rows(db, "work.procedure_role", {"concept_id": pa.int64(), "role": pa.string()}, roles)


def build_procedures(db: Database) -> None:
    """Make `work.procedure`. Routine care harms no one, and giving a drug would be that drug's own rival."""
    db.materialize("work.procedure", "candidates/procedures", billing_types=BILLING_TYPES)


def role_of(procedure: Concept) -> str | None:
    """The first role in procedures.csv that the procedure's name or any of its codes fits."""
    texts = [(None, procedure.wording)] + [
        (vocabulary or _SELF_EVIDENT, code.replace(".", ""))
        for vocabulary, code in (procedure.own_code, *procedure.source_codes)
    ]
    for role, vocabulary, pattern in _rules():
        if any(its == vocabulary and pattern.search(text) for its, text in texts):
            return role
    return None


@cache
def _rules() -> list[tuple[str, str | None, re.Pattern[str]]]:
    """A rule without a vocabulary is for names."""
    rows = read_table(Path(__file__).with_name("procedures.csv"), ["role", "vocabulary", "pattern"])
    return [
        (row["role"], row["vocabulary"] or None, re.compile(row["pattern"], re.IGNORECASE))
        for row in rows.to_pylist()
    ]
