"""Signing in with a token, and out again."""

from __future__ import annotations

import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from sequela.server.access.audit import audit
from sequela.server.access.cookies import delete_cookie, sent_cookies, set_cookie
from sequela.server.access.guard import SIGN_IN, address_of, signed_in
from sequela.server.access.rights import require
from sequela.server.access.tokens import digest_of
from sequela.server.dashboard.pages import sign_in_page
from sequela.server.hospital import hospital_of

router = APIRouter(include_in_schema=False)

# Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks before they do.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")


@router.get(SIGN_IN)
def show_form(request: Request, wanted: Annotated[str, Query(alias="next")] = "/") -> Response:
    if signed_in(hospital_of(request), request):
        return RedirectResponse(_local(wanted), 303)
    page = sign_in_page(SIGN_IN, {"next": _local(wanted)})
    if request.headers.get("sec-fetch-site") == "cross-site":
        # A link from another site, such as a card's, comes without the cookie. Our own refresh brings it.
        page.headers["Refresh"] = f"0; url={SIGN_IN}?{urlencode({'next': _local(wanted)})}"
    return page


@router.post(SIGN_IN)
async def sign_in(
    request: Request,
    token: Annotated[str, Form()] = "",
    wanted: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    hospital, token = hospital_of(request), token.strip()
    try:
        caller = require(await hospital.keyring.identify(token, address_of(request.scope)), "read")
    except HTTPException as refusal:
        if "text/html" not in request.headers.get("accept", ""):
            raise
        page = sign_in_page(SIGN_IN, {"next": _local(wanted)}, refusal.detail)
        page.status_code = refusal.status_code
        page.headers.update(refusal.headers or {})
        return page
    await run_in_threadpool(audit, request, caller, [None], "signed in")
    _end_sessions(request)
    response = RedirectResponse(_local(wanted), 303)
    set_cookie(request, response, hospital.sessions.begin(digest_of(token)))
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    _end_sessions(request)
    response = RedirectResponse(SIGN_IN, 303)
    delete_cookie(request, response)
    return response


def _end_sessions(request: Request) -> None:
    for cookie in sent_cookies(request):
        hospital_of(request).sessions.end(cookie)


def _local(path: str) -> str:
    return path if _LOCAL_PATH.fullmatch(path) else "/"
