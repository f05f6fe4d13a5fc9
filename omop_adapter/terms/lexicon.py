"""Findings and ingredients that are known without a vocabulary, and the reader for lists like them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.files.tabular import Column, Kind, read_rows

LONGEST_GAP_DAYS = 3650

_FOLDER = Path(__file__).parent
_CODE_COLUMNS = {"snomed": "SNOMED", "rxnorm": "RxNorm", "loinc": "LOINC"}
_PREFIX_COLUMNS = {"icd10": "ICD10", "icd9": "ICD9"}
ENTRY_COLUMNS = [
    Column("name", aliases=("concept_name", "reaction", "ingredient", "drug", "term")),
    Column("concept_ids", Kind.DIGITS, aliases=("concept_id", "reaction_concept_id", "drug_concept_id")),
    Column("gap_days", Kind.INTEGER),
    *(Column(name, Kind.DIGITS) for name in _CODE_COLUMNS),
    *map(Column, ["kind", "class", "synonyms", "narrower", *_PREFIX_COLUMNS]),
]


@dataclass(frozen=True)
class Entry:
    """One finding or ingredient.

    `synonyms`, `concept_ids` and `codes` (vocabulary and code) all mean the entry itself, best first.
    The exceptions are the synonyms in `narrower`. Like `icd_prefixes` and the descendants of `ancestor_ids`,
    they count as the entry but are too narrow to name it.
    """

    name: str
    domain: str
    synonyms: tuple[str, ...] = ()
    concept_ids: tuple[int, ...] = ()
    codes: tuple[tuple[str, str], ...] = ()
    narrower: tuple[str, ...] = ()
    icd_prefixes: tuple[tuple[str, str], ...] = ()
    ancestor_ids: tuple[int, ...] = ()
    is_reaction: bool = False
    gap_days: int | None = None
    drug_class: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.synonyms)


@cache
def builtin_findings() -> tuple[Entry, ...]:
    """Reactions, and common conditions that must not be taken for them."""
    return read_entries(_FOLDER / "findings.csv", "Condition")


@cache
def builtin_drugs() -> tuple[Entry, ...]:
    """Active ingredients. A combination's brand name is a synonym of each of its ingredients."""
    return read_entries(_FOLDER / "ingredients.csv", "Drug")


@cache
def builtin_auxiliaries() -> tuple[Entry, ...]:
    """Solvents, flushes and other products that are given with a treatment and are not one."""
    return read_entries(_FOLDER / "auxiliaries.csv", "Drug")


@cache
def known_names() -> dict[int, str]:
    """Names for standard concept ids, for a CDM that comes without its vocabulary."""
    entries = builtin_findings() + builtin_drugs() + builtin_auxiliaries()
    return {concept_id: entry.name for entry in entries for concept_id in entry.concept_ids}


def read_entries(path: StrPath, domain: str) -> tuple[Entry, ...]:
    """A list in the format of the built-in ones. A row needs a name or a concept id."""
    return tuple(entry_from(row, domain, place) for place, row in read_rows(path, ENTRY_COLUMNS))


def entry_from(row: dict[str, Any], domain: str, place: str) -> Entry:
    """The entry in a row of `ENTRY_COLUMNS`."""
    ids = split_cell(row["concept_ids"])
    kind = (row["kind"] or "reaction").lower()
    if not row["name"] and not ids:
        raise InputError(f"{place}: needs a name or a concept id")
    if not all(text.removesuffix("+").isdecimal() and len(text) < 19 for text in ids):
        raise InputError(f"{place}: concept_ids must be whole numbers separated by |")
    if kind not in ("reaction", "condition"):
        raise InputError(f"{place}: kind must be reaction or condition")
    if not 0 <= (row["gap_days"] or 0) <= LONGEST_GAP_DAYS:
        raise InputError(f"{place}: gap_days must be from 0 to {LONGEST_GAP_DAYS}")
    return Entry(
        name=row["name"] or f"Concept {ids[0].removesuffix('+')}",
        domain=domain,
        synonyms=split_cell(row["synonyms"]) + split_cell(row["narrower"]),
        narrower=split_cell(row["narrower"]),
        concept_ids=tuple(int(text.removesuffix("+")) for text in ids),
        codes=_codes(row, _CODE_COLUMNS),
        icd_prefixes=_codes(row, _PREFIX_COLUMNS),
        ancestor_ids=tuple(int(text[:-1]) for text in ids if text.endswith("+")),
        is_reaction=domain == "Condition" and kind == "reaction",
        gap_days=row["gap_days"],
        drug_class=row["class"],
    )


def split_cell(cell: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, (cell or "").split("|"))))


def _codes(row: dict[str, Any], columns: dict[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple((system, code) for column, system in columns.items() for code in split_cell(row[column]))
