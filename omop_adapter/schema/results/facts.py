"""What Sequela knows about CDM rows and codes that the CDM has no column for."""

from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class LocalConcept(ResultTable, table=True):
    """A code that no loaded vocabulary maps. Result tables use its id where the concept id would be 0."""

    concept_id: int = Field(
        primary_key=True, description="A hash of vocabulary and code, above 2,000,000,000."
    )
    vocabulary_id: str = Field(description="The code system, or the CDM column that the code came from.")
    concept_code: str = Field(description="The code.")
    concept_name: str | None = Field(description="Its display name, if the data gave one.")
    domain_id: str | None = Field(description="The OMOP domain that it was seen in.")


class FactDetail(ResultTable, table=True):
    """Detail about one CDM row. Rows with nothing to add have none."""

    indexes: ClassVar = [["person_id"]]

    source_table: str = Field(primary_key=True, description="The CDM table.")
    source_id: int = Field(primary_key=True, description="The row's id in it.")
    person_id: int = Field(description="The patient.")
    precision: str | None = Field(description="How well its date is known: day, stay, month or year.")
    end_inferred: bool | None = Field(description="Whether its end date was inferred.")
    indication_concept_id: int | None = Field(description="The stated reason for a drug.")
