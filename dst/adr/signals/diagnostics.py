"""Reasons to withhold a pair's estimate."""

import numpy as np
from scipy.special import gammainc

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.same_day import CODING_DELAY_DAYS
from dst.adr.causes.search import LEAST_EPISODES
from dst.adr.causes.windows import BEFORE_EDGES
from dst.adr.signals.calibration import Z_95
from dst.adr.signals.pairs import Estimate, Pairs, Window

LEAST_PATIENTS = 4
LEAST_EXPECTED_OUTSIDE = 1.0
BEFORE_SIGNIFICANCE = 0.001
LEAST_BEFORE_RATIO, STEEP_BEFORE_RATIO = 1.5, 3.0

REMEDY = "The drug is given for this reaction."
PRECEDES = "The reaction is as frequent just before the drug starts, so the drug may be given for it."
BEGINS_BEFORE = "The excess is under way before the drug starts, so the drug may be given for it."
UNORDERED = "Most episodes are dated too loosely to say whether the drug came first."
TOO_FEW = "Too few episodes to estimate."
NO_COMPARISON = "These patients have hardly any time without the drug to compare with."
FEW_PATIENTS = "The excess rests on a handful of patients."


def reasons_to_withhold(pairs: Pairs, estimate: Estimate, window: Window, unordered: Floats) -> np.ndarray:
    """By pair, the first diagnostic that fails, or the empty string."""
    in_excess = np.where(estimate.observed > estimate.expected, estimate.observed, np.inf)
    failures = {
        REMEDY: pairs.is_remedy,
        UNORDERED: unordered > np.maximum(estimate.observed, estimate.expected),
        PRECEDES: precedes(pairs.observed_before, pairs.expected_before, estimate, window.last_day),
        BEGINS_BEFORE: _straddles_start(pairs, window),
        TOO_FEW: np.maximum(estimate.observed, estimate.expected) < LEAST_EPISODES,
        NO_COMPARISON: pairs.tallies.episodes_of_patients - estimate.expected < LEAST_EXPECTED_OUTSIDE,
        FEW_PATIENTS: np.minimum(pairs.patients_harmed, in_excess) < LEAST_PATIENTS,
    }
    return np.select(list(failures.values()), list(failures), "")


def precedes(observed_before: Floats, expected_before: Floats, estimate: Estimate, last_day: Ints) -> Flags:
    """Protopathic bias: an unexplained excess before the first dose that the one after does not top.

    The span looked at is the shortest that is as long as the window, since a brief spike cannot
    account for a long excess.
    """
    spans = np.maximum(np.searchsorted(BEFORE_EDGES, -last_day, side="right") - 1, 0)
    observed, ratio = _excess_before(observed_before, expected_before, spans)
    error_of_difference = np.sqrt(estimate.standard_error**2 + 1 / (observed + 0.5))
    topped = estimate.log_ratio - Z_95 * error_of_difference > np.log(ratio)
    return (ratio > LEAST_BEFORE_RATIO) & ~topped


def _straddles_start(pairs: Pairs, window: Window) -> Flags:
    """A brief excess that is under way before the first dose is a symptom that is mostly coded late."""
    return rises_before(pairs) & (window.first_day <= 1) & (window.last_day <= CODING_DELAY_DAYS)


def rises_before(pairs: Pairs) -> Flags:
    """Whether the reaction is steeply raised in the last days before the first dose."""
    shortest = np.full(len(pairs), len(BEFORE_EDGES) - 1)
    _, ratio = _excess_before(pairs.observed_before, pairs.expected_before, shortest)
    return ratio > STEEP_BEFORE_RATIO


def _excess_before(observed_before: Floats, expected_before: Floats, spans: Ints) -> tuple[Floats, Floats]:
    """The episodes in one span before each pair's first dose, and their ratio, or 1 if it may be chance."""
    observed, expected = (each[np.arange(len(spans)), spans] for each in (observed_before, expected_before))
    raised = gammainc(np.maximum(observed, 1), expected) < BEFORE_SIGNIFICANCE
    return observed, np.where(raised & (observed >= LEAST_EPISODES), (observed + 0.5) / (expected + 0.5), 1)
