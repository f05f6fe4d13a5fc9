"""Bounds the patients whose timelines a case series holds in memory."""

import logging

from omop_adapter.database import Database

log = logging.getLogger(__name__)

FIT_PATIENTS = 500_000
# A reaction keeps a twentieth as many, and a twentieth of that for each drug. Past those 1,250 takers,
# an estimate's error is mostly bias, which more patients would not lessen.
REACTION_DIVISOR, TAKER_DIVISOR = 20, 20
# While a fit holds the records in this process, an embedded database has little to do.
IDLE_DATABASE_MEGABYTES = 600

ALL_EPISODES, _SAMPLE = "work.reaction_episode", "work.sampled_episode"


def sample_cases(db: Database, most_patients: int) -> str:
    """The table of the episodes to fit on: all of them, or those of a sample of each reaction's patients.

    Each reaction keeps up to the same number of patients, and a share of that many takers of each drug, so a
    rare reaction or a rare drug keeps them all. Patients are compared only with themselves, so a sample
    that pays no heed to dates costs precision and adds no bias.
    """
    most_each = max(most_patients, FIT_PATIENTS) // REACTION_DIVISOR
    # Counting rows is cheaper than counting patients.
    if db.count(ALL_EPISODES) <= min(most_patients, most_each):
        return ALL_EPISODES
    (patients,) = db.fetch("adr/sampling/count_patients").to_pylist()
    if patients["in_all"] <= most_patients and patients["of_commonest"] <= most_each:
        return ALL_EPISODES
    db.materialize("work.case_place", "adr/sampling/case_places", taker_divisor=TAKER_DIVISOR)
    cases = min(
        db.scalar("adr/sampling/cases_per_reaction", most_patients=most_patients) or most_each, most_each
    )
    db.materialize(_SAMPLE, "adr/sampling/sampled_episodes", cases=cases)
    db.drop("work.case_place")
    log.warning(
        "Fitting reactions of over %s patients on a sample. Raise --fit-patients for more.", f"{cases:,}"
    )
    return _SAMPLE
