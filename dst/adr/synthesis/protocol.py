"""What sites must have done alike for their evidence to be pooled."""

from __future__ import annotations

import codecs
import json
from hashlib import sha256
from pathlib import Path

from dst.adr.settings import AdrSettings

LIST_FILES = ("reactions", "auxiliaries", "lab_kinds", "lab_thresholds")
_DECISIVE = ("risk_days", "screen_everything", "drugs_from_notes")


def reaction_protocol(settings: AdrSettings) -> str:
    """The settings that decide what an episode and an exposure are, as JSON."""
    files = {name: file_digest(path) for name in LIST_FILES if (path := getattr(settings, name))}
    return json.dumps({name: getattr(settings, name) for name in _DECISIVE} | files, sort_keys=True)


def file_digest(path: str | Path) -> str:
    """It outlasts the changes of line ending and spacing that mailing a file can bring."""
    return digest(b"".join(Path(path).read_bytes().removeprefix(codecs.BOM_UTF8).split()))


def digest(content: bytes) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return "x" + sha256(content).hexdigest()[:15]
