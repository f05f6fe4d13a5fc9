"""What a server needs to score single patients, and what it did with its notifications."""

from datetime import datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable, RunTable


class AdrLookup(RunTable, table=True):
    """One column of a small table that a run learned from all patients, such as its map of ingredients."""

    step: ClassVar[str] = "adr"

    lookup: str = Field(primary_key=True, description="The small table.")
    position: int = Field(primary_key=True, description="The column's place in it.")
    column_name: str = Field(description="The column's name.")
    column_type: str = Field(description="Its Arrow type.")
    content: str = Field(description="Its values, as a JSON array.")


class Job(ResultTable, table=True):
    """Work that a server does beside its notifications."""

    job_id: int = Field(primary_key=True, description="Counts up from 1.")
    kind: str = Field(description="refit.")
    status: str = Field(description="queued, running, done or failed.")
    requested_by: str = Field(description="The caller's name, or schedule.")
    submitted_at: datetime = Field(description="When it was asked for, in UTC.")
    started_at: datetime | None = Field(description="When it began, in UTC.")
    finished_at: datetime | None = Field(description="When it ended, in UTC.")
    run_id: int | None = Field(description="The run that it made.")
    outcome: str | None = Field(description="What it produced, or why it could not.")


class Alert(ResultTable, table=True):
    """A signal whose evidence was once strong enough to hold however often the records are looked at.

    Only the server raises alerts, so this is empty until `sequela serve` has started.
    """

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    raised_at: datetime = Field(description="When it was first raised, in UTC.")
    raised_by_run_id: int = Field(description="The run that raised it.")
    log_bayes_factor: float = Field(description="Natural log of the records' support in that run.")
    stands: bool = Field(description="Whether the pair is still a signal.")
    withdrawn_at: datetime | None = Field(description="When it ceased to be one, in UTC.")


class MessageTally(ResultTable, table=True):
    """What became of the records in all notifications so far."""

    record_type: str = Field(primary_key=True, description="The FHIR resource type.")
    outcome: str = Field(primary_key=True, description="kept, or why they were set aside on arrival.")
    records: int = Field(description="How many.")


class SetAsideMessage(ResultTable, table=True):
    """One of the latest notifications of which all or part could not be used. It holds patient data."""

    position: int = Field(primary_key=True, description="Counts up as messages are set aside.")
    received_at: datetime = Field(description="When it arrived, in UTC.")
    kind: str = Field(description="resource or delete.")
    reference: str | None = Field(description="The resource that it is about, as Type/id.")
    reason: str = Field(description="What is wrong with it, or with the first of its entries that is.")
    body: str | None = Field(description="The message as it came.")
