"""The share of pairs that are causal, learned across all pairs, and the masses that follow from it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dst import Mass
from dst.adr.arrays import Flags, Floats
from dst.adr.evidence import mass_of_shift
from dst.adr.signals.bayes_factors import USUAL_PRIOR, Readings
from dst.adr.signals.diagnostics import TOO_FEW

# Each share of causal pairs starts from a guess, which counts as so many pairs.
USUAL_PRIOR_PAIRS = 150
LISTED_ODDS_RATIO, UNLISTED_ODDS_RATIO, LEAFLET_PRIOR_PAIRS = 10.0, 0.5, 10
LEAST_PRIOR, GREATEST_PRIOR, GREATEST_LISTED_PRIOR = 0.005, 0.25, 0.6


class Knowledge(NamedTuple):
    """By pair, what is known from outside the fit."""

    listed: Flags
    unlisted: Flags
    """The drug has a leaflet, and it leaves the reaction out."""
    control: Flags
    unordered: Floats
    """Episodes that are dated too loosely to say whether the drug came first."""
    stopped: Floats
    """The share of episodes in a course that led to its being stopped."""


class Sources(NamedTuple):
    """By pair: the masses of the records and of the leaflet, and the posterior from both."""

    records: Mass
    leaflet: Mass
    probability: Floats


class Priors(NamedTuple):
    """Shares of pairs that are causal."""

    overall: float
    listed: float
    unlisted: float

    def by_pair(self, knowledge: Knowledge) -> Floats:
        return np.select([knowledge.listed, knowledge.unlisted], [self.listed, self.unlisted], self.overall)

    def sources(self, log_factor: Floats, knowledge: Knowledge, contested: Flags) -> Sources:
        given_leaflet = self.by_pair(knowledge)
        return Sources(
            mass_of_shift(self.overall, expit(log_factor + logit(self.overall)), contested),
            mass_of_shift(self.overall, given_leaflet),
            expit(log_factor + logit(given_leaflet)),
        )


def apply_diagnostics(
    readings: Readings, withheld: np.ndarray, knowledge: Knowledge, ceiling: Floats | float = np.inf
) -> tuple[Priors, Floats]:
    """The priors and each pair's log Bayes factor, given its reason to be withheld or the empty string."""
    passed = withheld == ""
    priors = learn_priors(np.minimum(readings.log_bayes_factor(), ceiling) * passed, knowledge)
    log_factor = np.minimum(readings.log_bayes_factor(priors.overall), np.where(passed, ceiling, 0))
    # Too few episodes say nothing either way. Another failed diagnostic only puts an excess in doubt.
    log_factor[withheld == TOO_FEW] = 0
    return priors, log_factor


def learn_priors(log_factor: Floats, knowledge: Knowledge) -> Priors:
    overall = float(
        np.clip(_causal_share(log_factor, USUAL_PRIOR, USUAL_PRIOR_PAIRS), LEAST_PRIOR, GREATEST_PRIOR)
    )
    listed, unlisted = (
        _causal_share(log_factor[rows], expit(logit(overall) + np.log(odds_ratio)), LEAFLET_PRIOR_PAIRS)
        for rows, odds_ratio in (
            (knowledge.listed, LISTED_ODDS_RATIO),
            (knowledge.unlisted, UNLISTED_ODDS_RATIO),
        )
    )
    return Priors(
        overall,
        float(np.clip(listed, 2 * overall, GREATEST_LISTED_PRIOR)),
        float(np.clip(unlisted, overall / 5, overall)),
    )


def _causal_share(log_factor: Floats, guess: float, guess_pairs: int) -> float:
    """The posterior mean share of causal pairs, under a beta prior."""
    log_odds = np.linspace(-9, 3, 97)
    shares = expit(log_odds)
    log_posterior = guess_pairs * (guess * np.log(shares) + (1 - guess) * np.log1p(-shares))
    factors = np.exp(log_factor)
    log_posterior += [np.log1p(share * (factors - 1)).sum() for share in shares]
    return float(np.average(shares, weights=np.exp(log_posterior - log_posterior.max())))
