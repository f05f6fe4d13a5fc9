"""What was read from a FHIR server, sent to it, and shown in its EHR."""

from datetime import datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class FhirServer(ResultTable, table=True):
    """A server that has been read."""

    server: str = Field(primary_key=True, description="Its base URL.")
    source_name: str = Field(description="The source that its data are loaded under; empty if unnamed.")


class FhirCursor(ResultTable, table=True):
    """How far one resource type has been read from a server."""

    server: str = Field(primary_key=True, description="The server's base URL.")
    selection: str = Field(primary_key=True, description="An export's group and filters; empty for all.")
    resource_type: str = Field(primary_key=True, description="The type.")
    read_until: datetime = Field(
        description="All changes before this are stored. UTC, by the server's clock."
    )


class SentFinding(ResultTable, table=True):
    """A highly probable reaction that is, or may be, on a FHIR server. The row goes once it is withdrawn."""

    indexes: ClassVar = [["person_id"]]

    server: str = Field(primary_key=True, description="The server's base URL.")
    finding_id: str = Field(primary_key=True, description="The id of its DetectedIssue.")
    person_id: int = Field(description="The patient.")
    digest: int | None = Field(description="A hash of what was last sent; NULL for a withdrawal.")
    state: str = Field(description="sending, sent or refused.")
    reason: str | None = Field(description="Why it was refused.")
    changed_at: datetime = Field(description="When it reached this state, in UTC.")


class CdsCard(ResultTable, table=True):
    """A card that was shown in the EHR."""

    card_id: str = Field(primary_key=True, description="Its uuid.")
    shown_at: datetime = Field(description="When, in UTC.")
    hook: str = Field(description="patient-view or order-sign.")
    user_id: str | None = Field(description="The EHR's user.")
    person_id: int | None = Field(description="The patient, if known here.")
    kind: str = Field(description="Which card, such as ordered-again or not-on-leaflet.")
    drug_concept_id: int | None = Field(description="The ingredient, if the card is about one.")


class CdsFeedback(ResultTable, table=True):
    """What a clinician did with a card. It changes no belief."""

    card_id: str = Field(primary_key=True, description="See cds_card.")
    outcome: str = Field(primary_key=True, description="accepted or overridden.")
    outcome_at: datetime = Field(primary_key=True, description="When, in UTC.")
    reason: str | None = Field(description="The code of the reason for overriding.")
    comment: str | None = Field(description="The clinician's words, which may hold patient data.")
    caller: str = Field(description="The token or issuer that reported it.")
