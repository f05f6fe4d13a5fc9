"""What every request passes: a token or session, the limits, security headers and one line of log.

It refuses by default, so a new route is closed even if it asks for no right.
"""

from __future__ import annotations

import logging
import time
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sequela.server.access.cookies import sent_cookies
from sequela.server.access.keyring import CHALLENGE
from sequela.server.access.tokens import Caller
from sequela.server.faults import describe
from sequela.server.hospital import Hospital
from sequela.server.web.limits import Headers, Rate, read_body
from sequela.server.web.outcomes import outcome_of

log = logging.getLogger("sequela.server")

SIGN_IN = "/sign-in"
NOTIFICATIONS = "/fhir"

_OPEN_PATHS = {"/health", SIGN_IN}
# Never sent to the sign-in page, whose 200 a program could take for an acknowledgement.
_FOR_MACHINES = (NOTIFICATIONS, "/api/", "/cds-services")
_OPEN_BODY_BYTES = 8192
_SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}
_BURST_SECONDS = 5

CONTENT_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    b"connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_FOR_EVERY_ANSWER = {b"x-content-type-options": b"nosniff", b"cache-control": b"no-store"}
_FOR_CONTENT = _FOR_EVERY_ANSWER | {
    b"content-security-policy": CONTENT_POLICY,
    b"x-frame-options": b"DENY",
    # With `no-referrer`, browsers would blank the Origin of our own forms.
    b"referrer-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
}
_FOR_HTTPS = (b"strict-transport-security", b"max-age=31536000")


class Guard:
    def __init__(self, app: ASGIApp, hospital: Hospital) -> None:
        self._app = app
        self._hospital = hospital
        self._limits = limits = hospital.settings.limits
        self._body_bytes = int(limits.body_megabytes * 2**20)
        self._notifications = _rate(limits.notifications_per_second, "notifications")
        self._requests = _rate(limits.requests_per_second, "requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = _with_security_headers(message["headers"], scope["scheme"])
            await send(message)

        try:
            await self._admit(scope, receive, send_guarded)
        except ClientDisconnect:
            return None
        except Exception as error:
            if status:
                log.error("An answer was cut short. %s", describe(error))
            else:
                await outcome_of(error)(scope, receive, send_guarded)
        # These come by the thousand, so only their refusals are logged.
        is_routine = status < 400 and (is_notification(scope) or scope["path"] == "/health")
        _log(logging.DEBUG if is_routine else logging.INFO, scope, status, started)
        return None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers: Headers = dict(scope["headers"])
        path, is_safe = scope["path"], scope["method"] in _SAFE_METHODS
        is_open = path in _OPEN_PATHS
        if is_open:
            if not is_safe and _is_same_origin(headers) is False:
                raise _cross_site()
        elif caller := await self._caller(scope, headers, is_safe):
            scope["user"] = caller
            (self._notifications if is_notification(scope) else self._requests).spend(caller.name)
        elif b"text/html" in headers.get(b"accept", b"") and not path.startswith(_FOR_MACHINES):
            return await _to_sign_in(Request(scope), is_safe)(scope, receive, send)
        else:
            raise HTTPException(401, "Send a token as `Authorization: Bearer <token>`.", CHALLENGE)
        most_bytes = _OPEN_BODY_BYTES if is_open else self._body_bytes
        body = await read_body(receive, headers, most_bytes, self._limits)
        return await self._app(scope, _replaying(body, receive), send)

    async def _caller(self, scope: Scope, headers: Headers, is_safe: bool) -> Caller | None:
        scheme, _, secret = headers.get(b"authorization", b"").decode(errors="replace").partition(" ")
        if scheme.lower() == "bearer":
            for prefix, recognise in self._hospital.other_bearers.items():
                if scope["path"].startswith(prefix) and (known := recognise(Request(scope), secret.strip())):
                    return known
            return await self._hospital.keyring.identify(secret.strip(), address_of(scope))
        caller = signed_in(self._hospital, Request(scope))
        # A browser adds its cookie whoever wrote the page, so a change must be shown to come from ours.
        if caller and not is_safe and not _is_same_origin(headers):
            raise _cross_site()
        return caller


def signed_in(hospital: Hospital, request: Request) -> Caller | None:
    digest = next(filter(None, map(hospital.sessions.resume, sent_cookies(request))), None)
    return hospital.keyring.holder(digest) if digest else None


def address_of(scope: Scope) -> str:
    return scope["client"][0] if scope.get("client") else "a local socket"


def is_notification(scope: Scope) -> bool:
    return f"{scope['path']}/".startswith(f"{NOTIFICATIONS}/")


def _rate(per_second: float, what: str) -> Rate:
    return Rate(per_second, per_second * _BURST_SECONDS, f"{per_second:g} {what} a second for each token")


def _is_same_origin(headers: Headers) -> bool | None:
    """Whether a browser says that one of our pages made the request. None if nothing says."""
    if site := headers.get(b"sec-fetch-site"):
        return site in (b"same-origin", b"none")
    if origin := headers.get(b"origin"):
        return origin.partition(b"://")[2] == headers.get(b"host")
    return None


def _cross_site() -> HTTPException:
    return HTTPException(403, "A browser may send this only from Sequela's own pages.")


def _to_sign_in(request: Request, is_safe: bool) -> RedirectResponse:
    query = request.scope["query_string"].decode("latin-1")
    wanted = f"{quote(request.scope['path'])}?{query}".removesuffix("?") if is_safe else "/"
    return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': wanted})}", 303)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _with_security_headers(own: list[tuple[bytes, bytes]], scheme: str) -> list[tuple[bytes, bytes]]:
    """A route's own value for a header stands."""
    given = dict(own)
    wanted = _FOR_CONTENT if b"content-type" in given else _FOR_EVERY_ANSWER
    headers = [*own, *(header for header in wanted.items() if header[0] not in given)]
    return [*headers, _FOR_HTTPS] if scheme == "https" else headers


def _log(level: int, scope: Scope, status: int, started: float) -> None:
    """The route's pattern stands in for the path, which may hold a patient's id."""
    if log.isEnabledFor(level):
        caller = scope["user"].name if "user" in scope else "-"
        route = getattr(scope.get("route"), "path", NOTIFICATIONS if is_notification(scope) else "-")
        milliseconds = 1000 * (time.perf_counter() - started)
        log.log(level, "%s %s %s %d %.0f ms", caller, scope["method"], route, status, milliseconds)
