"""Progress reports from any depth of the code, silent unless the caller shows them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown_on(display: Progress) -> Iterator[None]:
    """Draw the steps that run inside this block."""
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


@contextmanager
def step(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Announce a piece of work, and yield a function that advances it."""
    display = _display.get()
    if display is None:
        yield lambda amount: None
        return
    task = display.add_task(description, total=total)
    yield lambda amount: display.advance(task, amount)
    display.update(task, total=total or 1, completed=total or 1)
