"""The one answer that needs no token. It asks nothing of the database, and tells nothing of the data."""

from __future__ import annotations

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from omop_adapter.errors import DatabaseError
from sequela.server.hospital import hospital_of

router = APIRouter(tags=["Server"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.head("/health", include_in_schema=False)
@router.get("/health", openapi_extra={"security": []})
async def health(request: Request) -> Health:
    """200 while the server and its database answer, and 503 while the database is away. Needs no token."""
    if not hospital_of(request).keyring.database_answers:
        raise DatabaseError("The database is away.")
    return Health()
