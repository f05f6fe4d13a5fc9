"""Belief functions on any finite frame, singly or in batches. See docs/reference/belief-functions.md."""

from typing import TYPE_CHECKING, Any

from dst.dependent import cautious
from dst.errors import EvidenceError, TotalConflict
from dst.frame import Frame
from dst.mass import Mass
from dst.rules import average, conflict, dempster, murphy, pcr5, pcr6, yager

if TYPE_CHECKING:
    from dst.classifier import EvidenceClassifier

__all__ = [
    "EvidenceClassifier",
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


def __getattr__(name: str) -> Any:
    # scikit-learn is slow to import, and only the classifier needs it.
    if name == "EvidenceClassifier":
        from dst.classifier import EvidenceClassifier

        return EvidenceClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
