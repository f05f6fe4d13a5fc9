"""OMOP CDM 5.4."""

from omop_adapter.schema.base import CdmTable, tables_under
from omop_adapter.schema.cdm import clinical, derived, health_system, people, vocabulary

CDM_TABLES: dict[str, type[CdmTable]] = tables_under(CdmTable)

VOCABULARY_TABLES = frozenset(
    name for name, model in CDM_TABLES.items() if model.__module__ == vocabulary.__name__
)

# Columns that CDM 5.4 renamed, from their earlier name. Each new name occurs in visit tables only.
RENAMED_COLUMNS = {
    "admitting_source_concept_id": "admitted_from_concept_id",
    "admitting_source_value": "admitted_from_source_value",
    "discharge_to_concept_id": "discharged_to_concept_id",
    "discharge_to_source_value": "discharged_to_source_value",
    "visit_detail_parent_id": "parent_visit_detail_id",
}

__all__ = [
    "CDM_TABLES",
    "RENAMED_COLUMNS",
    "VOCABULARY_TABLES",
    "clinical",
    "derived",
    "health_system",
    "people",
    "vocabulary",
]
