"""Builds work.onset: every time that a possible cause began in a patient."""

from datetime import date

from dst.adr.causes.same_day import NEIGHBOURING_DAYS, VISIT_DAY_RATIO
from dst.adr.sampling import ALL_EPISODES
from omop_adapter.database import Database, Name, subquery

EPOCH = date(1800, 1, 1)
PAUSE_DAYS, BRIEF_DAYS = 7, 15
ADMISSION_DAY_RATIO = 4
# A lasting disease that predates the record is first coded at one of its opening visits.
OPENING_VISITS = 3
COMPANION_DAYS = 14
# The share of a drug's courses that a disease must precede to be an indication, and to be a usual one.
LEAST_INDICATION_SHARE, USUAL_INDICATION_SHARE = 0.03, 0.1
MOST_DRUG_PAIRS = 2000


def learn_onsets(db: Database, episodes: str = ALL_EPISODES) -> None:
    """Make work.onset, learning from the records which indications and pairs of drugs to follow.

    `episodes` is the table of those to fit on.
    """
    db.materialize("work.usable_episode", "adr/causes/usable_episodes", ratio=ADMISSION_DAY_RATIO)
    sampled = Name(episodes)
    db.materialize("work.fitted_episode", "adr/causes/fitted_episodes", sampled=sampled)
    db.materialize("work.unordered_pair", "adr/causes/unordered", sampled=sampled)
    db.materialize("work.diagnosis_day", "adr/causes/diagnosis_days", visits=OPENING_VISITS)
    db.materialize(
        "work.recoded_disease", "adr/causes/recoded_diseases", days=NEIGHBOURING_DAYS, ratio=VISIT_DAY_RATIO
    )
    _recorded_onsets(db, has_model=False)
    db.materialize(
        "work.companion", "adr/causes/companions", days=COMPANION_DAYS, least_share=LEAST_INDICATION_SHARE
    )
    db.materialize("work.indication", "adr/causes/indications", share=LEAST_INDICATION_SHARE)
    _add_unrecorded_flares(db)
    db.materialize("work.drug_pair", "adr/causes/drug_pairs", most=MOST_DRUG_PAIRS)
    _add_interactions(db)


def recall_onsets(db: Database, run_id: int) -> None:
    """Make work.onset, with the indications and pairs of drugs of a stored model."""
    db.materialize("work.diagnosis_day", "adr/causes/diagnosis_days", visits=OPENING_VISITS)
    db.materialize("work.recoded_disease", "adr/causes/stored_recoded_diseases", run_id=run_id)
    _recorded_onsets(db, has_model=True)
    db.materialize("work.indication", "adr/causes/stored_indications", run_id=run_id)
    _add_unrecorded_flares(db)
    db.materialize("work.drug_pair", "adr/causes/stored_drug_pairs", run_id=run_id)
    _add_interactions(db)


def _recorded_onsets(db: Database, has_model: bool) -> None:
    cycles = subquery("adr/causes/cycles", pause=PAUSE_DAYS, brief=BRIEF_DAYS)
    db.materialize("work.onset", "adr/causes/onsets", cycles=cycles, has_model=has_model, epoch=EPOCH)
    db.materialize("work.overlap", "adr/causes/overlaps")


def _add_unrecorded_flares(db: Database) -> None:
    db.materialize("work.course_start", "adr/causes/explained_starts", days=COMPANION_DAYS)
    db.insert("work.onset", "adr/causes/unrecorded_onsets", share=USUAL_INDICATION_SHARE)


def _add_interactions(db: Database) -> None:
    db.insert("work.onset", "adr/causes/interaction_onsets")
    db.drop("work.overlap")
