"""Tells a reaction on the day that a drug starts from a symptom that the drug was started for."""

import numpy as np
from scipy.special import bdtr, bdtrc

from dst.adr.arrays import Flags, Floats

NEIGHBOURING_DAYS = 3
# A symptom that prompts a drug may be first coded this much later.
CODING_DELAY_DAYS = 14
SIGNIFICANCE, LATE_SIGNIFICANCE = 0.01, 0.003
# Same-day reactions in more of a drug's starts than this are less likely than a drug given for the symptom.
USUAL_INCIDENCE = 0.1
GREATEST_INCIDENCE = 0.4
VISIT_DAY_RATIO = 3
# Below these odds the first day is left out altogether.
LEAST_REACTION_LOG_ODDS = -1.0
CONFIRMED, TREATMENT = 5.0, -10.0


def reaction_log_odds(around: dict[str, np.ndarray]) -> Floats:
    """For each row of `adr/causes/around_starts`, the log odds that an excess on the first day is a reaction.

    A symptom that prompts a drug also comes on the days just before it, accounts for many of its starts,
    and spares the starts that a diagnosis explains. A reaction does none of these.
    """
    same_day, starts = around["same_day"], around["starts"]
    explained, explained_share = around["same_day_explained"], around["explained_starts"] / starts
    earlier, later = around["earlier"], around["later"]
    incidence = (same_day + 0.5) / (starts + 1)

    comes_before = (bdtrc(earlier - 1, earlier + later, 0.6) < SIGNIFICANCE) & (earlier > 0.1 * same_day)
    spares_explained = bdtr(explained, same_day, explained_share / 2) < SIGNIFICANCE
    confirmed = (explained >= 3) & (explained >= same_day * explained_share / 2)

    log_odds = np.where(confirmed, CONFIRMED, np.minimum(2 * np.log(USUAL_INCIDENCE / incidence), 2.0))
    if _dated_by_visit(around):
        log_odds = np.minimum(log_odds, 0.0) - 3
    return np.where(comes_before | spares_explained | (incidence > GREATEST_INCIDENCE), TREATMENT, log_odds)


def is_remedy(around: dict[str, np.ndarray], log_odds: Floats) -> Flags:
    """Whether so many of a drug's starts answer the symptom that later episodes may be mere recurrences."""
    answers = around["same_day"] + np.maximum(around["earlier"] - around["later"], 0)
    return (log_odds < LEAST_REACTION_LOG_ODDS) & (
        answers >= np.maximum(USUAL_INCIDENCE * around["starts"], 2)
    )


def is_coded_late(around: dict[str, np.ndarray]) -> Flags:
    """Whether the episodes soon after a start spare the starts that a diagnosis explains.

    A drug does its harm whatever it was started for, so such a symptom is itself the reason for the others.
    """
    explained_share = around["explained_starts"] / around["starts"]
    return np.asarray(bdtr(around["soon_explained"], around["soon"], explained_share / 2) < LATE_SIGNIFICANCE)


def _dated_by_visit(around: dict[str, np.ndarray]) -> bool:
    """Whether most pairs peak on the first day, as when a visit records both complaints and drugs."""
    neighbours = (around["earlier"] + around["later"]) / (2 * NEIGHBOURING_DAYS)
    seen = around["same_day"] + around["earlier"] + around["later"] >= 3
    peaks = around["same_day"][seen] > VISIT_DAY_RATIO * neighbours[seen]
    return not seen.any() or bool(peaks.mean() > 0.5)
