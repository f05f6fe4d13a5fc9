"""Answers the Naranjo questions for each scored case, and notes its rivals."""

from omop_adapter.database import Database, subquery

# How long a course must be followed to show no reaction, and how soon after a stop recovery must come.
FOLLOW_UP_DAYS = 30
# Rivals that together hold this much of the probability could have caused the reaction on their own.
RIVAL_SHARE = 0.2


def assess_cases(db: Database, run_id: int) -> None:
    """Fill `adr_assessment`, from which the view `adr_explanation` words each case."""
    db.insert(
        "results.all_adr_assessment",
        "explanation/assessments",
        run_id=run_id,
        courses=subquery("explanation/courses", run_id=run_id, follow_up_days=FOLLOW_UP_DAYS),
        follow_up_days=FOLLOW_UP_DAYS,
        rival_share=RIVAL_SHARE,
    )
