"""Places, providers, costs and facts about the data set itself."""

from datetime import date, datetime

from sqlmodel import Field

from omop_adapter.schema.base import CdmTable


class Location(CdmTable, table=True):
    location_id: int = Field(primary_key=True)
    address_1: str | None = None
    address_2: str | None = None
    city: str | None = None
    state: str | None = None
    zip: str | None = None
    county: str | None = None
    location_source_value: str | None = None
    country_concept_id: int | None = None
    country_source_value: str | None = None
    latitude: float | None = None
    longitude: float | None = None


class CareSite(CdmTable, table=True):
    care_site_id: int = Field(primary_key=True)
    care_site_name: str | None = None
    place_of_service_concept_id: int | None = None
    location_id: int | None = None
    care_site_source_value: str | None = None
    place_of_service_source_value: str | None = None


class Provider(CdmTable, table=True):
    provider_id: int = Field(primary_key=True)
    provider_name: str | None = None
    npi: str | None = None
    dea: str | None = None
    specialty_concept_id: int | None = None
    care_site_id: int | None = None
    year_of_birth: int | None = None
    gender_concept_id: int | None = None
    provider_source_value: str | None = None
    specialty_source_value: str | None = None
    specialty_source_concept_id: int | None = None
    gender_source_value: str | None = None
    gender_source_concept_id: int | None = None


class PayerPlanPeriod(CdmTable, table=True):
    payer_plan_period_id: int = Field(primary_key=True)
    person_id: int
    payer_plan_period_start_date: date
    payer_plan_period_end_date: date
    payer_concept_id: int | None = None
    payer_source_value: str | None = None
    payer_source_concept_id: int | None = None
    plan_concept_id: int | None = None
    plan_source_value: str | None = None
    plan_source_concept_id: int | None = None
    sponsor_concept_id: int | None = None
    sponsor_source_value: str | None = None
    sponsor_source_concept_id: int | None = None
    family_source_value: str | None = None
    stop_reason_concept_id: int | None = None
    stop_reason_source_value: str | None = None
    stop_reason_source_concept_id: int | None = None


class Cost(CdmTable, table=True):
    cost_id: int = Field(primary_key=True)
    cost_event_id: int
    cost_domain_id: str
    cost_type_concept_id: int
    currency_concept_id: int | None = None
    total_charge: float | None = None
    total_cost: float | None = None
    total_paid: float | None = None
    paid_by_payer: float | None = None
    paid_by_patient: float | None = None
    paid_patient_copay: float | None = None
    paid_patient_coinsurance: float | None = None
    paid_patient_deductible: float | None = None
    paid_by_primary: float | None = None
    paid_ingredient_cost: float | None = None
    paid_dispensing_fee: float | None = None
    payer_plan_period_id: int | None = None
    amount_allowed: float | None = None
    revenue_code_concept_id: int | None = None
    revenue_code_source_value: str | None = None
    drg_concept_id: int | None = None
    drg_source_value: str | None = None


class Metadata(CdmTable, table=True):
    metadata_id: int = Field(primary_key=True)
    metadata_concept_id: int
    metadata_type_concept_id: int
    name: str
    value_as_string: str | None = None
    value_as_concept_id: int | None = None
    value_as_number: float | None = None
    metadata_date: date | None = None
    metadata_datetime: datetime | None = None


class CdmSource(CdmTable, table=True):
    cdm_source_name: str = Field(primary_key=True)
    cdm_source_abbreviation: str
    cdm_holder: str
    source_description: str | None = None
    source_documentation_reference: str | None = None
    cdm_etl_reference: str | None = None
    source_release_date: date
    cdm_release_date: date
    cdm_version: str | None = None
    cdm_version_concept_id: int
    vocabulary_version: str
