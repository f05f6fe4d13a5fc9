"""What a check found."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    WEAK = "weak"
    """A run would finish, but see less than it could."""
    FAILS = "fails"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    found: str
    remedy: str = ""
