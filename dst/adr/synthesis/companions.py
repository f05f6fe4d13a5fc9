"""Lets drugs that are started together contest an excess, which one site has too few patients to settle."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import kl_div, log_expit

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.tallies import TINY, Tallies
from dst.adr.synthesis.bands import FIRST_DAY

# An overlap is the product of the two drugs' shares of starts that come with the other.
LEAST_KEPT_OVERLAP, LEAST_CONTESTED_OVERLAP, GREATEST_OVERLAP = 0.1, 0.3, 0.9
# The range of what a Bayes factor pays, in logs, for not knowing the shape and size of the effect.
LEAST_COST, GREATEST_COST = 1.5, 4.0
# Two drugs' expected counts come from different fits, so only this much of one's lead over the other counts.
LEAD_TRUSTED = 0.5


class Companions(NamedTuple):
    """A row for each `pair` and each `other` of the same reaction whose drug often comes with its own."""

    pair: Ints
    other: Ints
    share: Floats
    """Of the drug's starts, those that come with the other drug."""
    overlap: Floats

    def contest(self, tallies: Tallies, window: Flags, log_factor: Floats, prior_log_odds: Floats) -> Floats:
        """By pair, the most that its log Bayes factor can be, since a companion may be the cause.

        The drug alone, or both drugs, are set against neither drug, or the companion alone.
        """
        own, theirs = log_factor[self.pair], log_factor[self.other]
        rival = theirs + prior_log_odds[self.other]
        alone = own + log_expit(-rival) + (1 - LEAD_TRUSTED) * (theirs - own) * (rival > 0)
        beyond = np.minimum(self._beyond_companion(tallies, window[self.pair], own), own)
        ceiling = np.full(len(log_factor), np.inf)
        np.minimum.at(ceiling, self.pair, np.logaddexp(np.minimum(alone, own), beyond + log_expit(rival)))
        return ceiling

    def _beyond_companion(self, tallies: Tallies, window: Flags, log_factor: Floats) -> Floats:
        """The log Bayes factor of what is left once shared starts have the rate seen with the companion."""
        observed, is_free = tallies.weighted(0), FIRST_DAY < 0
        scale = ((observed @ is_free + 0.5) / (tallies.expected @ is_free + 0.5))[:, None]
        expected, baseline = tallies.expected * scale, tallies.expected_at_baseline * scale
        alone, share = expected[self.pair], self.share[:, None]
        shared = baseline[self.pair] * (observed / (baseline + TINY))[self.other]
        accompanied = np.maximum((1 - share) * alone + share * shared, alone)

        seen = (observed[self.pair] * window).sum(axis=1)
        whole, left = (_poisson_gain(seen, (each * window).sum(axis=1)) for each in (alone, accompanied))
        cost = np.clip(whole - log_factor, LEAST_COST, GREATEST_COST)
        # The two drugs count many of the same episodes, so their difference varies the less.
        apart = 1 - np.minimum(self.overlap, GREATEST_OVERLAP)
        beyond = left / apart - cost
        # A true effect would leave little either, so finding none says little against it.
        return np.maximum(beyond, beyond * apart)


def _poisson_gain(observed: Floats, expected: Floats) -> Floats:
    """The Poisson log likelihood ratio of an excess; 0 for a deficit."""
    return np.where(observed > expected, kl_div(observed, expected + TINY), 0)
