"""The ledger of rows that Sequela wrote in CDM form."""

from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class WrittenRow(ResultTable, table=True):
    """A row in CDM form that Sequela wrote. It is never read back as evidence."""

    indexes: ClassVar = [["fingerprint"]]

    run_id: int = Field(description="The run that wrote it.")
    schema_name: str = Field(description="The schema it was written to.")
    table_name: str = Field(primary_key=True, description="note, observation, fact_relationship or cohort.")
    row_id: int = Field(
        primary_key=True, description="Its id; for a link, fact_id_1; for an entry, its cohort's."
    )
    fingerprint: int = Field(primary_key=True, description="A hash of its content, checked before deleting.")
