"""Full signatures for plots that hand their options on, so that help and study files can name each one."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any, TypeVar

Plot = TypeVar("Plot", bound=Callable[..., Any])


def forwards_to(target: Callable[..., Any], *withheld: str) -> Callable[[Plot], Plot]:
    """Show the keyword-only parameters of `target`, but for those `withheld`, in place of `**options`."""

    def declare(plot: Plot) -> Plot:
        own = signature(plot)
        named = [each for each in own.parameters.values() if each.kind != Parameter.VAR_KEYWORD]
        handed_on = [
            each
            for name, each in signature(target).parameters.items()
            if each.kind == Parameter.KEYWORD_ONLY and name not in (*own.parameters, *withheld)
        ]
        plot.__signature__ = own.replace(parameters=named + handed_on)  # type: ignore[attr-defined]
        return plot

    return declare
