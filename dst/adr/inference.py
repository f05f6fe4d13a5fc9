"""From tallies to what the records say of each pair, with priors learned across all pairs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dst.adr.calibration import Null, fit_null
from dst.adr.causes.averaging import COARSE_SIZES, FINE_SIZES, EffectPrior, Effects, Hypotheses
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.causes.windows import Flags, Floats, Ints
from dst.adr.diagnostics import reasons_to_withhold
from dst.adr.pairs import Estimate, Pairs, Window

LEAST_CONTROLS = 10
LEAST_CONTROL_EXPECTED = 2.0
# Systematic error in a log rate ratio that is allowed for even when the controls show none.
LEAST_BIAS_SD = 0.1
UNCALIBRATED = Null(0.0, 0.15)
GREATEST_LOG_BAYES_FACTOR = 30.0

# Each share of causal pairs starts from a guess, which counts as so many pairs.
USUAL_PRIOR, USUAL_PRIOR_PAIRS = 0.02, 50
LISTED_ODDS_RATIO, UNLISTED_ODDS_RATIO, LEAFLET_PRIOR_PAIRS = 10.0, 0.5, 10
GREATEST_PRIOR, GREATEST_LISTED_PRIOR = 0.25, 0.6
GREATEST_WEIGHT = 1.5
# The same where a drug's indication causes the reaction: worse flares are the more often treated.
CONFOUNDED_BIAS_SD = 0.2
SHAPE_ROUNDS = 2
MOST_PAIRS_TO_LEARN_FROM = 300
# A pair this probable, if the records favour it, has its effect and its window worked out.
DETAILED_PROBABILITY = 0.2


class Knowledge(NamedTuple):
    """By pair, what is known from outside the fit."""

    listed: Flags
    unlisted: Flags
    """The drug has a leaflet, and it leaves the reaction out."""
    control: Flags
    unordered: Floats


class Priors(NamedTuple):
    """Shares of pairs that are causal."""

    overall: float
    listed: float
    unlisted: float

    def by_pair(self, knowledge: Knowledge) -> Floats:
        return np.select([knowledge.listed, knowledge.unlisted], [self.listed, self.unlisted], self.overall)


@dataclass(frozen=True)
class Inference:
    """Arrays are by pair, except `effects`, which follow `detailed`."""

    null: Null
    controls: int
    calibrated: bool
    priors: Priors
    log_bayes_factor: Floats
    withheld: np.ndarray
    window: Window
    estimate: Estimate
    detailed: Ints
    effects: Effects
    excess_probability: Floats
    """The chance of an excess that belongs in the drug's windows, whether or not the drug caused it."""


def infer(pairs: Pairs, knowledge: Knowledge) -> Inference:
    grid = pairs.shapes.grid
    window = Window.usual(grid, len(pairs))
    fine, first_day = (
        Hypotheses(pairs.shapes, FINE_SIZES),
        pairs.first_day_log_odds >= LEAST_REACTION_LOG_ODDS,
    )
    # The tallies hold the other causes fixed, so they overstate what a drug adds once those may adjust.
    fitted = np.flatnonzero(pairs.share > 0)
    gains, weight = fine.best_gains(pairs.tallies[fitted], first_day[fitted]), pairs.weight.copy()
    weight[fitted] *= np.minimum(pairs.margin[fitted] / np.maximum(gains, 1), GREATEST_WEIGHT)
    usual = Estimate.within(pairs.tallies, window.cells(grid), weight)
    controls = knowledge.control & (usual.expected >= LEAST_CONTROL_EXPECTED)
    calibrated = controls.sum() >= LEAST_CONTROLS
    null = fit_null(usual.log_ratio[controls], usual.standard_error[controls]) if calibrated else UNCALIBRATED

    weighing = _Weighing(pairs, fine, weight, gains, null)
    effect_prior = weighing.learn_effects()
    log_factor = weighing.log_bayes_factor(effect_prior, slice(None))
    priors = _learn_priors(log_factor, knowledge)
    excess_probability = expit(log_factor + logit(priors.by_pair(knowledge)))

    detailed = np.flatnonzero((excess_probability >= DETAILED_PROBABILITY) & (log_factor > 0))
    tallies = pairs.tallies[detailed]
    effects = fine.mean_effects(tallies, np.minimum(weight[detailed], 1), first_day[detailed], effect_prior)
    for bounds, learned in zip(
        window, Window.around(grid, effects.added + effects.scaled, tallies.expected > 0), strict=True
    ):
        bounds[detailed] = learned
    adding = np.isin(np.arange(len(pairs)), detailed[effects.adding_share > 0.5])
    estimate = Estimate.within(pairs.tallies, window.cells(grid), weight, adding)

    withheld = reasons_to_withhold(pairs, estimate, window, knowledge.unordered)
    log_factor = np.where(withheld == "", log_factor, np.minimum(log_factor, 0))
    return Inference(
        null=null,
        controls=int(controls.sum()),
        calibrated=bool(calibrated),
        priors=_learn_priors(log_factor, knowledge),
        log_bayes_factor=log_factor,
        withheld=withheld,
        window=window,
        estimate=estimate,
        detailed=detailed,
        effects=effects,
        excess_probability=excess_probability,
    )


