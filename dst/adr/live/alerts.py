"""Raises alerts from successive fits, so that looking often does not raise more false ones.

For a harmless pair, the Bayes factor over growing records is a fair bet that starts at 1. By Ville's
inequality it ever reaches 1 / rate with a chance of at most that rate, whenever and however often it is read.
"""

from __future__ import annotations

import math
from datetime import datetime

from omop_adapter.database import Database


def least_log_bayes_factor(false_alert_rate: float) -> float:
    return -math.log(false_alert_rate)


def review_alerts(db: Database, run_id: int, false_alert_rate: float, now: datetime) -> None:
    """Bring `alert` up to date with one run's signals. Reviewing a run again changes nothing."""
    db.execute("live/review_alerts", run_id=run_id, least=least_log_bayes_factor(false_alert_rate), now=now)
