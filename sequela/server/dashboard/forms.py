"""The filters and forms that pages take, checked as they come in."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

from sequela.server.reading import PAGE_ROWS, CaseFilter, CaseOrder, SignalFilter, SignalOrder

Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]
Share = Annotated[float, Field(ge=0, le=1)]
# No database stores a NUL in text.
_STORABLE = r"^[^\x00]*$"


class Fields(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A browser sends the fields that were left empty too."""
        return {name: value for name, value in given.items() if value != ""}


class Paged(Fields):
    page: int = Field(1, ge=1, le=1_000_000)

    def stretch(self, rows: int = PAGE_ROWS) -> tuple[int, int]:
        """The offset and limit of this page."""
        return (self.page - 1) * rows, rows


class _Filters(Paged):
    drug: Id | None = None
    reaction: Id | None = None
    disease: Id | None = None
    unlisted: bool = False
    every_pair: bool = False


class SignalFields(_Filters):
    order: SignalOrder = "probability"

    def chosen(self, unreviewed: bool = False) -> SignalFilter:
        return SignalFilter(**self.model_dump(exclude={"page"}), unreviewed=unreviewed)


class CaseFields(_Filters):
    person: Id | None = None
    least_probability: Share = 0.0
    order: CaseOrder = "probability"

    def chosen(self, unreviewed: bool = False) -> CaseFilter:
        return CaseFilter(**self.model_dump(exclude={"page"}), unreviewed=unreviewed)


class QueueFields(CaseFields):
    least_probability: Share = 0.2
    order: CaseOrder = "newest"


class WindowFields(Paged):
    """The days that a timeline shows. `page` turns its notes."""

    first: date | None = None
    last: date | None = None
    every_row: bool = False


class SearchFields(Fields):
    number: str = Field("", max_length=200, pattern=_STORABLE)


class ReactionFields(Fields):
    reaction: Id | None = None


class DisparityFields(Fields):
    measure: Literal["probable", "reaction", "labs", "notes"] = "probable"
    drug: Id | None = None


class OpinionFields(Fields):
    support: Share
    reliability: Share
    comment: str | None = Field(None, max_length=4000, pattern=_STORABLE)
