"""Errors of the belief-function library."""

from omop_adapter.errors import InputError


class EvidenceError(InputError, ValueError):
    """Masses, frames or sources that a calculation cannot use."""


class TotalConflict(EvidenceError):
    """The sources share no hypothesis, so Dempster's rule is undefined."""
