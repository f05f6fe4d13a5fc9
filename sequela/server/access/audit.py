"""The audit trail: who saw which patient, and who changed access."""

from __future__ import annotations

from collections.abc import Iterable

from starlette.requests import HTTPConnection

from sequela.server.access.tokens import Caller


def audit(request: HTTPConnection, caller: Caller, person_ids: Iterable[int | None], what: str) -> None:
    """Record a look at patients before they are shown. It blocks, so call it from a `def` route.

    If it raises, nothing may be shown. An act that concerns no patient passes `[None]`.
    """
    address = request.client.host if request.client else None
    rows = [(caller.name, address, person_id, what) for person_id in dict.fromkeys(person_ids)]
    request.app.state.hospital.audit_trail.append(rows)
