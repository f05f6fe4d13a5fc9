"""How `pp`, `tl` and `pl` offer their functions: imported on first use, and refusing what is no AnnData."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import lazy_loader

from omop_adapter.errors import InputError


def attach(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, for the names that its __init__.pyi lists."""
    load, directory, names = lazy_loader.attach_stub(package, file)

    def checked(name: str) -> Any:
        found = load(name)
        if inspect.isfunction(found):
            found = _needing_anndata(found, f"sq.{package.rpartition('.')[2]}.{name}")
        # lazy_loader leaves the bare function on the package, where later lookups would find it.
        setattr(sys.modules[package], name, found)
        return found

    return checked, directory, names


def _needing_anndata(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    first = next(iter(inspect.signature(function).parameters.values()), None)
    if first is None or first.annotation not in ("AnnData", "AnnData | None"):
        return function
    from anndata import AnnData

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        given = arguments[0] if arguments else options.get(first.name)
        if given is not None and not isinstance(given, AnnData):
            raise InputError(
                f"{name} needs an AnnData, not a {type(given).__name__}. "
                "sq.read_table makes one of a frame or a file."
            )
        return function(*arguments, **options)

    return checked
