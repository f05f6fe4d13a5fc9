"""The folder that a command writes its files to, and the defaults that both interfaces show."""

from __future__ import annotations

import os
import re
from pathlib import Path

from omop_adapter.errors import InputError

DEFAULT_OUT = Path("sequela-out")
DEFAULT_NETWORK_OUT = DEFAULT_OUT / "network"
# An export hides counts below this.
MIN_CELL_COUNT = 5


def folder_for(name: str) -> Path:
    """The default folder of results that are kept beside the main ones."""
    return DEFAULT_OUT / re.sub(r"[^\w-]", "_", name)


def make_folder(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    if folder.suffix.lower() == ".html" and not folder.is_dir():
        raise InputError(f"{folder}: --out names a folder, in which report.html is then written.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be used as the output folder: {error.strerror}.") from None
    return folder
