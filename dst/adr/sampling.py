"""Bounds the patients whose timelines a case series holds in memory."""

import logging

from omop_adapter.database import Database, Name

log = logging.getLogger(__name__)

FIT_PATIENTS = 500_000
# While a fit holds the records in this process, an embedded database has little to do.
IDLE_DATABASE_MEGABYTES = 600


def sample_cases(db: Database, episodes: str, most_patients: int) -> bool:
    """If a table of episodes has too many patients, make `work.sampled_episode` and return True.

    Each reaction keeps up to the same number of its patients, so a rare one keeps them all. A patient is
    compared only with themselves, so a random sample of cases costs precision and adds no bias.
    """
    table = Name(episodes)
    # Counting rows is cheaper than counting patients.
    if (
        db.count(episodes) <= most_patients
        or db.scalar("adr/count_patients", episodes=table) <= most_patients
    ):
        return False
    db.materialize("work.case_place", "adr/case_places", episodes=table)
    cases = db.scalar("adr/cases_per_reaction", most_patients=most_patients)
    db.materialize("work.sampled_episode", "adr/sampled_episodes", episodes=table, cases=cases)
    log.warning("Fitting on up to %s patients of each reaction. Raise --fit-patients for more.", f"{cases:,}")
    return True
