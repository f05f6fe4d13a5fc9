"""Reasons to withhold a pair's estimate."""

import numpy as np
from scipy.special import gammainc

from dst.adr.calibration import Z_95
from dst.adr.causes.windows import Flags, Floats
from dst.adr.pairs import Estimate, Pairs

LEAST_EPISODES = 3
LEAST_PATIENTS = 2.5
BEFORE_SIGNIFICANCE = 0.001
LEAST_BEFORE_RATIO = 1.5

PRESCRIBED_FOR = "The records give this reaction as a reason for the drug."
PRECEDES = "The reaction is as frequent just before the drug starts, so the drug may be given for it."
UNORDERED = "Most episodes are dated too loosely to say whether the drug came first."
TOO_FEW = "Too few episodes to estimate."
FEW_PATIENTS = "The excess rests on fewer than three patients."


def reasons_to_withhold(
    pairs: Pairs, estimate: Estimate, prescribed_for: Flags, unordered: Floats
) -> np.ndarray:
    """By pair, the first diagnostic that fails, or the empty string."""
    failures = {
        PRESCRIBED_FOR: prescribed_for,
        UNORDERED: unordered > np.maximum(estimate.observed, estimate.expected),
        PRECEDES: _precedes(pairs, estimate),
        TOO_FEW: np.maximum(estimate.observed, estimate.expected) < LEAST_EPISODES,
        FEW_PATIENTS: pairs.harmed < LEAST_PATIENTS,
    }
    return np.select(list(failures.values()), list(failures), "")


def _precedes(pairs: Pairs, estimate: Estimate) -> Flags:
    """Protopathic bias: an unexplained excess before the first dose that the one after does not clearly top."""
    observed, expected = pairs.observed_before, pairs.expected_before
    ratio = (observed + 0.5) / (expected + 0.5)
    raised = (gammainc(np.maximum(observed, 1), expected) < BEFORE_SIGNIFICANCE) & (
        observed >= LEAST_EPISODES
    )
    error = np.sqrt(estimate.standard_error[:, None] ** 2 + 1 / (observed + 0.5))
    topped = estimate.log_ratio[:, None] - Z_95 * error > np.log(ratio)
    return (raised & (ratio > LEAST_BEFORE_RATIO) & ~topped).any(axis=1)
