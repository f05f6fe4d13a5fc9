"""Discovery, the two services and their feedback."""

from typing import Literal

import pyarrow as pa
from fastapi import APIRouter, BackgroundTasks, Depends, Request, Response

from omop_adapter.clock import now
from omop_adapter.schema.results.exchange import CdsCard, CdsFeedback
from sequela.server.access import Caller, audit, need
from sequela.server.api.shapes import Reader
from sequela.server.cds_hooks.advice import Adviser
from sequela.server.cds_hooks.protocol import (
    PREFIX,
    Card,
    Cards,
    Feedback,
    OrderSign,
    OverrideReason,
    PatientView,
    Service,
    Services,
)
from sequela.server.hospital import Hospital, hospital_of

router = APIRouter(prefix=PREFIX, tags=["CDS Hooks"], dependencies=[Depends(need("read"))])

_SERVICES = [
    Service(
        id="patient-view",
        hook="patient-view",
        title="Highly probable drug reactions",
        description="The reactions that this patient's drugs probably caused.",
    ),
    Service(
        id="order-sign",
        hook="order-sign",
        title="Drug orders against known reactions",
        description="Warns of a drug that probably caused this patient a reaction, and notes signals "
        "that are not on an ordered drug's leaflet.",
    ),
]


@router.get("")
async def discovery() -> Services:
    """The services. They need no prefetch."""
    return Services(services=_SERVICES)


@router.post("/patient-view", response_model_exclude_none=True)
def patient_view(request: Request, call: PatientView, caller: Reader, afterwards: BackgroundTasks) -> Cards:
    """Cards for a patient whose record was opened."""
    return _answer(request, call, caller, afterwards)


@router.post("/order-sign", response_model_exclude_none=True)
def order_sign(request: Request, call: OrderSign, caller: Reader, afterwards: BackgroundTasks) -> Cards:
    """Cards for orders that are about to be signed."""
    return _answer(request, call, caller, afterwards)


@router.post("/{service}/feedback")
def feedback(
    request: Request, service: Literal["patient-view", "order-sign"], sent: Feedback, caller: Reader
) -> Response:
    """Record what clinicians did with cards. Sending it again changes nothing."""
    rows = {}
    for each in sent.feedback:
        why = each.override_reason or OverrideReason()
        key = {"card_id": str(each.card), "outcome": each.outcome, "outcome_at": each.outcome_timestamp}
        rows[tuple(key.values())] = key | {
            "reason": why.reason and why.reason.code,
            "comment": why.user_comment,
            "caller": caller.name,
        }
    table = pa.Table.from_pylist(list(rows.values()), CdsFeedback.arrow_schema())
    with hospital_of(request).appending() as db:
        db.upload("work.cds_feedback", table)
        db.execute("exchange/forget_feedback")
        db.append("results.cds_feedback", table)
    return Response()


def _answer(
    request: Request, call: PatientView | OrderSign, caller: Caller, afterwards: BackgroundTasks
) -> Cards:
    hospital, context = hospital_of(request), call.context
    with hospital.reading() as db:
        adviser = Adviser(db, hospital.settings, context.patient_id)
        if isinstance(call, OrderSign):
            cards = adviser.on_orders(
                [each.model_dump(by_alias=True) for each in call.context.draft_orders.entry]
            )
        else:
            cards = adviser.on_view()
    audit(
        request, caller, [adviser.person_id], f"{call.hook} cards for {context.user_id or 'an unnamed user'}"
    )
    if cards:
        afterwards.add_task(_record, hospital, call, adviser.person_id, cards)
    return Cards(cards=cards)


def _record(
    hospital: Hospital, call: PatientView | OrderSign, person_id: int | None, cards: list[Card]
) -> None:
    shown = {"shown_at": now(), "hook": call.hook, "user_id": call.context.user_id, "person_id": person_id}
    rows = [
        shown | {"card_id": str(each.uuid), "kind": each.kind, "drug_concept_id": each.drug} for each in cards
    ]
    with hospital.appending() as db:
        db.append("results.cds_card", pa.Table.from_pylist(rows, CdsCard.arrow_schema()))
