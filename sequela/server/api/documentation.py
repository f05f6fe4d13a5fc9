"""The OpenAPI schema, and a page made from it that needs no script and nothing from outside."""

from __future__ import annotations

import json
from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, PackageLoader, Template

router = APIRouter(include_in_schema=False)

Schema = dict[str, Any]

_BOUNDS = {"minimum": "from", "maximum": "to", "maxLength": "length to"}


@router.get("/openapi.json")
def schema(request: Request) -> Schema:
    described = request.app.openapi()
    schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    return described | {"components": described["components"] | schemes, "security": [{"token": []}]}


@router.get("/docs")
def page(request: Request) -> HTMLResponse:
    described = schema(request)
    sections: dict[str, list[Schema]] = {}
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            section = sections.setdefault(operation.get("tags", ["Other"])[0], [])
            section.append(operation | {"method": method.upper(), "path": path})
    types = described["components"]["schemas"]
    return HTMLResponse(_template().render(info=described["info"], sections=sections, types=types))


@router.get("/docs/style.css")
def style() -> Response:
    return Response((files(__package__) / "documentation.css").read_bytes(), media_type="text/css")


@cache
def _template() -> Template:
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
    environment.filters["remarks"] = _remarks
    return environment.get_template("documentation.html")


def _remarks(value: Schema) -> str:
    """A value's bounds and default, in words. Those of a 64-bit id would say nothing."""
    first = value.get("anyOf", [value])[0]
    bounds = [
        f"{word} {first[key]:,g}" for key, word in _BOUNDS.items() if abs(first.get(key, 2**31)) < 2**31
    ]
    default = f"default {json.dumps(value['default'])}" if value.get("default") is not None else ""
    return ", ".join(filter(None, [" ".join(bounds), default]))
