"""The folder that a command writes its files to."""

from __future__ import annotations

import os
from pathlib import Path

from omop_adapter.errors import InputError

DEFAULT_OUT = Path("sequela-out")


def make_folder(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be used as the output folder: {error.strerror}.") from None
    return folder
