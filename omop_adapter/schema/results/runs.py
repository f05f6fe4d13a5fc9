"""What was run, what it read, and which runs readers see."""

from datetime import datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable, RunTable


class Installation(ResultTable, table=True):
    """One row that describes this results schema."""

    format_version: int = Field(primary_key=True, description="Version of the stored format.")
    cdm_schema: str = Field(description="The CDM schema that these results are about.")
    owns_cdm: bool = Field(description="Whether Sequela created that schema. A site's own is read-only.")


class Run(ResultTable, table=True):
    """One command that changed the database."""

    run_id: int = Field(primary_key=True, description="Counts up from 1.")
    command: str = Field(description="The command, such as run, load or adr.")
    name: str = Field(description="The name its results are published under; main by default.")
    settings: str = Field(description="The settings, as JSON.")
    seed: int | None = Field(description="Seed of everything random in the run.")
    versions: str = Field(description="Versions of Sequela, Python and the engine, as JSON.")
    started_at: datetime = Field(description="Start, in UTC.")
    finished_at: datetime | None = Field(description="End, in UTC; NULL if it was interrupted.")
    records_read: int = Field(description="Input records read: those kept plus those set aside.")
    records_kept: int = Field(description="Input records kept.")
    records_set_aside: int = Field(description="Input records set aside; see rejected_record.")


class RunStep(ResultTable, table=True):
    """One step of a run."""

    run_id: int = Field(primary_key=True, description="The run.")
    position: int = Field(description="Order of the step within the run.")
    step: str = Field(primary_key=True, description="The step, such as notes or strata.")
    done: bool = Field(description="False if the data were too thin for it.")
    outcome: str = Field(description="What it produced, or why it could not.")
    seconds: float = Field(description="How long it took.")


class Publication(ResultTable, table=True):
    """The run that readers see, for each name and step."""

    name: str = Field(primary_key=True, description="main, which the views show, or a run kept beside it.")
    step: str = Field(primary_key=True, description="The group of tables: integrity, store, adr or analysis.")
    run_id: int = Field(description="The run whose rows to read in the all_ tables.")


class RecordCount(ResultTable, table=True):
    """How many records of one type the latest load of an input held."""

    run_id: int = Field(description="The run that loaded it.")
    source: str = Field(primary_key=True, description="The file, or archive member.")
    record_type: str = Field(primary_key=True, description="OMOP table or FHIR resource type.")
    records_read: int = Field(description="Records read. Those not in rejected_record were kept.")


class RejectedRecord(ResultTable, table=True):
    """An input record that was set aside. Loading its file again replaces the file's rows."""

    run_id: int = Field(description="The run that set it aside.")
    source: str = Field(primary_key=True, description="The file, or archive member.")
    record_type: str = Field(description="OMOP table or FHIR resource type.")
    place: str = Field(primary_key=True, description="Its line, row or entry in the source.")
    reason: str = Field(description="Why it was set aside.")


class IntegrityFinding(RunTable, table=True):
    """Rows of a CDM table that break a key or lack what the standard requires. They are kept."""

    step: ClassVar[str] = "integrity"

    table_name: str = Field(primary_key=True, description="The CDM table.")
    finding: str = Field(primary_key=True, description="What is wrong, completing 'so many rows ...'.")
    row_count: int = Field(description="How many rows.")
