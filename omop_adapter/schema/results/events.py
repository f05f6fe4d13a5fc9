"""What became of the CDM's facts: how many could be used, and the eras derived from them."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class EventCoverage(RunTable, table=True):
    """How many of one domain's facts became dated events, and how well those are coded."""

    step: ClassVar[str] = "store"

    domain: str = Field(primary_key=True, description="condition, drug, measurement, mention and so on.")
    records: int = Field(description="Facts in the CDM: the events plus the three kinds left out.")
    without_person: int = Field(description="Left out because their patient is not in PERSON.")
    without_date: int = Field(description="Left out because they have no date.")
    without_code: int = Field(description="Left out because they have no concept and no source value.")
    events: int = Field(description="Facts used.")
    concepts: int = Field(description="Distinct concepts.")
    mapped: int = Field(description="Events with a standard concept.")
    named: int = Field(description="Events whose concept has a readable name.")
    with_visit: int = Field(description="Events that belong to a visit.")
    visit_assigned: int = Field(description="Of those, the ones given their visit by date.")
    dated_to_day: int = Field(description="Events whose day is known, not only their stay, month or year.")


class DrugEra(RunTable, table=True):
    """A stretch of one ingredient's use, across gaps of up to 30 days."""

    step: ClassVar[str] = "store"

    person_id: int = Field(primary_key=True, description="The patient.")
    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    drug_era_start_date: date = Field(primary_key=True, description="First day.")
    drug_era_end_date: date = Field(description="Last day.")
    drug_exposure_count: int = Field(description="Exposures merged.")
    gap_days: int = Field(description="Days in the era that no exposure covers.")
    end_inferred: bool = Field(description="Whether the last day was inferred, not recorded.")


class ConditionEra(RunTable, table=True):
    """A stretch of one condition, across gaps of up to 30 days."""

    step: ClassVar[str] = "store"
    indexes: ClassVar = [["condition_concept_id"]]

    person_id: int = Field(primary_key=True, description="The patient.")
    condition_concept_id: int = Field(primary_key=True, description="The condition.")
    condition_name: str = Field(description="Its name.")
    condition_era_start_date: date = Field(primary_key=True, description="First day.")
    condition_era_end_date: date = Field(description="Last day.")
    condition_occurrence_count: int = Field(description="Records merged.")
