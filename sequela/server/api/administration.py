"""The owner's part: tokens and the audit trail."""

# The response types have bases made at run time, from the tables.
# mypy: disable-error-code="misc, valid-type"

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from omop_adapter.schema.results import server
from sequela.server.access import audit, tokens
from sequela.server.api.shapes import MOST_ROWS, TEXT, Given, Id, Owner, columns_of
from sequela.server.hospital import hospital_of

router = APIRouter(prefix="/api", tags=["Owner"])


class Token(columns_of(server.AccessToken, "name", "created_at", "expires_at", "revoked_at")):
    """What is known of a token, short of the token itself."""

    rights: list[str]


class NewToken(Given):
    name: str = Field(description="Who or what holds it, as the audit trail names them.")
    rights: list[Literal["send", "read", "review"]]
    days: float | None = Field(None, description="Let it expire after this many days.")


class Secret(BaseModel):
    token: str = Field(description="The token. It cannot be shown again.")


class AuditEntry(columns_of(server.AuditEntry)):
    """One look at one patient, or one change of access."""


class AuditQuery(Given):
    caller: str | None = Field(None, pattern=TEXT, description="Only this token's name.")
    person_id: Id | None = Field(None, description="Only this patient.")
    before: Id | None = Field(None, description="The last entry_id of the page before.")
    limit: int = Field(100, ge=1, le=MOST_ROWS, description="The most entries to give.")


@router.get("/tokens", response_model=list[Token])
def list_tokens(request: Request, caller: Owner) -> Any:
    """Every token that was made, the oldest first."""
    with hospital_of(request).reading() as db:
        return tokens.list_tokens(db)


@router.post("/tokens", status_code=201)
def add_token(request: Request, caller: Owner, wanted: NewToken) -> Secret:
    """Make a token."""
    with hospital_of(request).keyring.changing() as db:
        secret = tokens.add_token(db, wanted.name, wanted.rights, wanted.days)
    audit(request, caller, [None], f"made the token {wanted.name}")
    return Secret(token=secret)


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(request: Request, caller: Owner, name: str) -> None:
    """Stop a token at once, and the sessions that were begun with it."""
    with hospital_of(request).keyring.changing() as db:
        tokens.revoke_token(db, name)
    audit(request, caller, [None], f"revoked the token {name}")


@router.get("/audit", response_model=list[AuditEntry])
def read_audit_trail(request: Request, caller: Owner, asked: Annotated[AuditQuery, Query()]) -> Any:
    """Who saw which patient, the newest first."""
    with hospital_of(request).reading() as db:
        return db.fetch("server/audit_entries", **asked.model_dump()).to_pylist()
