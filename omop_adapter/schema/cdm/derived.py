"""Eras, episodes and cohorts that a site derived from its records."""

from datetime import date, datetime

from sqlmodel import Field

from omop_adapter.schema.base import CdmTable


class DrugEra(CdmTable, table=True):
    drug_era_id: int = Field(primary_key=True)
    person_id: int
    drug_concept_id: int
    drug_era_start_date: date
    drug_era_end_date: date
    drug_exposure_count: int | None = None
    gap_days: int | None = None


class DoseEra(CdmTable, table=True):
    dose_era_id: int = Field(primary_key=True)
    person_id: int
    drug_concept_id: int
    unit_concept_id: int
    dose_value: float
    dose_era_start_date: date
    dose_era_end_date: date


class ConditionEra(CdmTable, table=True):
    condition_era_id: int = Field(primary_key=True)
    person_id: int
    condition_concept_id: int
    condition_era_start_date: date
    condition_era_end_date: date
    condition_occurrence_count: int | None = None


class Episode(CdmTable, table=True):
    episode_id: int = Field(primary_key=True)
    person_id: int
    episode_concept_id: int
    episode_start_date: date
    episode_start_datetime: datetime | None = None
    episode_end_date: date | None = None
    episode_end_datetime: datetime | None = None
    episode_parent_id: int | None = None
    episode_number: int | None = None
    episode_object_concept_id: int
    episode_type_concept_id: int
    episode_source_value: str | None = None
    episode_source_concept_id: int | None = None


class EpisodeEvent(CdmTable, table=True):
    episode_id: int = Field(primary_key=True)
    event_id: int = Field(primary_key=True)
    episode_event_field_concept_id: int = Field(primary_key=True)


class Cohort(CdmTable, table=True):
    cohort_definition_id: int = Field(primary_key=True)
    subject_id: int = Field(primary_key=True)
    cohort_start_date: date = Field(primary_key=True)
    cohort_end_date: date


class CohortDefinition(CdmTable, table=True):
    cohort_definition_id: int = Field(primary_key=True)
    cohort_definition_name: str
    cohort_definition_description: str | None = None
    definition_type_concept_id: int
    cohort_definition_syntax: str | None = None
    subject_concept_id: int
    cohort_initiation_date: date | None = None
