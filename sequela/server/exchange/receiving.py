"""The endpoint that a FHIR server notifies. A change is durable before it is acknowledged."""

from __future__ import annotations

import asyncio
import hmac

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fhir_adapter.client.connection.transport import FHIR_JSON
from fhir_adapter.notifications import POLL, Notification, read_notification
from fhir_adapter.reading.decoding import Unreadable
from fhir_adapter.subscription_status import EventCounts
from omop_adapter.installation import SITES_OWN_CDM
from sequela.server.access.guard import NOTIFICATIONS, is_notification
from sequela.server.access.rights import require
from sequela.server.hospital import Hospital
from sequela.server.settings import SIGNING_KEY_VARIABLE, secret
from sequela.server.web.limits import LARGE_BODY_BYTES

_METHODS = ["POST", "PUT", "DELETE"]
# HAPI sends a Bundle as a transaction, and sends it again and again unless a Bundle comes back.
_BUNDLE_RECEIPT = b'{"resourceType":"Bundle","type":"collection"}'


class NotificationEndpoint:
    """Middleware, inside the guard: FastAPI's routing would cost more than reading the notification."""

    def __init__(self, app: ASGIApp, hospital: Hospital) -> None:
        self._app = app
        self._hospital = hospital
        self._base = hospital.settings.fhir.base if hospital.settings.fhir else None
        self._signing_key = secret(SIGNING_KEY_VARIABLE)
        self._counts = EventCounts()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not is_notification(scope):
            return await self._app(scope, receive, send)
        acknowledgement = await self._store(Request(scope, receive))
        return await acknowledgement(scope, receive, send)

    async def _store(self, request: Request) -> Response:
        if request.method not in _METHODS:
            raise HTTPException(405, "This address only takes notifications.", {"Allow": ", ".join(_METHODS)})
        require(request.scope["user"], "send")
        if not self._hospital.db.owns_cdm:
            raise HTTPException(409, SITES_OWN_CDM)
        body = await request.body()
        if len(body) > LARGE_BODY_BYTES:
            notification = await asyncio.to_thread(self._read, request, body)
        else:
            notification = self._read(request, body)
        messages, status = notification.messages, notification.status
        if status and self._counts.shows_gap(status) and POLL not in messages:
            messages.append(POLL)
        await self._hospital.inbox.put_async(messages)
        # Only now, or a retry after a failure would find the gap already counted.
        if status:
            self._counts.record(status)
        return Response(_BUNDLE_RECEIPT, media_type=FHIR_JSON) if notification.is_bundle else Response()

    def _read(self, request: Request, body: bytes) -> Notification:
        headers = dict(request.headers.items())
        if self._signing_key:
            expected = hmac.digest(self._signing_key.encode(), body, "sha256").hex()
            if not hmac.compare_digest(expected.encode(), headers.get("x-signature", "").lower().encode()):
                raise HTTPException(403, "X-Signature is not the body's HMAC-SHA256 under the signing key.")
        if body and "xml" in headers.get("content-type", ""):
            raise HTTPException(415, "Only JSON is read. Set the payload to application/fhir+json.")
        try:
            if deleted := headers.get("x-medplum-deleted-resource"):
                return read_notification("DELETE", deleted, b"", self._base)
            address = request.scope["path"].removeprefix(NOTIFICATIONS)
            return read_notification(request.method, address, body, self._base)
        except Unreadable as error:
            raise HTTPException(400, f"The notification {error.reason}.") from None
