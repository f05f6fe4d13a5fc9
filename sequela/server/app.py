"""Puts the server together from its routers and services."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from omop_adapter.database import Database
from sequela.server import api, dashboard, live
from sequela.server.access import sign_in
from sequela.server.access.guard import Guard
from sequela.server.api.shapes import REFUSALS
from sequela.server.cds_hooks import ehr_tokens
from sequela.server.cds_hooks import routes as cds_hooks
from sequela.server.cds_hooks.origins import EhrOrigins
from sequela.server.exchange import routes as exchange_routes
from sequela.server.exchange import service as exchange
from sequela.server.exchange.receiving import NotificationEndpoint
from sequela.server.hospital import Hospital, open_hospital
from sequela.server.settings import ServerSettings
from sequela.server.web.outcomes import outcome_of

Service = Callable[[Hospital], AbstractContextManager[Any]]

ROUTERS: list[APIRouter] = [
    dashboard.router,
    cds_hooks.router,
    exchange_routes.router,
    sign_in.router,
    api.router,
]
# Started in this order before the first request, and stopped in reverse after the last.
SERVICES: list[Service] = [live.running, exchange.running, ehr_tokens.accepting]


@contextmanager
def running_app(
    db: Database, settings: ServerSettings, owner_token: str, services: Sequence[Service] = SERVICES
) -> Iterator[FastAPI]:
    """The application, with its database open and its services running for the length of the block."""
    with open_hospital(db, settings, owner_token) as hospital, ExitStack() as started:
        app = _create_app(hospital)
        for service in services:
            started.enter_context(service(hospital))
        yield app


def _create_app(hospital: Hospital) -> FastAPI:
    app = FastAPI(
        title="Sequela",
        version=version("sequela"),
        # FastAPI's own pages load scripts from a CDN, and its traces would carry ids out in paths.
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses=REFUSALS,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    app.state.hospital = hospital
    for router in ROUTERS:
        app.include_router(router)
    # A request meets the last added first.
    app.add_middleware(NotificationEndpoint, hospital=hospital)
    app.add_middleware(Guard, hospital=hospital)
    if origins := hospital.settings.cds_hooks.origins:
        app.add_middleware(EhrOrigins, origins=origins)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return outcome_of(error)
