"""What was recorded about a patient."""

from datetime import date, datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import CdmTable


class ConditionOccurrence(CdmTable, table=True):
    indexes: ClassVar = [["condition_occurrence_id"]]

    condition_occurrence_id: int = Field(primary_key=True)
    person_id: int
    condition_concept_id: int
    condition_start_date: date
    condition_start_datetime: datetime | None = None
    condition_end_date: date | None = None
    condition_end_datetime: datetime | None = None
    condition_type_concept_id: int
    condition_status_concept_id: int | None = None
    stop_reason: str | None = None
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    condition_source_value: str | None = None
    condition_source_concept_id: int | None = None
    condition_status_source_value: str | None = None


class DrugExposure(CdmTable, table=True):
    indexes: ClassVar = [["drug_exposure_id"]]

    drug_exposure_id: int = Field(primary_key=True)
    person_id: int
    drug_concept_id: int
    drug_exposure_start_date: date
    drug_exposure_start_datetime: datetime | None = None
    drug_exposure_end_date: date
    drug_exposure_end_datetime: datetime | None = None
    verbatim_end_date: date | None = None
    drug_type_concept_id: int
    stop_reason: str | None = None
    refills: int | None = None
    quantity: float | None = None
    days_supply: int | None = None
    sig: str | None = None
    route_concept_id: int | None = None
    lot_number: str | None = None
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    drug_source_value: str | None = None
    drug_source_concept_id: int | None = None
    route_source_value: str | None = None
    dose_unit_source_value: str | None = None


class ProcedureOccurrence(CdmTable, table=True):
    procedure_occurrence_id: int = Field(primary_key=True)
    person_id: int
    procedure_concept_id: int
    procedure_date: date
    procedure_datetime: datetime | None = None
    procedure_end_date: date | None = None
    procedure_end_datetime: datetime | None = None
    procedure_type_concept_id: int
    modifier_concept_id: int | None = None
    quantity: int | None = None
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    procedure_source_value: str | None = None
    procedure_source_concept_id: int | None = None
    modifier_source_value: str | None = None


class DeviceExposure(CdmTable, table=True):
    device_exposure_id: int = Field(primary_key=True)
    person_id: int
    device_concept_id: int
    device_exposure_start_date: date
    device_exposure_start_datetime: datetime | None = None
    device_exposure_end_date: date | None = None
    device_exposure_end_datetime: datetime | None = None
    device_type_concept_id: int
    unique_device_id: str | None = None
    production_id: str | None = None
    quantity: int | None = None
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    device_source_value: str | None = None
    device_source_concept_id: int | None = None
    unit_concept_id: int | None = None
    unit_source_value: str | None = None
    unit_source_concept_id: int | None = None


class Measurement(CdmTable, table=True):
    indexes: ClassVar = [["measurement_id"]]

    measurement_id: int = Field(primary_key=True)
    person_id: int
    measurement_concept_id: int
    measurement_date: date
    measurement_datetime: datetime | None = None
    measurement_time: str | None = None
    measurement_type_concept_id: int
    operator_concept_id: int | None = None
    value_as_number: float | None = None
    value_as_concept_id: int | None = None
    unit_concept_id: int | None = None
    range_low: float | None = None
    range_high: float | None = None
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    measurement_source_value: str | None = None
    measurement_source_concept_id: int | None = None
    unit_source_value: str | None = None
    unit_source_concept_id: int | None = None
    value_source_value: str | None = None
    measurement_event_id: int | None = None
    meas_event_field_concept_id: int | None = None


class Observation(CdmTable, table=True):
    indexes: ClassVar = [["observation_id"]]

    observation_id: int = Field(primary_key=True)
    person_id: int
    observation_concept_id: int
    observation_date: date
    observation_datetime: datetime | None = None
    observation_type_concept_id: int
    value_as_number: float | None = None
    value_as_string: str | None = None
    value_as_concept_id: int | None = None
    qualifier_concept_id: int | None = None
    unit_concept_id: int | None = None
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    observation_source_value: str | None = None
    observation_source_concept_id: int | None = None
    unit_source_value: str | None = None
    qualifier_source_value: str | None = None
    value_source_value: str | None = None
    observation_event_id: int | None = None
    obs_event_field_concept_id: int | None = None


class Note(CdmTable, table=True):
    indexes: ClassVar = [["note_id"]]

    note_id: int = Field(primary_key=True)
    person_id: int
    note_date: date
    note_datetime: datetime | None = None
    note_type_concept_id: int
    note_class_concept_id: int
    note_title: str | None = None
    note_text: str
    encoding_concept_id: int
    language_concept_id: int
    provider_id: int | None = None
    visit_occurrence_id: int | None = None
    visit_detail_id: int | None = None
    note_source_value: str | None = None
    note_event_id: int | None = None
    note_event_field_concept_id: int | None = None


class NoteNlp(CdmTable, table=True):
    note_nlp_id: int = Field(primary_key=True)
    note_id: int
    section_concept_id: int | None = None
    snippet: str | None = None
    offset: str | None = None
    lexical_variant: str
    note_nlp_concept_id: int | None = None
    note_nlp_source_concept_id: int | None = None
    nlp_system: str | None = None
    nlp_date: date
    nlp_datetime: datetime | None = None
    term_exists: str | None = None
    term_temporal: str | None = None
    term_modifiers: str | None = None


class Specimen(CdmTable, table=True):
    specimen_id: int = Field(primary_key=True)
    person_id: int
    specimen_concept_id: int
    specimen_type_concept_id: int
    specimen_date: date
    specimen_datetime: datetime | None = None
    quantity: float | None = None
    unit_concept_id: int | None = None
    anatomic_site_concept_id: int | None = None
    disease_status_concept_id: int | None = None
    specimen_source_id: str | None = None
    specimen_source_value: str | None = None
    unit_source_value: str | None = None
    anatomic_site_source_value: str | None = None
    disease_status_source_value: str | None = None


class FactRelationship(CdmTable, table=True):
    indexes: ClassVar = [["fact_id_1"]]

    domain_concept_id_1: int = Field(primary_key=True)
    fact_id_1: int = Field(primary_key=True)
    domain_concept_id_2: int = Field(primary_key=True)
    fact_id_2: int = Field(primary_key=True)
    relationship_concept_id: int = Field(primary_key=True)
