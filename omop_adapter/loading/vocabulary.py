"""Rules for vocabulary files, whose keywords and codes every later query compares exactly."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.columns import Kind
from omop_adapter.files.conversion import Converted, convert
from omop_adapter.files.habits import FileHabits
from omop_adapter.files.layout import name_key
from omop_adapter.files.spellings import tidy
from omop_adapter.files.tabular import Batch

# A code such as 140587.0 has been through a data frame. In ICD it would be another code than 140587.
_NUMBERED_VOCABULARIES = ("SNOMED", "RxNorm", "MedDRA", "dm+d")
_VOCABULARIES = (
    *_NUMBERED_VOCABULARIES, "RxNorm Extension", "OMOP Extension", "ATC", "CVX", "NDC", "LOINC", "UCUM",
    "ICD10", "ICD10CM", "ICD10GM", "ICD10PCS", "ICD9CM", "ICD9Proc", "CPT4", "HCPCS", "None",
)  # fmt: skip
_DOMAINS = ("Condition", "Drug", "Procedure", "Device", "Measurement", "Observation", "Meas Value", "Unit")
_CLASSES = ("Ingredient", "Clinical Finding", "ATC 1st", "ATC 2nd", "ATC 3rd", "ATC 4th")
_RELATIONSHIPS = (
    "Maps to", "Maps to value", "RxNorm has ing", "Has ingredient", "Consists of", "Contains", "RxNorm is a",
    "Tradename of", "Quantified form of", "Marketed form of", "Box of", "Form of",
)  # fmt: skip


def _key(keyword: str) -> str:
    return name_key(tidy(keyword))


def _by_key(keywords: tuple[str, ...]) -> dict[str, str | None]:
    return {_key(keyword): keyword for keyword in keywords}


# R writes an empty flag as NA, in files that may have no other empty cell to show the habit.
_NO_FLAG: dict[str, str | None] = {"na": None}
_SPELLINGS = {
    "vocabulary_id": _by_key(_VOCABULARIES),
    "source_vocabulary_id": _by_key(_VOCABULARIES),
    "target_vocabulary_id": _by_key(_VOCABULARIES),
    "domain_id": _by_key(_DOMAINS),
    "concept_class_id": _by_key(_CLASSES),
    "relationship_id": _by_key(_RELATIONSHIPS),
    "reverse_relationship_id": _by_key(_RELATIONSHIPS),
    "standard_concept": _by_key(("S", "C")) | _NO_FLAG,
    "invalid_reason": _by_key(("D", "U")) | _NO_FLAG,
}


def as_athena_spells(batch: Batch, habits: FileHabits) -> Batch:
    """These rows with `Condition` for `CONDITION`, and `140587` for the RxNorm code `140587.0`."""
    columns = {name: batch.rows[name].combine_chunks() for name in batch.rows.column_names}
    for name in _SPELLINGS.keys() & columns.keys():
        columns[name] = _respelt(columns[name], _SPELLINGS[name])
    reasons: dict[int, str] = {}
    if {"concept_code", "vocabulary_id"} <= columns.keys():
        codes = _restored(columns["concept_code"], columns["vocabulary_id"], habits)
        columns["concept_code"] = codes.values
        reasons = {row: f"concept_code {error}" for row, error in codes.errors.items()}
    return Batch(pa.table(columns), batch.lines, batch.refused).refusing(reasons)


def _restored(codes: pa.Array, vocabularies: pa.Array, habits: FileHabits) -> Converted:
    codes = pc.utf8_trim_whitespace(codes)
    is_numbered = pc.is_in(vocabularies, pa.array(_NUMBERED_VOCABULARIES))
    numbers = convert(pc.if_else(is_numbered, codes, None), Kind.DIGITS, habits)
    # 250,1 may have been 250.1 or 250.10, which are different codes.
    is_changed = pc.and_(pc.starts_with(vocabularies, "ICD"), pc.match_substring(codes, ","))
    error = ValueError("has a decimal comma, so a spreadsheet has changed it; load the file as downloaded")
    changed = dict.fromkeys(pc.indices_nonzero(is_changed).to_pylist(), error)
    return Converted(pc.coalesce(numbers.values, codes), numbers.errors | changed)


def _respelt(keywords: pa.Array, spellings: dict[str, str | None]) -> pa.Array:
    encoded = keywords.dictionary_encode()
    distinct = [spellings.get(_key(keyword), keyword) for keyword in encoded.dictionary.to_pylist()]
    return pa.array(distinct, pa.string()).take(encoded.indices)


def refuse_another_release(db: Database, source_name: str) -> None:
    """Compare the staged VOCABULARY rows with those present.

    A download leaves out the mappings that were withdrawn, so on top of an older one it would leave a code
    mapped to both its old concept and its new one.
    """
    for releases in db.fetch("load/changed_release").to_pylist():
        raise InputError(
            f"{source_name}: is of the vocabulary release {releases['offered']}, but {releases['loaded']} is "
            "loaded, and its withdrawn mappings would stay in force. Load the new vocabulary with --replace."
        )
