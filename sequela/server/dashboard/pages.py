"""What all pages share: their templates, their content policy, and how they refuse."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Coroutine, Mapping
from functools import cache
from hashlib import sha256
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment
from markupsafe import Markup
from starlette.exceptions import HTTPException

from omop_adapter.errors import InputError
from sequela.report.page import load_templates
from sequela.server.access import Caller, need

Reader = Annotated[Caller, Depends(need("read"))]


def page_router() -> APIRouter:
    """A router whose pages all need the right to read."""
    return APIRouter(route_class=_PageRoute, dependencies=[Depends(need("read"))])


def render(request: Request, template: str, content: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    def address(path: str = request.url.path, **changes: Any) -> str:
        """An address with this page's filters. A change to None removes one."""
        query = {key: value for key, value in ({**request.query_params} | changes).items() if value}
        return f"{path}?{urlencode(query)}" if query else path

    return _respond(template, {"user": request.user, "address": address, **content}, status)


def sign_in_page(action: str, fields: Mapping[str, str], error: str | None = None) -> HTMLResponse:
    """A form that posts `token`, and the hidden `fields`, to `action`."""
    return _respond("sign_in.html", {"user": None, "action": action, "fields": fields, "error": error})


def _respond(template: str, content: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    style, policy = _style_and_policy()
    page = _templates().get_template(f"pages/{template}").render(content, style=style, level=2)
    return HTMLResponse(page, status, {"Content-Security-Policy": policy})


@cache
def _templates() -> Environment:
    return load_templates("sequela.server.dashboard")


@cache
def _style_and_policy() -> tuple[Markup, str]:
    """The one style sheet, and a policy that allows it and nothing else: no script, and no request."""
    style = _templates().get_template("dashboard.css").render()
    digest = b64encode(sha256(style.encode()).digest()).decode()
    return Markup(style), (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    )


class _PageRoute(APIRoute):
    """Refuses with a page in plain words, where the API would with an OperationOutcome."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def answer_or_explain(request: Request) -> Response:
            try:
                return await answer(request)
            except HTTPException as refusal:
                status, cause = refusal.status_code, refusal.detail
            except InputError as refusal:
                status, cause = 422, str(refusal)
            except RequestValidationError as refusal:
                slip = refusal.errors()[0]
                status, cause = 422, f"The value of {slip['loc'][-1]} cannot be used. {slip['msg']}."
            return render(request, "refusal.html", {"status": status, "cause": cause}, status)

        return answer_or_explain
