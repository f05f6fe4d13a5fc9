"""Checks the values in a study against the type annotations of what receives them."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable, Iterable, Mapping
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from omop_adapter.errors import InputError


def check_parameters(function: Callable[..., Any], given: Mapping[str, Any]) -> None:
    """Refuse a value that the annotation of its parameter rules out."""
    parameters = inspect.signature(function).parameters
    names = vars(sys.modules[inspect.unwrap(function).__module__])
    for key, value in given.items():
        written = parameters[key].annotation
        try:
            # The annotation is Sequela's own source, and never the study's text.
            hint = eval(written, names) if isinstance(written, str) else written
        except NameError:
            continue
        if hint is not inspect.Parameter.empty and not _fits(value, hint):
            shown = json.dumps(value, default=str)[:60]
            raise InputError(f"{key} must be {_worded(hint)}, not {shown}.")


def _fits(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in arguments)
    if origin is Literal:
        return value in arguments
    if origin is Any or not isinstance(origin, type):
        return True
    if origin in (int, float):
        return type(value) in (int, origin)
    if issubclass(origin, Mapping):
        return isinstance(value, dict) and all(
            _fits(each, (arguments or [Any])[-1]) for each in value.values()
        )
    if issubclass(origin, Iterable) and origin is not str:
        kinds = [each for each in arguments if each is not ...] or [Any]
        return isinstance(value, list) and all(any(_fits(each, kind) for kind in kinds) for each in value)
    return isinstance(value, origin)


def _worded(hint: Any) -> str:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_worded(each) for each in arguments if each is not type(None)))
    if origin is Literal:
        return " or ".join(map(json.dumps, arguments))
    words = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    if origin in words or not isinstance(origin, type):
        return words.get(origin, "anything")
    if issubclass(origin, Mapping):
        return "a table"
    if issubclass(origin, Iterable):
        return f"a list, each {_worded(arguments[0])}" if arguments else "a list"
    return f"a {origin.__name__}"
