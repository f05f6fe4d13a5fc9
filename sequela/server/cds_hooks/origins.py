"""Lets an EHR that runs in the browser call the services, and nothing else, from its own pages."""

from __future__ import annotations

from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from sequela.server.cds_hooks.protocol import PREFIX


class EhrOrigins:
    """It goes outside the guard, since a browser's preflight carries no token. Cookies are never allowed."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._shared = CORSMiddleware(app, origins, ["GET", "POST"], ["Authorization", "Content-Type"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._shared if scope.get("path", "").startswith(PREFIX) else self._app
        await app(scope, receive, send)
