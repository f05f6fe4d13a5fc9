"""Where commands print, and their progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from omop_adapter.progress import shown_on

console = Console(markup=False, highlight=False, emoji=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with shown_on(
        Progress(*columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False)
    ):
        yield
