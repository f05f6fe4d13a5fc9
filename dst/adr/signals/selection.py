"""Chooses the signals among the pairs, holding false discoveries to a rate."""

import numpy as np

from dst.adr.arrays import Flags, Floats

# A signal must be probable in itself, and the records must favour it at least this much.
LEAST_SIGNAL_PROBABILITY = 0.75
LEAST_SIGNAL_BAYES_FACTOR = 5.0


def choose_signals(
    probability: Floats, log_factor: Floats, passed: Flags, false_discovery_rate: float
) -> Flags:
    """Which of the pairs that passed their diagnostics are signals."""
    favoured = log_factor >= np.log(LEAST_SIGNAL_BAYES_FACTOR)
    return discoveries(probability, passed & favoured, false_discovery_rate)


def discoveries(probability: Floats, eligible: Flags, false_discovery_rate: float) -> Flags:
    """The most probable eligible rows whose expected share of false ones is within the rate."""
    eligible, probability = eligible & (probability >= LEAST_SIGNAL_PROBABILITY), probability.round(6)
    ranked = np.sort(probability[eligible])[::-1]
    within = np.cumsum(1 - ranked) / np.arange(1, len(ranked) + 1) <= false_discovery_rate
    # Equal probabilities stand or fall together.
    within &= np.append(ranked[1:] < ranked[:-1], True)[: len(ranked)]
    return eligible & (probability >= ranked[within].min(initial=np.inf))
