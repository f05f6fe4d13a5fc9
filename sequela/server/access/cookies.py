"""The cookie that holds a browser's session."""

from __future__ import annotations

from typing import Any

from starlette.requests import Request
from starlette.responses import Response


def sent_cookies(request: Request) -> list[str]:
    """Over HTTPS only the prefixed name counts, since browsers let no other host set it."""
    names = [_name(request, is_secure=True)]
    if request.url.scheme != "https":
        names.append(_name(request, is_secure=False))
    return [request.cookies[name] for name in names if name in request.cookies]


def set_cookie(request: Request, response: Response, value: str) -> None:
    response.set_cookie(value=value, **_attributes(request))


def delete_cookie(request: Request, response: Response) -> None:
    response.delete_cookie(**_attributes(request))


def _attributes(request: Request) -> dict[str, Any]:
    # Behind a proxy that is not listed as trusted, only the form's Origin shows that the browser has HTTPS.
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://")
    return {"key": _name(request, is_secure), "secure": is_secure, "httponly": True, "samesite": "strict"}


def _name(request: Request, is_secure: bool) -> str:
    """A host's ports share their cookies, so two servers on it would otherwise sign each other out."""
    prefix, port = "__Host-" if is_secure else "", request.url.port
    return f"{prefix}sequela_session_{port}" if port else f"{prefix}sequela_session"
