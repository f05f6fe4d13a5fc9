"""Choices about what counts as a reaction, an episode and a treatment."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.terms.lookup import Reference


@dataclass(frozen=True)
class CandidateSettings:
    """Each file replaces the shipped one of the same format; see docs/methods/episodes.md."""

    reactions: StrPath | None = None
    auxiliaries: StrPath | None = None
    lab_kinds: StrPath | None = None
    lab_thresholds: StrPath | None = None
    # Every recorded condition and mentioned finding is a reaction, whether listed or not.
    screen_everything: bool = False
    # Reactions that leaflets or controls name outright: ids, or names and codes to look up.
    extra_reactions: Collection[Reference] = ()
    # A drug that is only ever mentioned in a patient's notes is a treatment too.
    drugs_from_notes: bool = False
    # Records this close together are one episode, for findings with no gap of their own.
    episode_gap_days: int = 10
    # A finding repeated at this many visits in a row was carried forward, and did not recur.
    carried_after_visits: int = 4
    # Exposures this close together are one treatment, which joins three- and four-weekly cycles.
    cycle_gap_days: int = 30
    # A lab value is newly abnormal only after a normal one this recent.
    lab_baseline_days: int = 365

    def __post_init__(self) -> None:
        least = {
            "episode_gap_days": 0,
            "carried_after_visits": 2,
            "cycle_gap_days": 0,
            "lab_baseline_days": 1,
        }
        for name, value in least.items():
            if getattr(self, name) < value:
                raise InputError(f"{name} must be at least {value}")
