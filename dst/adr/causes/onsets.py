"""Builds work.onset: every time that a possible cause began in a patient."""

from datetime import date

from dst.adr.causes.same_day import NEIGHBOURING_DAYS, VISIT_DAY_RATIO
from dst.adr.sampling import FIT_PATIENTS, sample_cases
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


def learn_onsets(db: Database, most_patients: int = FIT_PATIENTS) -> None:
    """Make work.onset, learning from the records which indications and pairs of drugs to follow."""
    db.materialize("work.usable_episode", "adr/usable_episodes", ratio=ADMISSION_DAY_RATIO)
    sampled = Name(sample_cases(db, most_patients))
    db.materialize("work.fitted_episode", "adr/fitted_episodes", sampled=sampled)
    db.materialize("work.unordered_pair", "adr/unordered", sampled=sampled)
    db.materialize("work.diagnosis_day", "adr/diagnosis_days", visits=OPENING_VISITS)
    db.materialize(
        "work.recoded_disease", "adr/recoded_diseases", days=NEIGHBOURING_DAYS, ratio=VISIT_DAY_RATIO
    )
    _recorded_onsets(db, has_model=False)
    db.materialize(
        "work.companion", "adr/companions", days=COMPANION_DAYS, least_share=LEAST_INDICATION_SHARE
    )
    db.materialize("work.indication", "adr/indications", share=LEAST_INDICATION_SHARE)
    _add_unrecorded_flares(db)
    db.materialize("work.drug_pair", "adr/drug_pairs", most=MOST_DRUG_PAIRS)
    _add_interactions(db)


def recall_onsets(db: Database, run_id: int) -> None:
    """Make work.onset, with the indications and pairs of drugs of a stored model."""
    db.materialize("work.diagnosis_day", "adr/diagnosis_days", visits=OPENING_VISITS)
    db.materialize("work.recoded_disease", "adr/stored_recoded_diseases", run_id=run_id)
    _recorded_onsets(db, has_model=True)
    db.materialize("work.indication", "adr/stored_indications", run_id=run_id)
    _add_unrecorded_flares(db)
    db.materialize("work.drug_pair", "adr/stored_drug_pairs", run_id=run_id)
    _add_interactions(db)


def _recorded_onsets(db: Database, has_model: bool) -> None:
    cycles = subquery("adr/cycles", pause=PAUSE_DAYS, brief=BRIEF_DAYS)
    db.materialize("work.onset", "adr/onsets", cycles=cycles, has_model=has_model, epoch=EPOCH)
    db.materialize("work.overlap", "adr/overlaps")


def _add_unrecorded_flares(db: Database) -> None:
    db.materialize("work.course_start", "adr/explained_starts", days=COMPANION_DAYS)
    db.insert("work.onset", "adr/unrecorded_onsets", share=USUAL_INDICATION_SHARE)


def _add_interactions(db: Database) -> None:
    db.insert("work.onset", "adr/interaction_onsets")
    db.drop("work.overlap")
