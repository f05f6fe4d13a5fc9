"""Groups diagnoses by phecode, from each record's own ICD code.

The standard concept would not do: ICD codes with different phecodes can map to the same one.
"""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.tabular import Column, Kind, read_rows
from omop_adapter.store.roll_up.hierarchy import register_groups

_COLUMNS = [
    Column("phecode", required=True),
    Column("icd", aliases=("code", "icd_code", "icd9", "icd10", "icd10cm"), required=True),
    Column("flag", Kind.DIGITS, aliases=("vocabulary_id", "icd_version")),
    Column("phecode_string", aliases=("phenotype", "phecode_str", "description")),
    Column("phecode_unrolled"),
]
# As a number, 008.45 becomes 8.45, and would pass for the unrelated code 845.
_TAKEN_FOR_A_NUMBER = re.compile(r"\d\d?(\.\d+)?|\d+,\d+")
_MATCHES = pa.schema([("vocabulary_id", pa.string()), ("code", pa.string()), ("group_id", pa.int64())])


def stage_phecodes(db: Database, path: str | Path | None) -> set[int]:
    """Fill `work.store_phecode` with the phecodes of the recorded source codes, and return their ids."""
    db.materialize("work.store_source_code", "store/source_codes", wanted=path is not None)
    if path is None:
        db.upload("work.store_phecode", _MATCHES.empty_table())
        return set()
    phecodes, names = _read_map(path)
    matches = [
        recorded | {"phecode": phecode}
        for recorded in db.fetch("store/recorded_codes").to_pylist()
        for phecode in _look_up(phecodes, **recorded)
    ]
    if not matches:
        raise InputError(
            f"{path}: no condition has a source code that is in this map. Phecodes need ICD codes."
        )
    used = {each["phecode"]: names.get(each["phecode"]) or f"Phecode {each['phecode']}" for each in matches}
    ids = register_groups(db, "Phecode", "Condition", used)
    rows = [match | {"group_id": ids[match["phecode"]]} for match in matches]
    db.upload("work.store_phecode", pa.Table.from_pylist(rows, _MATCHES))
    return set(ids.values())


def _read_map(path: str | Path) -> tuple[dict[str, dict[int | None, set[str]]], dict[str, str]]:
    """Phecodes by ICD code and revision, parents included where the file unrolls them; and their names."""
    phecodes: dict[str, dict[int | None, set[str]]] = defaultdict(lambda: defaultdict(set))
    names, changed = {}, []
    for place, row in read_rows(path, _COLUMNS):
        revision = _revision(row["flag"] or "")
        if row["flag"] and not revision:
            raise InputError(f"{place}: flag must be 9, 10, ICD9CM or ICD10CM")
        if _TAKEN_FOR_A_NUMBER.fullmatch(row["icd"]):
            changed.append(place)
        phecodes[_bare(row["icd"])][revision].add(row["phecode_unrolled"] or row["phecode"])
        names[row["phecode"]] = row["phecode_string"]
    # A published map has a stray code of this shape, but there the others still have their zeros.
    if changed and not any(code.startswith("0") and code.isdigit() for code in phecodes):
        raise InputError(f"{changed[0]}: a spreadsheet has changed the ICD codes; use the map as published")
    return phecodes, names


def _look_up(phecodes: dict[str, dict[int | None, set[str]]], vocabulary_id: str, code: str) -> set[str]:
    by_revision = phecodes.get(_bare(code), {})
    if revision := _revision(vocabulary_id):
        return by_revision.get(revision) or by_revision.get(None, set())
    # Some E and V codes exist in both revisions, with unrelated meanings.
    return next(iter(by_revision.values())) if len(by_revision) == 1 else set()


def _bare(code: str) -> str:
    return code.replace(".", "").strip().upper()


def _revision(label: str) -> int | None:
    """9 or 10, from a flag or from a vocabulary such as ICD10CM."""
    number = label.upper().replace("-", "").removeprefix("ICD").removesuffix("CM")
    return int(number) if number in ("9", "10") else None
