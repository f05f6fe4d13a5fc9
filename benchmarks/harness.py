"""Times whole commands in fresh processes and prints the comparison."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

PEERS = Path(os.environ.get("SEQUELA_PEERS", Path.home() / ".cache" / "sequela-peers"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str


def measure(*command: str | Path) -> Cost:
    """Run a command to its end. Memory is that of its largest process, and on Linux at least the caller's."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:3]} failed:\n{output}")
    return Cost(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output
    )


def sequela(*arguments: str | Path) -> Cost:
    return measure(sys.executable, "-m", "sequela", *arguments)


def peer_python(name: str, *requirements: str, python: str = sys.executable) -> Path:
    """The interpreter of a peer's own virtual environment, installed on first use."""
    interpreter = PEERS / name / "bin" / "python"
    ready = PEERS / name / "ready"
    if not ready.exists():
        subprocess.run([python, "-m", "venv", PEERS / name], check=True)
        subprocess.run([interpreter, "-m", "pip", "install", "-q", *requirements], check=True)
        ready.touch()
    return interpreter


def ehrapy_python() -> Path:
    """ehrapy needs Python 3.12 or later."""
    requirements = "ehrapy==0.15.0", "ehrdata==0.4.*", "igraph", "miceforest", "lightgbm==4.6.0"
    python = sys.executable if sys.version_info >= (3, 12) else "python3.12"
    return peer_python("ehrapy", *requirements, python=python)


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, title=title, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:,.4g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=160, markup=False).print(table)
