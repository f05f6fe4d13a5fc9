"""The ledger of rows that Sequela wrote in CDM form."""

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class WrittenRow(ResultTable, table=True):
    """A NOTE, OBSERVATION or FACT_RELATIONSHIP row that Sequela wrote. It is never read back as evidence."""

    run_id: int = Field(description="The run that wrote it.")
    schema_name: str = Field(description="The schema it was written to.")
    table_name: str = Field(primary_key=True, description="note, observation or fact_relationship.")
    row_id: int = Field(primary_key=True, description="Its id; for a link, fact_id_1.")
    fingerprint: int = Field(primary_key=True, description="A hash of its content, checked before deleting.")
