"""The standardised vocabularies."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import CdmTable


class Concept(CdmTable, table=True):
    indexes: ClassVar = [["concept_id"], ["concept_code"]]

    concept_id: int = Field(primary_key=True)
    concept_name: str
    domain_id: str
    vocabulary_id: str
    concept_class_id: str
    standard_concept: str | None = None
    concept_code: str
    valid_start_date: date
    valid_end_date: date
    invalid_reason: str | None = None


class Vocabulary(CdmTable, table=True):
    vocabulary_id: str = Field(primary_key=True)
    vocabulary_name: str
    vocabulary_reference: str | None = None
    vocabulary_version: str | None = None
    vocabulary_concept_id: int


class Domain(CdmTable, table=True):
    domain_id: str = Field(primary_key=True)
    domain_name: str
    domain_concept_id: int


class ConceptClass(CdmTable, table=True):
    concept_class_id: str = Field(primary_key=True)
    concept_class_name: str
    concept_class_concept_id: int


class ConceptRelationship(CdmTable, table=True):
    indexes: ClassVar = [["concept_id_1"]]

    concept_id_1: int = Field(primary_key=True)
    concept_id_2: int = Field(primary_key=True)
    relationship_id: str = Field(primary_key=True)
    valid_start_date: date
    valid_end_date: date
    invalid_reason: str | None = None


class Relationship(CdmTable, table=True):
    relationship_id: str = Field(primary_key=True)
    relationship_name: str
    is_hierarchical: str
    defines_ancestry: str
    reverse_relationship_id: str
    relationship_concept_id: int


class ConceptSynonym(CdmTable, table=True):
    concept_id: int = Field(primary_key=True)
    concept_synonym_name: str = Field(primary_key=True)
    language_concept_id: int = Field(primary_key=True)


class ConceptAncestor(CdmTable, table=True):
    indexes: ClassVar = [["descendant_concept_id"]]

    ancestor_concept_id: int = Field(primary_key=True)
    descendant_concept_id: int = Field(primary_key=True)
    min_levels_of_separation: int
    max_levels_of_separation: int


class SourceToConceptMap(CdmTable, table=True):
    source_code: str = Field(primary_key=True)
    source_concept_id: int
    source_vocabulary_id: str = Field(primary_key=True)
    source_code_description: str | None = None
    target_concept_id: int = Field(primary_key=True)
    target_vocabulary_id: str
    valid_start_date: date
    valid_end_date: date
    invalid_reason: str | None = None


class DrugStrength(CdmTable, table=True):
    drug_concept_id: int = Field(primary_key=True)
    ingredient_concept_id: int = Field(primary_key=True)
    amount_value: float | None = None
    amount_unit_concept_id: int | None = None
    numerator_value: float | None = None
    numerator_unit_concept_id: int | None = None
    denominator_value: float | None = None
    denominator_unit_concept_id: int | None = None
    box_size: int | None = None
    valid_start_date: date
    valid_end_date: date
    invalid_reason: str | None = None
