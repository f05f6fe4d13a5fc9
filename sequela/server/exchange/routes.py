"""The state of the exchange with the FHIR server, and pulls on request."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request

from fhir_adapter.client.pulling.files import PullRequest
from sequela.server.access import Caller, audit, need
from sequela.server.access.tokens import MANAGE
from sequela.server.exchange.pulling import PullState
from sequela.server.exchange.service import Exchange
from sequela.server.hospital import hospital_of

router = APIRouter(prefix="/api/exchange", tags=["FHIR server"])


@dataclass(frozen=True)
class DutyState:
    done_at: datetime | None
    problem: str | None


@dataclass(frozen=True)
class ExchangeState:
    server: str
    duties: dict[str, DutyState]
    subscriptions: dict[str, str]
    cursors: dict[str, datetime]
    refused_types: dict[str, str]
    refused_fetches: int
    findings: dict[str, int]
    pull: PullState


@router.get("", dependencies=[Depends(need("read"))])
def exchange_state(request: Request) -> ExchangeState:
    """The subscriptions, how far each type has been read (in UTC), findings by state, and any problem."""
    exchange = _exchange_of(request)
    server = exchange.settings.base
    with hospital_of(request).reading() as db:
        cursors = db.fetch("exchange/cursors", server=server, selection="").to_pylist()
        findings = db.fetch("exchange/finding_states", server=server).to_pylist()
    return ExchangeState(
        server=server,
        duties={duty.name: DutyState(duty.done_at, duty.problem) for duty in exchange.duties},
        subscriptions=exchange.subscriber.statuses if exchange.subscriber else {},
        cursors={row["resource_type"]: row["read_until"] for row in cursors},
        refused_types=dict(exchange.poller.refusals),
        refused_fetches=exchange.fetcher.refused,
        findings={row["state"]: row["findings"] for row in findings},
        pull=exchange.puller.state,
    )


@router.post("/pull", status_code=202)
def start_pull(
    request: Request, asked: PullRequest, caller: Annotated[Caller, Depends(need(MANAGE))]
) -> None:
    """Load from the configured FHIR server, then refit. `GET /api/exchange` shows how it went."""
    exchange = _exchange_of(request)
    audit(request, caller, [None], "asked for a pull")
    if not exchange.puller.start(asked):
        raise HTTPException(409, "A pull is under way.")


def _exchange_of(request: Request) -> Exchange:
    if (exchange := hospital_of(request).exchange) is None:
        raise HTTPException(409, "No FHIR server is configured. Give --config a file with a [fhir] section.")
    return exchange
