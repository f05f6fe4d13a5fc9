"""Words for an error that are safe to log and to store."""

from __future__ import annotations

import traceback
from pathlib import Path

from omop_adapter.errors import SequelaError


def describe(error: BaseException) -> str:
    """An unexpected error is given by kind and place, as its message could quote a patient's record."""
    if isinstance(error, SequelaError | OSError):
        return str(error)
    places = traceback.extract_tb(error.__traceback__)[-3:]
    trail = " > ".join(f"{Path(place.filename).name}:{place.lineno}" for place in places)
    return f"A fault: {type(error).__name__} at {trail}."
