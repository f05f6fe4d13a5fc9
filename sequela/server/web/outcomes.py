"""Every refusal and failure is answered with a FHIR OperationOutcome."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from omop_adapter.errors import DatabaseError, InputError, TooLittleData
from sequela.server.faults import describe

log = logging.getLogger("sequela.server")

RETRY_SECONDS = 2

# FHIR's IssueType for each HTTP status.
_ISSUE_TYPES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    408: "timeout",
    409: "conflict",
    412: "required",
    413: "too-long",
    415: "not-supported",
    422: "invalid",
    429: "throttled",
    431: "too-long",
    500: "exception",
    503: "transient",
}


def outcome(status: int, diagnostics: str, headers: Mapping[str, str] | None = None) -> Response:
    issue = {"severity": "error", "code": _ISSUE_TYPES.get(status, "processing"), "diagnostics": diagnostics}
    content = {"resourceType": "OperationOutcome", "issue": [issue]}
    return Response(json.dumps(content), status, headers, "application/fhir+json")


def outcome_of(error: Exception) -> Response:
    match error:
        case HTTPException():
            return outcome(error.status_code, str(error.detail), error.headers)
        case RequestValidationError():
            causes = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
            return outcome(422, "; ".join(causes))
        case InputError():
            return outcome(422, str(error))
        case TooLittleData():
            return outcome(409, str(error))
        case DatabaseError():
            log.warning("%s", error)
            return outcome(
                503, "The database is not answering. Try again.", {"Retry-After": str(RETRY_SECONDS)}
            )
    log.error("A request failed. %s", describe(error))
    return outcome(500, "Sequela met a fault of its own. Its log says where.")
