"""Who the patients are, and when they were observed."""

from datetime import date, datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import CdmTable


class Person(CdmTable, table=True):
    person_id: int = Field(primary_key=True)
    gender_concept_id: int
    year_of_birth: int
    month_of_birth: int | None = None
    day_of_birth: int | None = None
    birth_datetime: datetime | None = None
    race_concept_id: int
    ethnicity_concept_id: int
    location_id: int | None = None
    provider_id: int | None = None
    care_site_id: int | None = None
    person_source_value: str | None = None
    gender_source_value: str | None = None
    gender_source_concept_id: int | None = None
    race_source_value: str | None = None
    race_source_concept_id: int | None = None
    ethnicity_source_value: str | None = None
    ethnicity_source_concept_id: int | None = None


class ObservationPeriod(CdmTable, table=True):
    observation_period_id: int = Field(primary_key=True)
    person_id: int
    observation_period_start_date: date
    observation_period_end_date: date
    period_type_concept_id: int


class Death(CdmTable, table=True):
    person_id: int = Field(primary_key=True)
    death_date: date
    death_datetime: datetime | None = None
    death_type_concept_id: int | None = None
    cause_concept_id: int | None = None
    cause_source_value: str | None = None
    cause_source_concept_id: int | None = None


class VisitOccurrence(CdmTable, table=True):
    indexes: ClassVar = [["visit_occurrence_id"]]

    visit_occurrence_id: int = Field(primary_key=True)
    person_id: int
    visit_concept_id: int
    visit_start_date: date
    visit_start_datetime: datetime | None = None
    visit_end_date: date
    visit_end_datetime: datetime | None = None
    visit_type_concept_id: int
    provider_id: int | None = None
    care_site_id: int | None = None
    visit_source_value: str | None = None
    visit_source_concept_id: int | None = None
    admitted_from_concept_id: int | None = None
    admitted_from_source_value: str | None = None
    discharged_to_concept_id: int | None = None
    discharged_to_source_value: str | None = None
    preceding_visit_occurrence_id: int | None = None


class VisitDetail(CdmTable, table=True):
    visit_detail_id: int = Field(primary_key=True)
    person_id: int
    visit_detail_concept_id: int
    visit_detail_start_date: date
    visit_detail_start_datetime: datetime | None = None
    visit_detail_end_date: date
    visit_detail_end_datetime: datetime | None = None
    visit_detail_type_concept_id: int
    provider_id: int | None = None
    care_site_id: int | None = None
    visit_detail_source_value: str | None = None
    visit_detail_source_concept_id: int | None = None
    admitted_from_concept_id: int | None = None
    admitted_from_source_value: str | None = None
    discharged_to_source_value: str | None = None
    discharged_to_concept_id: int | None = None
    preceding_visit_detail_id: int | None = None
    parent_visit_detail_id: int | None = None
    visit_occurrence_id: int
