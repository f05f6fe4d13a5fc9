"""From tallies to what the records say of each pair, with priors learned across all pairs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dst.adr.calibration import Null, fit_null
from dst.adr.causes.averaging import FINE_SIZES, Effects, Hypotheses
from dst.adr.causes.refining import refine
from dst.adr.causes.search import LEAST_EPISODES
from dst.adr.causes.windows import Flags, Floats, Ints
from dst.adr.diagnostics import TOO_FEW, reasons_to_withhold
from dst.adr.pairs import Estimate, Pairs, Window
from dst.adr.weighing import USUAL_PRIOR, Weighing

# The evidence of a drug's tallies is scaled to its margin in the fit, but raised no more than this.
GREATEST_WEIGHT = 1.5
# However doubtful its cause, an excess is no larger than the records show.
LEAST_SIZING_WEIGHT = 0.7

LEAST_CONTROLS = 10
LEAST_CONTROL_EXPECTED = 2.0
# Few and thin controls show a spread that is mostly chance, so it is drawn towards this.
USUAL_BIAS_SD = 0.1
UNCALIBRATED = Null(0.0, 0.15)
LEAST_PAIRS_FOR_NULL, ORDINARY_SHARE = 100, 0.85

# Each share of causal pairs starts from a guess, which counts as so many pairs.
USUAL_PRIOR_PAIRS = 150
LISTED_ODDS_RATIO, UNLISTED_ODDS_RATIO, LEAFLET_PRIOR_PAIRS = 10.0, 0.5, 10
LEAST_PRIOR, GREATEST_PRIOR, GREATEST_LISTED_PRIOR = 0.005, 0.25, 0.6

# A pair that the records favour has its effect and window worked out if it is this probable or this favoured.
DETAILED_PROBABILITY, DETAILED_LOG_FACTOR = 0.1, 2.0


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
    priors: Priors
    log_bayes_factor: Floats
    excess_log_factor: Floats
    """The same for an excess in the drug's windows, whoever's it is."""
    weight: Floats
    adding: Flags
    """Whether the drug more likely adds a hazard than scales one."""
    withheld: np.ndarray
    window: Window
    estimate: Estimate
    detailed: Ints
    effects: Effects

    @property
    def calibrated(self) -> bool:
        return self.controls >= LEAST_CONTROLS


def infer(pairs: Pairs, knowledge: Knowledge) -> Inference:
    hypotheses = Hypotheses(pairs.shapes, FINE_SIZES)
    weight = _weights(pairs, hypotheses)
    null, controls = _estimate_null(pairs, weight, knowledge.control)
    weighing = Weighing(pairs, weight, null)
    effect_prior = weighing.learn_effects(hypotheses)
    readings = weighing.readings(effect_prior, slice(None))

    grid = pairs.shapes.grid
    ceiling = np.where(pairs.tallies.observed @ (grid.first_day >= 0) >= LEAST_EPISODES, np.inf, 0.0)
    log_factor = np.minimum(readings.log_bayes_factor(), ceiling)
    probable = expit(log_factor + logit(learn_priors(log_factor, knowledge).by_pair(knowledge)))
    detailed = np.flatnonzero(log_factor > np.where(probable >= DETAILED_PROBABILITY, 0, DETAILED_LOG_FACTOR))
    tallies, sizing_weight = pairs.tallies[detailed], np.clip(weight[detailed], LEAST_SIZING_WEIGHT, 1)
    effects = hypotheses.mean_effects(tallies, sizing_weight, pairs.may_use_first_day[detailed], effect_prior)
    effects = refine(effects, pairs.shapes.grid, tallies.expecting(1 / pairs.frailer[detailed]))

    window = Window.usual(grid, len(pairs))
    learned = Window.around(grid, effects.added + effects.scaled, tallies.expected > 0)
    for bounds, learned_bounds in zip(window, learned, strict=True):
        bounds[detailed] = learned_bounds
    adding = np.isin(np.arange(len(pairs)), detailed[effects.adding_share > 0.5])
    estimate = Estimate.within(pairs.tallies, window.cells(grid), weight, adding)

    withheld = reasons_to_withhold(pairs, estimate, window, knowledge.unordered)
    priors = learn_priors(log_factor * (withheld == ""), knowledge)
    log_factor = np.minimum(readings.log_bayes_factor(priors.overall), np.where(withheld == "", ceiling, 0))
    # Too few episodes say nothing either way. Another failed diagnostic only puts an excess in doubt.
    log_factor[withheld == TOO_FEW] = 0
    return Inference(
        null,
        controls,
        priors,
        log_factor,
        readings.log_factors.max(axis=0),
        weight,
        adding,
        withheld,
        window,
        estimate,
        detailed,
        effects,
    )


def _weights(pairs: Pairs, hypotheses: Hypotheses) -> Floats:
    """The tallies hold the other causes fixed, so they overstate what a drug adds once those may adjust."""
    fitted, weight = np.flatnonzero(pairs.share > 0), pairs.weight.copy()
    gains = hypotheses.best_gains(pairs.tallies[fitted], pairs.may_use_first_day[fitted])
    weight[fitted] *= np.minimum(pairs.margin[fitted] / np.maximum(gains, 1), GREATEST_WEIGHT)
    return weight


def _estimate_null(pairs: Pairs, weight: Floats, control: Flags) -> tuple[Null, int]:
    """The null and the number of usable controls. All are measured in one window, chosen beforehand."""
    grid = pairs.shapes.grid
    usual = Estimate.within(pairs.tallies, Window.usual(grid, len(pairs)).cells(grid), weight)
    return learn_null(usual, ~pairs.is_remedy, control)


def learn_null(usual: Estimate, usable: Flags, control: Flags) -> tuple[Null, int]:
    estimable = usable & (usual.expected >= LEAST_CONTROL_EXPECTED)
    controls = control & estimable
    if controls.sum() < LEAST_CONTROLS:
        return _null_of_all_pairs(usual, estimable), int(controls.sum())
    return _null_of(usual, controls), int(controls.sum())


def _null_of_all_pairs(usual: Estimate, estimable: Flags) -> Null:
    """Without controls, most pairs are harmless all the same, and their spread shows some of the bias."""
    if estimable.sum() < LEAST_PAIRS_FOR_NULL:
        return UNCALIBRATED
    scores = usual.log_ratio / usual.standard_error
    ordinary = estimable & (scores <= np.quantile(scores[estimable], ORDINARY_SHARE))
    null = _null_of(usual, ordinary)
    return Null(max(null.mean, 0.0), max(null.sd, UNCALIBRATED.sd))


def _null_of(usual: Estimate, rows: Flags) -> Null:
    """Errors are rescaled to the count expected, or pairs that are high by chance would weigh the most."""
    observed, expected = usual.observed[rows] + 0.5, usual.expected[rows] + 0.5
    errors = usual.standard_error[rows] * np.sqrt(observed / expected * expected.sum() / observed.sum())
    return fit_null(usual.log_ratio[rows], errors, USUAL_BIAS_SD)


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
