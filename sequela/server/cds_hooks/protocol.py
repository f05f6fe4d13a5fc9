"""The requests and answers of CDS Hooks 2.0. Unknown fields are ignored."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

PREFIX = "/cds-services"
LONGEST_SUMMARY = 139
MOST_ORDERS = 200
MOST_FEEDBACK = 1000

Id = Annotated[str, StringConstraints(min_length=1, max_length=1024, pattern=r"^[^\x00]*$")]
Text = Annotated[str, StringConstraints(max_length=10_000, pattern=r"^[^\x00]*$")]


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class DraftEntry(Model):
    full_url: str | None = None
    resource: dict[str, Any] | None = None


class DraftOrders(Model):
    resource_type: Literal["Bundle"]
    entry: Annotated[list[DraftEntry], Field(max_length=MOST_ORDERS)] = []


class PatientContext(Model):
    patient_id: Id
    user_id: Id | None = None


class OrderContext(PatientContext):
    draft_orders: DraftOrders


class PatientView(Model):
    """`fhirServer` and `fhirAuthorization` are never used: cards come from what Sequela holds."""

    hook: Literal["patient-view"]
    context: PatientContext


class OrderSign(Model):
    hook: Literal["order-sign"]
    context: OrderContext


class Coding(Model):
    system: Text | None = None
    code: Text | None = None
    display: Text | None = None


class Source(Model):
    label: str = "Sequela"


class Link(Model):
    label: str
    url: str
    type: Literal["absolute"] = "absolute"


class Action(Model):
    type: Literal["delete"] = "delete"
    description: str
    resource_id: str


class Suggestion(Model):
    label: str
    uuid: UUID
    actions: list[Action]


class Card(Model):
    uuid: UUID
    summary: Annotated[str, Field(max_length=LONGEST_SUMMARY)]
    detail: str
    indicator: Literal["info", "warning"]
    source: Source = Source()
    links: list[Link] | None = None
    suggestions: list[Suggestion] | None = None
    selection_behavior: Literal["at-most-one"] | None = None
    override_reasons: list[Coding] | None = None
    # For the table of cards shown.
    kind: Annotated[str, Field(exclude=True)] = ""
    drug: Annotated[int | None, Field(exclude=True)] = None


class Cards(Model):
    cards: list[Card]


class Service(Model):
    id: str
    hook: str
    title: str
    description: str


class Services(Model):
    services: list[Service]


class OverrideReason(Model):
    reason: Coding | None = None
    user_comment: Text | None = None


class CardFeedback(Model):
    card: UUID
    outcome: Literal["accepted", "overridden"]
    outcome_timestamp: Annotated[
        AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
    ]
    override_reason: OverrideReason | None = None


class Feedback(Model):
    feedback: Annotated[list[CardFeedback], Field(max_length=MOST_FEEDBACK)]
