"""Gives codes that no vocabulary maps a stable id and a name."""

from __future__ import annotations

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.ids import local_concept_id


def register(db: Database, codes: pa.Table) -> list[int]:
    """Record rows of `vocabulary_id`, `concept_code`, `concept_name` and `domain_id`; return their ids.

    Of several names for one code the first in code-point order wins, whichever was loaded first.
    """
    rows = codes.to_pylist()
    ids = [local_concept_id(row["vocabulary_id"], row["concept_code"]) for row in rows]
    db.upload("work.offered_concept", pa.table({"concept_id": pa.array(ids, pa.int64())}))
    known = {row["concept_id"]: row for row in db.fetch("concepts/known_local").to_pylist()}
    changed = {}
    for concept_id, row in zip(ids, rows, strict=True):
        if concept_id not in known or _preference(row) < _preference(known[concept_id]):
            known[concept_id] = changed[concept_id] = row | {"concept_id": concept_id}
    if changed:
        db.upload("work.offered_concept", pa.table({"concept_id": list(changed)}))
        db.execute("concepts/forget_local")
        db.append("results.local_concept", pa.Table.from_pylist(list(changed.values())))
    return ids


def _preference(row: dict[str, str | None]) -> tuple[bool, str, str]:
    return not row["concept_name"], row["concept_name"] or "", row["domain_id"] or ""
