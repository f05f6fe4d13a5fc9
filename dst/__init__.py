"""Belief functions on any finite frame, one at a time or in batches. See docs/belief-functions.md."""

from dst.dependent import cautious
from dst.errors import EvidenceError, TotalConflict
from dst.frame import Frame
from dst.mass import Mass
from dst.rules import average, conflict, dempster, murphy, pcr5, pcr6, yager

__all__ = [
    "EvidenceError",
    "Frame",
    "Mass",
    "TotalConflict",
    "average",
    "cautious",
    "conflict",
    "dempster",
    "murphy",
    "pcr5",
    "pcr6",
    "yager",
]
