"""What the loader asks of each CDM table: its columns, its key, and what a row cannot do without."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from omop_adapter.files.columns import ARROW_TYPES, Column, Kind
from omop_adapter.schema.cdm import CDM_TABLES, RENAMED_COLUMNS

# The dated facts of a patient: the column that says what happened, and the one that says when.
FACTS: dict[str, tuple[str | None, str]] = {
    "observation_period": (None, "observation_period_start_date"),
    "death": (None, "death_date"),
    "visit_occurrence": ("visit_concept_id", "visit_start_date"),
    "visit_detail": ("visit_detail_concept_id", "visit_detail_start_date"),
    "condition_occurrence": ("condition_concept_id", "condition_start_date"),
    "drug_exposure": ("drug_concept_id", "drug_exposure_start_date"),
    "procedure_occurrence": ("procedure_concept_id", "procedure_date"),
    "device_exposure": ("device_concept_id", "device_exposure_start_date"),
    "measurement": ("measurement_concept_id", "measurement_date"),
    "observation": ("observation_concept_id", "observation_date"),
    "specimen": ("specimen_concept_id", "specimen_date"),
    "condition_era": ("condition_concept_id", "condition_era_start_date"),
    "drug_era": ("drug_concept_id", "drug_era_start_date"),
    "dose_era": ("drug_concept_id", "dose_era_start_date"),
}

# Where the declared key is absent from older versions, or often left empty.
_KEYS = {
    "metadata": ("name",),
    "concept_synonym": ("concept_id", "concept_synonym_name"),
}
# Without these a file is of no use, though single rows may leave them empty.
_NEEDED_IN_HEADER = {"person": "year_of_birth", "note": "note_text", "concept": "concept_name"}

_EARLIER_NAMES = {new: old for old, new in RENAMED_COLUMNS.items()} | {
    # CDM 5.2's name, and a misspelling in the official 5.3 DDL.
    "modifier_source_value": "qualifier_source_value",
    "revenue_code_source_value": "reveue_code_source_value",
}
# Offsets point into a note's text, and a code may really be `NA`.
_VERBATIM = frozenset({"note_text", "snippet", "concept_code"})
_KINDS = {arrow_type: kind for kind, arrow_type in ARROW_TYPES.items() if kind is not Kind.VERBATIM}


@dataclass(frozen=True)
class TableRules:
    """`key` is what a later load replaces rows by: the table's own key, and the person where there is one."""

    name: str
    columns: dict[str, Column]
    key: tuple[str, ...]
    concept: str | None
    date: str | None

    @property
    def needed_in_header(self) -> list[tuple[Column, ...]]:
        """The header must have one column of each group."""
        names = [*self.key, self.concept, _NEEDED_IN_HEADER.get(self.name)]
        groups: list[tuple[Column, ...]] = [(self.columns[name],) for name in names if name]
        if self.date:
            groups.append(
                tuple(self.columns[n] for n in (self.date, f"{self.date}time") if n in self.columns)
            )
        return groups


@cache
def rules_for(table: str) -> TableRules:
    schema = CDM_TABLES[table].arrow_schema()
    key = _KEYS.get(table) or tuple(CDM_TABLES[table].key_columns())
    if "person_id" in schema.names and "person_id" not in key:
        key = (*key, "person_id")
    columns = {
        field.name: Column(
            field.name,
            Kind.VERBATIM if field.name in _VERBATIM else _KINDS[field.type],
            aliases=(_EARLIER_NAMES[field.name],) if field.name in _EARLIER_NAMES else (),
            required=field.name in key,
        )
        for field in schema
    }
    return TableRules(table, columns, key, *FACTS.get(table, (None, None)))
