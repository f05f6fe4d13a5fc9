"""The feature store: its rows, its features and the cells that were observed."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class StoreTable(RunTable):
    """A table that is published together with the store."""

    step: ClassVar[str] = "store"


class Store(StoreTable, table=True):
    """One matrix of a store. The matrix that analyses use by default has `preferred` set."""

    per: str = Field(primary_key=True, description="What a row stands for: visit or person.")
    preferred: bool = Field(description="Whether strata are drawn from this matrix.")
    row_count: int = Field(description="Rows, empty ones included.")
    feature_count: int = Field(description="Features with at least one cell.")
    cell_count: int = Field(description="Cells that were observed.")
    events_read: int = Field(description="Events of the persons in the store, drugs as ingredients.")
    events_used: int = Field(description="Events that reached a cell, once for each row and window.")
    settings: str = Field(description="The settings as JSON, without person ids or their dates.")


class StoreRow(StoreTable, table=True):
    """One row of a matrix: a visit, or a person at an index date."""

    per: str = Field(primary_key=True, description="The matrix: visit or person.")
    row_id: int = Field(primary_key=True, description="Position in the matrix, from 0.")
    person_id: int = Field(description="The person.")
    visit_occurrence_id: int | None = Field(description="The visit, in the matrix of visits.")
    index_date: date | None = Field(description="Day 0 of the row's windows, and the day its age is for.")


class Feature(StoreTable, table=True):
    """One column of the store."""

    feature_id: int = Field(primary_key=True, description="A hash of what it measures, stable across runs.")
    name: str = Field(description="A readable name, unique within the run.")
    domain: str = Field(description="Its family, such as condition, drug, measurement or outcome.")
    concept_id: int | None = Field(description="The concept; none for age, length of stay and the like.")
    concept_name: str = Field(description="The name without statistic, unit or window.")
    vocabulary_id: str | None = Field(description="Vocabulary of the concept.")
    concept_code: str | None = Field(description="Code of the concept in that vocabulary.")
    value_concept_id: int | None = Field(description="The coded result, such as Positive, that it counts.")
    grouped: bool = Field(description="Whether other concepts were rolled up into it.")
    statistic: str = Field(description="What the value is, such as count, mean, slope or age.")
    unit: str | None = Field(description="Unit of the value. Results that gave none have their own feature.")
    first_day: int | None = Field(description="First day of its window, counted from the index date.")
    last_day: int | None = Field(description="Last day of its window. Without a window both are empty.")
    absent_means: str = Field(description="What a row without a cell holds: zero or missing.")


class VisitFeature(StoreTable, table=True):
    """One observed cell of the visit-by-feature matrix, measured zeros included."""

    row_id: int = Field(primary_key=True, description="The row; see store_row.")
    visit_occurrence_id: int = Field(description="The visit.")
    person_id: int = Field(description="Whose visit it is.")
    feature_id: int = Field(primary_key=True, description="The feature.")
    value: float = Field(description="Its value, in the feature's unit.")


class PersonFeature(StoreTable, table=True):
    """One observed cell of the person-by-feature matrix, measured zeros included."""

    row_id: int = Field(primary_key=True, description="The row; see store_row.")
    person_id: int = Field(description="The person.")
    index_date: date | None = Field(description="Tells apart a person's several entries into a cohort.")
    feature_id: int = Field(primary_key=True, description="The feature.")
    value: float = Field(description="Its value, in the feature's unit.")
