"""Per-patient lab trends during exposure, and the reactions that they support."""

import numpy as np
import pyarrow as pa
from scipy.special import ndtri, stdtrit

from omop_adapter.database import Database, Name

ALPHA = 0.05
MIN_OTHER_PATIENTS = 20


def learn_usual_trends(db: Database) -> None:
    """Make work.usual_trend: how each linked lab test moves in patients who never took a drug."""
    db.materialize("work.lab_day", "credibility/lab_days")
    db.materialize("work.course_trend", "credibility/trends", windows=Name("work.treatment"))
    db.materialize("work.usual_trend", "credibility/usual_trends", min_patients=MIN_OTHER_PATIENTS)


def find_supporting_trends(db: Database, cases: str, lag_days: int = 0) -> None:
    """Make work.supporting_trend for a table of cases, from tests up to `lag_days` before each event."""
    db.materialize("work.case_window", "credibility/case_windows", cases=Name(cases), lag_days=lag_days)
    db.materialize("work.case_trend", "credibility/trends", windows=Name("work.case_window"))
    db.upload("work.significant_fit", significant_fits(db.scalar("credibility/longest_trend")))
    db.materialize("work.supporting_trend", "credibility/supporting_trends", margin=ndtri(1 - ALPHA))


def significant_fits(most_points: int) -> pa.Table:
    """For each number of points, the R-squared above which a line passes the F-test. SQL has no F table."""
    points = np.arange(3, most_points + 1)
    critical_f = stdtrit(points - 2, 1 - ALPHA / 2) ** 2
    return pa.table({"points": points, "r_squared": critical_f / (critical_f + points - 2)})
