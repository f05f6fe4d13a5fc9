"""Tells an observation that denies its finding, such as "Nausea: Absent", from one that records it."""

from __future__ import annotations

from sqlglot import exp

from omop_adapter import standard_concepts as standard
from omop_adapter.database import subquery

# Answers in words, and their SNOMED, LOINC and HL7 codes.
_DENYING = (
    "no", "n", "0", "false", "absent", "known absent", "negative", "neg", "none", "nil", "not at all",
    "never", "denies", "denied", "not present", "not detected", "resolved", "ruled out",
    "2667000", "260385009", "260413007", "260415000", "410516002", "la32-8", "la137-2",
)  # fmt: skip
_AFFIRMING_NOTHING = (
    "unknown", "unk", "not asked", "not assessed", "unable to assess", "not applicable", "n/a", "261665006",
)  # fmt: skip


def answered_events() -> exp.Subquery:
    """`work.event` with two more columns, `is_denial` and `answer_concept_id`, as a query's parameter."""
    return subquery(
        "events/answered",
        denial_ids=list(standard.DENIALS),
        answers=_DENYING + _AFFIRMING_NOTHING,
        denying=_DENYING,
        no=standard.NO,
        unknown=standard.UNKNOWN,
    )
