"""From tallies to what the records say of each pair: its Bayes factor, effect, window and diagnostics."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.averaging import FINE_SIZES, Effects, Hypotheses
from dst.adr.causes.refining import refine
from dst.adr.causes.search import LEAST_EPISODES
from dst.adr.causes.tallies import TINY
from dst.adr.signals.bayes_factors import Weighing
from dst.adr.signals.calibration import LEAST_CONTROLS, Null, learn_null
from dst.adr.signals.diagnostics import reasons_to_withhold, rises_before
from dst.adr.signals.pairs import Estimate, Pairs, Window
from dst.adr.signals.priors import Knowledge, Priors, apply_diagnostics, learn_priors

# The evidence of a drug's tallies is scaled to its margin in the fit, but raised no more than this.
GREATEST_WEIGHT = 1.5
# However doubtful its cause, an excess is no larger than the records show.
LEAST_SIZING_WEIGHT = 0.7

# A pair that the records favour has its effect and window worked out if it is this probable or this favoured.
DETAILED_PROBABILITY, DETAILED_LOG_FACTOR = 0.1, 2.0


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
    stopping_factor: Floats
    """What corrects a rate ratio for courses that were stopped at an episode. `effects` have it already."""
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
    effects = refine(effects, pairs.shapes.grid, tallies.expecting(1 / pairs.frailty_ratio[detailed]))

    window = Window.usual(grid, len(pairs))
    learned = Window.around(grid, effects.added + effects.scaled, tallies.expected > 0)
    for bounds, learned_bounds in zip(window, learned, strict=True):
        bounds[detailed] = learned_bounds
    adding = np.isin(np.arange(len(pairs)), detailed[effects.adding_share > 0.5])
    estimate = Estimate.within(pairs.tallies, window.cells(grid), weight, adding)
    stopping_factor = _stopping_factor(pairs, window, knowledge.stopped)
    effects = effects.times(stopping_factor[detailed])

    withheld = reasons_to_withhold(pairs, estimate, window, knowledge.unordered)
    priors, log_factor = apply_diagnostics(readings, withheld, knowledge, ceiling)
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
        stopping_factor,
        detailed,
        effects,
    )


def _weights(pairs: Pairs, hypotheses: Hypotheses) -> Floats:
    """The tallies hold the other causes fixed, so they overstate what a drug adds once those may adjust."""
    fitted, weight = np.flatnonzero(pairs.share > 0), pairs.weight.copy()
    gains = hypotheses.best_gains(pairs.tallies[fitted], pairs.may_use_first_day[fitted])
    weight[fitted] *= np.minimum(pairs.margin[fitted] / np.maximum(gains, 1), GREATEST_WEIGHT)
    return weight


def _stopping_factor(pairs: Pairs, window: Window, stopped: Floats) -> Floats:
    """A course that is stopped at an episode loses half its days on average, and so seems twice as harmful.

    That matters as far as the window ends with the course.
    """
    grid = pairs.shapes.grid
    expected = pairs.tallies.expected * window.cells(grid)
    while_taken = expected @ (grid.last_day_off == 0) / (expected.sum(axis=1) + TINY)
    return 1 - stopped / 2 * while_taken * (window.days_after_stop < window.last_day)


def _estimate_null(pairs: Pairs, weight: Floats, control: Flags) -> tuple[Null, int]:
    """Every pair is measured in the same window, chosen beforehand. Protopathic controls are left out."""
    grid = pairs.shapes.grid
    usual = Estimate.within(pairs.tallies, Window.usual(grid, len(pairs)).cells(grid), weight)
    return learn_null(usual, ~pairs.is_remedy & ~rises_before(pairs), control)
