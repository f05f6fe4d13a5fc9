"""The steps from dated events to candidate cases, in order."""

from __future__ import annotations

from dst.adr.candidates.lab_thresholds import read_lab_thresholds
from dst.adr.candidates.labs import choose_lab_rules, find_lab_onsets
from dst.adr.candidates.procedures import build_procedures, classify_procedures
from dst.adr.candidates.reactions import choose_reactions, has_own_gaps
from dst.adr.candidates.settings import CandidateSettings
from dst.adr.candidates.treatments import build_treatments, classify_drugs
from omop_adapter.database import Database, Name
from omop_adapter.events import add_concepts, answered_events
from omop_adapter.progress import step
from omop_adapter.terms.lab_kinds import read_lab_kinds
from omop_adapter.terms.lexicon import Entry

# Fewer repeats than this do not show that a condition is recoded by habit.
_LEAST_REPEATS = 10
# How a reaction that is coded again at follow-up visits is recognised. The query says what each means.
_FOLLOW_UP = {"days": 30, "ratio": 3, "share": 0.05, "least_repeats": _LEAST_REPEATS}


def build_candidates(db: Database, settings: CandidateSettings | None = None) -> dict[str, int]:
    """Make the work tables `reaction`, `reaction_episode`, `diagnosis`, `procedure`, `treatment` and kin.

    Returns counts of what was kept, merged and set aside.
    """
    settings = settings or CandidateSettings()
    with step("Finding reactions and treatments"):
        reactions = choose_terms(db, settings)
        db.materialize(
            "work.habitual_condition", "candidates/habitual_conditions", least_repeats=_LEAST_REPEATS
        )
        if not has_own_gaps(settings):
            db.upload("work.reaction_gap", db.fetch("candidates/follow_up_gaps", **_FOLLOW_UP))
        build_histories(db, settings)
    counts: dict[str, int] = {}
    for kind in ("episode", "lab", "treatment"):
        counts |= db.fetch(f"candidates/{kind}_counts").to_pylist()[0]
    if settings.reactions:
        seen = db.fetch("candidates/reactions_seen")["reaction_concept_id"].to_pylist()
        counts["listed_reactions_not_in_data"] = len({*reactions.values()} - {None, *seen})
    return counts


def choose_terms(db: Database, settings: CandidateSettings) -> dict[Entry, int | None]:
    """Decide what each code in the events stands for. Returns each finding's id if it is a reaction."""
    kinds = read_lab_kinds(settings.lab_kinds)
    thresholds = read_lab_thresholds(settings.lab_thresholds, kinds)
    reactions = choose_reactions(db, settings)
    choose_lab_rules(db, kinds, thresholds, reactions)
    classify_drugs(db, settings, reactions)
    classify_procedures(db)
    add_concepts(db, db.read("work.reaction_gap")["reaction_concept_id"].to_pylist(), "condition")
    return reactions


def build_histories(db: Database, settings: CandidateSettings) -> None:
    """Make each patient's episodes, diagnoses, treatments and procedures, from their own records alone."""
    find_lab_onsets(db, settings.lab_baseline_days)
    _build_episodes(db, settings)
    build_treatments(db, settings)
    build_procedures(db)


def _build_episodes(db: Database, settings: CandidateSettings) -> None:
    def merge(records: str) -> None:
        carried_after = settings.carried_after_visits
        db.materialize("work.merged", "candidates/merge_records", records=Name(records), visits=carried_after)

    db.materialize("work.reaction_record", "candidates/reaction_records", events=answered_events())
    merge("work.reaction_record")
    db.materialize("work.reaction_episode", "candidates/reaction_episodes")
    db.materialize("work.diagnosis_record", "candidates/diagnosis_records", gap=settings.episode_gap_days)
    merge("work.diagnosis_record")
    db.materialize("work.diagnosis", "candidates/diagnoses")


def pair_cases(db: Database, risk_days: int) -> None:
    """Make `work.candidate`: each episode with each ingredient taken then or in the `risk_days` before."""
    db.materialize("work.candidate", "candidates/cases", risk_days=risk_days)
