"""A route's demand for a right."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cache

from starlette.exceptions import HTTPException
from starlette.requests import Request

from sequela.server.access.tokens import MANAGE, Caller

__all__ = ["Caller", "need", "require"]

_INSUFFICIENT_SCOPE = {"WWW-Authenticate": 'Bearer realm="Sequela", error="insufficient_scope"'}


def require(caller: Caller, right: str) -> Caller:
    if right not in caller.rights:
        lack = "is not the owner's" if right == MANAGE else f"lacks the right to {right}"
        raise HTTPException(403, f"This token {lack}.", _INSUFFICIENT_SCOPE)
    return caller


@cache
def need(right: str) -> Callable[[Request], Awaitable[Caller]]:
    """A dependency that gives the caller, if they have the right: `Depends(need("read"))`."""

    async def caller_with_right(request: Request) -> Caller:
        return require(request.scope["user"], right)

    return caller_with_right
