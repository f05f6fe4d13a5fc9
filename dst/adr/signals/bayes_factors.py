"""Bayes factors that allow for systematic error, for rival causes, and for doubt about the first day."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.averaging import COARSE_SIZES, EffectPrior, Hypotheses
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.causes.search import LEAST_EPISODES
from dst.adr.causes.tallies import TINY, Tallies
from dst.adr.signals.calibration import Null
from dst.adr.signals.pairs import Estimate, Pairs

USUAL_PRIOR = 0.02
GREATEST_LOG_BAYES_FACTOR = 30.0
# Systematic error in a log rate ratio that is allowed for even when the controls show none.
LEAST_BIAS_SD = 0.1
# Further error where other causes make up the whole expected rate: worse flares are the more often treated.
CONFOUNDED_BIAS_SD = 0.3
# More again for a drug given in nearly every stay: the stays without it are the brief and mild ones.
ROUTINE_BIAS_SD = 0.5
# The density of true log rate ratios, against which that of bias is set.
EFFECT_DENSITY = 0.5
# On a first day when other causes double the rate, a smaller ratio than this may be the presenting complaint.
CLEAR_FIRST_DAY_RATIO = 3.0
PAIRS_PER_BATCH = 500
SHAPE_ROUNDS = 2
MOST_PAIRS_TO_LEARN_FROM = 200


def confounding_sd(pairs: Pairs) -> Floats:
    """By pair, the error in a log rate ratio allowed for where other causes make up the whole rate."""
    return CONFOUNDED_BIAS_SD + ROUTINE_BIAS_SD * pairs.share_of_stays**3


def allow_for_bias(
    log_factor: Floats, log_ratio: Floats, standard_error: Floats, bias_sd: Floats | float
) -> Floats:
    """Set a cause against chance or bias, given its Bayes factor against chance alone."""
    spread = np.hypot(np.maximum(bias_sd, LEAST_BIAS_SD), standard_error)
    against_bias = (np.maximum(log_ratio, 0) / spread) ** 2 / 2 + np.log(
        EFFECT_DENSITY * spread * np.sqrt(2 * np.pi)
    )
    # The estimate's own error is already in `log_factor`, so bias counts only as far as it adds to that.
    against_chance = (np.maximum(log_ratio, 0) / standard_error) ** 2 / 2
    return np.minimum(
        log_factor,
        np.maximum(against_bias, 0)
        + np.maximum(log_factor - against_chance, 0) * (standard_error / spread) ** 2,
    )


class Readings(NamedTuple):
    """By reading and pair: the chance that a reading of the records is right, and its log Bayes factor.

    The excess is the drug's, first day included; is the drug's from the second day; or is a rival's.
    """

    chances: Floats
    log_factors: Floats

    def log_bayes_factor(self, prior: float = USUAL_PRIOR) -> Floats:
        """No amount of data would settle these doubts, so they act on the posterior, then read as odds."""
        log_odds = np.clip(
            self.log_factors + logit(prior), -2 * GREATEST_LOG_BAYES_FACTOR, 2 * GREATEST_LOG_BAYES_FACTOR
        )
        causes, does_not = ((self.chances * expit(side)).sum(axis=0) for side in (log_odds, -log_odds))
        return np.clip(
            np.log(causes / does_not) - logit(prior), -GREATEST_LOG_BAYES_FACTOR, GREATEST_LOG_BAYES_FACTOR
        )


class Weighing:
    def __init__(self, pairs: Pairs, weight: Floats, null: Null) -> None:
        self.pairs, self.weight, self.null = pairs, weight, null
        self._hypotheses = Hypotheses(pairs.shapes, COARSE_SIZES)
        grid, tallies = pairs.shapes.grid, pairs.tallies
        first, opening = grid.first_day == 0, (grid.first_day == 0) | (grid.first_day == 1)
        presenting = explained_share(tallies, opening) > 0.5
        presenting &= tallies.observed @ first < CLEAR_FIRST_DAY_RATIO * (tallies.expected @ first)
        log_odds = np.minimum(pairs.first_day_log_odds, np.where(presenting, LEAST_REACTION_LOG_ODDS, np.inf))
        self._trust = expit(log_odds) * pairs.may_use_first_day
        after = grid.first_day >= 0
        self._informative = np.maximum(tallies.observed @ after, tallies.expected @ after) >= LEAST_EPISODES

    def learn_effects(self, hypotheses: Hypotheses) -> EffectPrior:
        """What this hospital's effects look like, from the drugs that are in a fit."""
        fitted = np.flatnonzero(self.pairs.share > 0)
        rows, prior = fitted[:: len(fitted) // MOST_PAIRS_TO_LEARN_FROM + 1], hypotheses.default_prior
        tallies, weight = self.pairs.tallies[rows], np.minimum(self.weight[rows], 1)
        for _ in range(SHAPE_ROUNDS):
            causal = expit(self.readings(prior, rows).log_bayes_factor() + logit(USUAL_PRIOR))
            prior = hypotheses.learn_prior(tallies, weight, self.pairs.may_use_first_day[rows], causal, prior)
        return prior

    def readings(self, prior: EffectPrior, rows: Ints | slice) -> Readings:
        """Pairs that have too few episodes in any window are passed over, as most are in a small hospital."""
        trust, share = self._trust[rows], np.minimum(self.pairs.own_share, self.pairs.ceiling)[rows]
        chances = np.array([share * trust, share * (1 - trust), 1 - share])
        log_factors, informative = np.zeros(chances.shape), self._informative[rows]
        log_factors[:2, informative] = self._log_factors(prior, np.arange(len(self.pairs))[rows][informative])
        return Readings(chances, log_factors)

    def _log_factors(self, prior: EffectPrior, rows: Ints) -> list[Floats]:
        """With every shape allowed, and with risk from the second day only."""
        tallies = self.pairs.tallies[rows].expecting(np.exp(max(self.null.mean, 0.0)))
        weight = self.weight[rows]
        confounded_sd = confounding_sd(self.pairs)[rows]
        shapes = self.pairs.shapes
        return [
            self._against_bias(factor, tallies, weight, confounded_sd, allowed)
            for factor, allowed in zip(
                self._hypotheses.log_bayes_factors(tallies, weight, prior),
                (np.ones_like(shapes.uses_first_day), ~shapes.uses_first_day),
                strict=True,
            )
        ]

    def _against_bias(
        self, log_factor: Floats, tallies: Tallies, weight: Floats, confounded_sd: Floats, allowed: Flags
    ) -> Floats:
        """Each favoured pair is judged in its best window."""
        favoured, shapes = np.flatnonzero(log_factor > 0), self.pairs.shapes
        tallies, weight = tallies[favoured], weight[favoured]
        batches = np.array_split(np.arange(len(favoured)), len(favoured) // PAIRS_PER_BATCH + 1)
        best = np.concatenate([(tallies[rows].gains(shapes) * allowed).argmax(axis=1) for rows in batches])
        cells = shapes.weights[best] >= 0.5
        shares = explained_share(tallies, cells), explained_share_by_day(tallies, cells)
        bias_sds = (np.hypot(self.null.sd, confounded_sd[favoured] * share) for share in shares)
        estimates = (Estimate.within(tallies, cells, weight, adding) for adding in (False, True))
        log_factor = log_factor.copy()
        log_factor[favoured] = np.maximum(
            *(
                allow_for_bias(log_factor[favoured], each.log_ratio, each.standard_error, bias_sd)
                for each, bias_sd in zip(estimates, bias_sds, strict=True)
            )
        )
        return log_factor


def explained_share(tallies: Tallies, cells: Flags) -> Floats:
    """The share of the expected episodes in some cells that other causes add to the baseline."""
    return 1 - ((tallies.expected_at_baseline * cells).sum(axis=1) + TINY) / (
        (tallies.expected * cells).sum(axis=1) + TINY
    )


def explained_share_by_day(tallies: Tallies, cells: Flags) -> Floats:
    """The same as a mean over days, which is how an added hazard is measured. Brief flares count little."""
    inverse_rates, squares = ((tallies.weighted(power) * cells).sum(axis=1) + TINY for power in (1, 2))
    return 1 - squares / inverse_rates