def bias_discount(gain: Floats, log_ratio: Floats, bias_sd: Floats | float) -> Floats:
    """The share of a log likelihood ratio that is left when the estimate may also carry systematic error."""
    precision = 2 * gain / np.maximum(log_ratio, 0.05) ** 2
    return 1 / (1 + precision * np.maximum(bias_sd, LEAST_BIAS_SD) ** 2)


class _Weighing:
    """Bayes factors that allow for systematic error, for rivals, and for doubt about the first day."""

    def __init__(self, pairs: Pairs, fine: Hypotheses, weight: Floats, gains: Floats, null: Null) -> None:
        self.pairs, self.fine, self.coarse = pairs, fine, Hypotheses(pairs.shapes, COARSE_SIZES)
        bias = np.exp(max(null.mean, 0.0))
        self.tallies = replace(
            pairs.tallies,
            expected=pairs.tallies.expected * bias,
            expected_at_baseline=pairs.tallies.expected_at_baseline * bias,
        )
        self.first_day = pairs.first_day_log_odds >= LEAST_REACTION_LOG_ODDS
        # A symptom on the first day may be what brought the patient in with the disease.
        log_odds = np.where(
            pairs.confounded,
            np.minimum(pairs.first_day_log_odds, LEAST_REACTION_LOG_ODDS),
            pairs.first_day_log_odds,
        )
        self.trust = expit(log_odds) * self.first_day

        self.fitted = np.flatnonzero(pairs.share > 0)
        tallies, shapes = self.tallies[self.fitted], pairs.shapes
        allowed = self.first_day[self.fitted, None] | ~shapes.uses_first_day
        cells = shapes.weights[(tallies.gains(shapes) * allowed).argmax(axis=1)] >= 0.5
        log_ratio = np.maximum(
            *(
                Estimate.within(tallies, cells, weight[self.fitted], adding).log_ratio
                for adding in (False, True)
            )
        )
        bias_sd = np.hypot(null.sd, CONFOUNDED_BIAS_SD * pairs.confounded[self.fitted])
        self.unbiased_weight, self.weight = np.minimum(weight, 1), weight.copy()
        self.weight[self.fitted] *= bias_discount(gains * weight[self.fitted], log_ratio, bias_sd)

    def learn_effects(self) -> EffectPrior:
        prior, rows = (
            self.fine.default_prior,
            self.fitted[:: len(self.fitted) // MOST_PAIRS_TO_LEARN_FROM + 1],
        )
        for _ in range(SHAPE_ROUNDS):
            causal = expit(self.log_bayes_factor(prior, rows) + logit(USUAL_PRIOR))
            prior = self.fine.learn_prior(
                self.tallies[rows], self.unbiased_weight[rows], self.first_day[rows], causal, prior
            )
        return prior

    def log_bayes_factor(self, prior: EffectPrior, rows: Ints | slice) -> Floats:
        """Doubts that no amount of data would settle act on the posterior, which is then read as odds."""
        with_first_day, without = self.coarse.log_bayes_factors(self.tallies[rows], self.weight[rows], prior)
        trust, share = self.trust[rows], np.where(self.pairs.share[rows] > 0, self.pairs.share[rows], 1.0)
        chances = np.array([share * trust, share * (1 - trust), 1 - share])
        log_odds = np.array([with_first_day, without, np.zeros(len(share))], float) + logit(USUAL_PRIOR)
        log_odds = np.clip(log_odds, -2 * GREATEST_LOG_BAYES_FACTOR, 2 * GREATEST_LOG_BAYES_FACTOR)
        causes, does_not = ((chances * expit(side)).sum(axis=0) for side in (log_odds, -log_odds))
        log_factor = np.log(causes / does_not) - logit(USUAL_PRIOR)
        return np.clip(log_factor, -GREATEST_LOG_BAYES_FACTOR, GREATEST_LOG_BAYES_FACTOR)


def _learn_priors(log_factor: Floats, knowledge: Knowledge) -> Priors:
    overall = min(_causal_share(log_factor, USUAL_PRIOR, USUAL_PRIOR_PAIRS), GREATEST_PRIOR)
    listed, unlisted = (
        _causal_share(log_factor[rows], expit(logit(overall) + np.log(odds_ratio)), LEAFLET_PRIOR_PAIRS)
        for rows, odds_ratio in (
            (knowledge.listed, LISTED_ODDS_RATIO),
            (knowledge.unlisted, UNLISTED_ODDS_RATIO),
        )
    )
    return Priors(overall, float(np.clip(listed, overall, GREATEST_LISTED_PRIOR)), min(unlisted, overall))


def _causal_share(log_factor: Floats, guess: float, guess_pairs: int) -> float:
    """The posterior mean share of causal pairs, under a beta prior."""
    log_odds = np.linspace(-9, 3, 97)
    shares = expit(log_odds)
    log_posterior = guess_pairs * (guess * np.log(shares) + (1 - guess) * np.log1p(-shares))
    factors = np.exp(log_factor)
    log_posterior += [np.log1p(share * (factors - 1)).sum() for share in shares]
    return float(np.average(shares, weights=np.exp(log_posterior - log_posterior.max())))
