"""What declared studies found. The views show every study, each as last run."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class StudyTable(RunTable):
    """A table that `sequela analyze` publishes under the study's name."""

    step: ClassVar[str] = "analysis"
    shows_every_name: ClassVar[bool] = True

    study: str = Field(description="The name of the study.")


class Study(StudyTable, table=True):
    """One study."""

    title: str = Field(description="Its title.")
    description: str = Field(description="What it is about, in its author's words.")
    data: str = Field(description="Where its rows came from, and how many were kept.")
    definition: str = Field(description="Its steps and outputs, as JSON.")


class StudyStep(StudyTable, table=True):
    """One step of a study."""

    step_number: int = Field(primary_key=True, description="Its place in the file, from 1.")
    title: str = Field(description="Its title, or else its function.")
    function_name: str = Field(description="What it called, such as tl.leiden.")
    parameters: str = Field(description="The parameters it was given, seed included, as JSON.")
    row_count: int = Field(description="Rows of the data after it.")
    feature_count: int = Field(description="Features of the data after it.")
    remark: str | None = Field(description="Its warnings, and any result that was not stored.")
    seconds: float = Field(description="How long it took.")


class StudyValue(StudyTable, table=True):
    """One cell of a table that a step gave. Empty cells have no row."""

    step_number: int = Field(primary_key=True, description="The step.")
    step_title: str = Field(description="Its title, or else its function.")
    table_name: str = Field(primary_key=True, description="Which of the step's tables.")
    row_number: int = Field(primary_key=True, description="The place of the row, from 1.")
    row_kind: str | None = Field(description="What the table's row names are, such as time or group.")
    row_name: str | None = Field(description="What the row is about, such as a feature or a group.")
    column_number: int = Field(primary_key=True, description="The place of the column, from 1.")
    column_name: str = Field(description="What the value is.")
    value_as_number: float | None = Field(description="The value, if it is a number.")
    value_as_string: str | None = Field(description="The value, if it is not.")


class StudyFigure(StudyTable, table=True):
    """One plot that a step drew."""

    step_number: int = Field(primary_key=True, description="The step.")
    png: str = Field(description="The picture, as PNG in base 64.")


class StudyLabel(StudyTable, table=True):
    """The label or score that a study gave one row of its data."""

    output_name: str = Field(primary_key=True, description="The name of the output.")
    row_name: str = Field(primary_key=True, description="The row's name in the data.")
    person_id: int | None = Field(description="The person, if the data came from a store.")
    visit_occurrence_id: int | None = Field(description="The visit, if the rows are visits.")
    index_date: date | None = Field(description="The row's index date; for a visit, its start.")
    value_as_number: float | None = Field(description="The score.")
    value_as_string: str | None = Field(description="The label.")


class StudyCohort(StudyTable, table=True):
    """One stratum that a study wrote to the COHORT table of the results schema."""

    cohort_definition_id: int = Field(primary_key=True, description="Its id there: negative, and stable.")
    output_name: str = Field(description="The name of the output.")
    label: str = Field(description="The label that its rows share.")
    subjects: int = Field(description="Persons in it.")
    entries: int = Field(description="Its COHORT rows, once overlapping spans are joined.")
