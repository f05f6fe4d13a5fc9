"""What the server keeps: changes waiting to be loaded, tokens, and who saw which patient."""

from datetime import datetime

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class Inbox(ResultTable, table=True):
    """A change that was acknowledged and is not applied yet. Applying it removes the row."""

    message_id: int = Field(primary_key=True, description="Grows in the order of arrival.")
    received_at: datetime = Field(description="When it arrived, in UTC.")
    kind: str = Field(description="resource, delete, fetch (only its id came) or poll (something changed).")
    reference: str | None = Field(description="Type/id. A delete may add /_history/version.")
    body: str | None = Field(description="One resource or a Bundle, as JSON.")


class AccessToken(ResultTable, table=True):
    """A named token for the server. The token itself is not kept."""

    digest: str = Field(primary_key=True, description="The token's SHA-256.")
    name: str = Field(description="Who or what holds it, as the audit trail names them.")
    rights: str = Field(description="Some of send, read and review, with spaces between.")
    created_at: datetime = Field(description="When it was made, in UTC.")
    expires_at: datetime | None = Field(description="When it stops working, if ever.")
    revoked_at: datetime | None = Field(description="When it was revoked.")


class AuditEntry(ResultTable, table=True):
    """One look at one patient, or one change of access. It is stored before the answer is sent."""

    entry_id: int = Field(primary_key=True, description="Grows with time.")
    seen_at: datetime = Field(description="When, in UTC.")
    caller: str = Field(description="The name of the token.")
    address: str | None = Field(description="The network address that asked.")
    person_id: int | None = Field(description="The patient, if the entry concerns one.")
    what: str = Field(description="What was shown or done.")
