"""How complete and how believable the data behind the store are."""

from sqlmodel import Field

from omop_adapter.schema.results.store import StoreTable


class FeatureQuality(StoreTable, table=True):
    """The distribution of one feature. Counts and flags include the rows where they are zero."""

    per: str = Field(primary_key=True, description="The matrix: visit or person.")
    feature_id: int = Field(primary_key=True, description="The feature.")
    name: str = Field(description="Its name.")
    domain: str = Field(description="Its family.")
    statistic: str = Field(description="What its value is.")
    unit: str | None = Field(description="Its unit.")
    row_count: int = Field(description="Rows in the matrix.")
    observed: int = Field(description="Rows that have a value.")
    nonzero: int = Field(description="Rows whose value is not zero.")
    missing_share: float = Field(description="Share of rows without a value, from 0 to 1.")
    mean: float = Field(description="Mean of the values.")
    sd: float | None = Field(description="Sample standard deviation; needs two values.")
    minimum: float = Field(description="Smallest value.")
    lower_quartile: float = Field(description="25th percentile, interpolated.")
    median: float = Field(description="Median.")
    upper_quartile: float = Field(description="75th percentile, interpolated.")
    maximum: float = Field(description="Largest value.")
    outliers: int | None = Field(
        description="Values over 1.5 interquartile ranges outside the quartiles. Not for counts and flags."
    )


class QualityFinding(StoreTable, table=True):
    """One kind of flaw in the records, and how many have it. A finding removes no record."""

    kind: str = Field(description="missing, unmapped, implausible or kept_apart.")
    rule: str = Field(primary_key=True, description="The check that found it, such as unit_missing.")
    domain: str = Field(primary_key=True, description="The kind of record.")
    concept_id: int | None = Field(primary_key=True, description="The concept, if it concerns only one.")
    name: str = Field(description="Name of that concept, or else the domain.")
    records: int = Field(description="Records with the flaw.")
    out_of: int = Field(description="Records that were checked.")
    message: str = Field(description="The finding as a sentence.")
