"""What the API's routes share: callers, ids, paging, and response types made from the result tables."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar, get_args

from fastapi import Depends, Path
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, create_model

from omop_adapter.schema.base import Declared
from sequela.server.access import Caller, need
from sequela.server.access.tokens import MANAGE
from sequela.server.reading import PAGE_ROWS

MOST_ROWS = 1000

Reader = Annotated[Caller, Depends(need("read"))]
Reviewer = Annotated[Caller, Depends(need("review"))]
Owner = Annotated[Caller, Depends(need(MANAGE))]

Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]
IdInPath = Annotated[int, Path(ge=-(2**63), lt=2**63)]
# Hashed ids have 60 bits, and many JSON readers would round a number after 53.
LongId = Annotated[int, PlainSerializer(str, return_type=str, when_used="json")]
Moment = Annotated[datetime, PlainSerializer(lambda moment: moment.replace(tzinfo=UTC), return_type=datetime)]
# PostgreSQL's text cannot hold NUL.
TEXT = r"^[^\x00]*$"

_LONG_IDS = {"episode_id", "person_id", "drug_exposure_id", "source_id", "visit_occurrence_id"}

Item = TypeVar("Item")


class Given(BaseModel):
    """Input. A misspelt name is refused, since an ignored filter would give a wrong answer."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Paging(Given):
    offset: int = Field(0, ge=0, le=2**31, description="Rows to skip.")
    limit: int = Field(PAGE_ROWS, ge=1, le=MOST_ROWS, description="The most rows to give.")

    def filters(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(Paging.model_fields))


class Page(BaseModel, Generic[Item]):
    """A stretch of a list."""

    rows: list[Item]
    total: int = Field(description="Rows in the whole list.")
    offset: int
    limit: int


class Issue(BaseModel):
    severity: str
    code: str = Field(description="FHIR's issue type, such as login, forbidden, too-long or throttled.")
    diagnostics: str = Field(description="What is wrong, and what to do.")


class OperationOutcome(BaseModel):
    """Every refusal and failure."""

    resourceType: str = "OperationOutcome"
    issue: list[Issue]


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": OperationOutcome, "description": "Refused. A 429 has Retry-After."},
    "503": {"model": OperationOutcome, "description": "The database is away. It has Retry-After."},
}


def columns_of(table: type[Declared], *names: str) -> Any:
    """A base for a response that has some or all of a table's columns, with their descriptions."""
    fields: dict[str, Any] = {}
    for name in names or table.model_fields:
        column = table.model_fields[name]
        stored, *empty = get_args(column.annotation) or [column.annotation]
        shown: Any = LongId if name in _LONG_IDS else Moment if stored is datetime else stored
        fields[name] = (shown | None if empty else shown, Field(description=column.description))
    return create_model(f"{table.__name__}Columns", **fields)
