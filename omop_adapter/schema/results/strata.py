"""Groups of similar visits, or of similar persons."""

from sqlmodel import Field

from omop_adapter.schema.results.store import StoreTable


class Stratum(StoreTable, table=True):
    """One group of rows that resemble each other."""

    stratum_id: int = Field(primary_key=True, description="1 for the largest, then in order of size.")
    per: str = Field(description="What was grouped: visit or person.")
    label: str = Field(description="A few words on what sets it apart.")
    size: int = Field(description="Rows in it.")
    persons: int = Field(description="Distinct persons in it.")
    share: float = Field(description="Its share of all rows, from 0 to 1.")
    silhouette: float | None = Field(
        description="How well it stands apart, from -1 to 1. Under 0.25 it is a slice, not a natural group."
    )


class StratumFeature(StoreTable, table=True):
    """One feature that sets a stratum apart from all other rows."""

    stratum_id: int = Field(primary_key=True, description="The stratum.")
    rank: int = Field(primary_key=True, description="1 for the feature that sets it apart most.")
    feature_id: int = Field(description="The feature.")
    name: str = Field(description="Its name.")
    domain: str = Field(description="Its family.")
    measure: str = Field(description="share (of rows that have it, 0 to 1) or mean (where measured).")
    unit: str | None = Field(description="Unit of a mean.")
    inside: float = Field(description="That measure in the stratum.")
    outside: float = Field(description="That measure in all other rows.")
    effect_size: float = Field(description="Cohen's h for a share, Cohen's d for a mean. 0.8 is large.")


class StratumMember(StoreTable, table=True):
    """The stratum of one row of the store."""

    row_id: int = Field(primary_key=True, description="The row; see store_row.")
    stratum_id: int = Field(description="Its stratum.")
    person_id: int = Field(description="The person.")
    visit_occurrence_id: int | None = Field(description="The visit, if visits were grouped.")


class StratumPoint(StoreTable, table=True):
    """One row of a random sample, placed on a plane for plotting. It holds no identifier."""

    point: int = Field(primary_key=True, description="Position in the sample.")
    stratum_id: int = Field(description="Its stratum.")
    x: float = Field(description="Position along the direction in which strata differ most.")
    y: float = Field(description="Position along the next such direction.")
