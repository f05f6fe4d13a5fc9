"""Lets commands share a dataclass of options, which typer cannot do by itself."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


class OptionGroup:
    def given(self) -> dict[str, Any]:
        """The options that were set. The rest are left to the Python API, which owns the defaults."""
        return {name: value for name, value in vars(self).items() if value is not None}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a parameter that is a group of options, and hand the command the group."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def flattened(**values: Any) -> None:
        built = {
            name: groups[name](**{field: values.pop(field) for field in fields[name]}) for name in groups
        }
        command(**values, **built)

    own = [each for name, each in parameters.items() if name not in groups]
    shown = [
        each.replace(kind=each.KEYWORD_ONLY)
        for each in own + [f for g in fields.values() for f in g.values()]
    ]
    flattened.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    flattened.__annotations__ = {each.name: each.annotation for each in shown}
    return flattened
