"""The rate ratios that are reported, with intervals that allow for the window having been chosen."""

from typing import NamedTuple

import numpy as np

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.signals.bayes_factors import confounding_sd, explained_share, explained_share_by_day
from dst.adr.signals.calibration import Null
from dst.adr.signals.inference import Inference
from dst.adr.signals.pairs import Estimate, Pairs, Window

# Other shares of the peak at which a learned window might as well have been cut.
OTHER_WINDOW_LEVELS = (0.5, 0.7)
# Under this log Bayes factor, the search for a window may have found its excess by chance.
CLEAR_LOG_FACTOR = 3.0
# Signals are held to a generous allowance for confounding. Intervals take this much of it.
CONFOUNDING_SHARE = 0.5
# The correction for stopped courses is rough, so an interval spans from none of it to this power of it.
GREATEST_STOPPING_POWER = 1.5


class RateRatios(NamedTuple):
    rate_ratio: Floats
    rate_ratio_lower: Floats
    rate_ratio_upper: Floats


def rate_ratios(pairs: Pairs, inference: Inference, contested: Flags) -> RateRatios:
    """By pair. The interval of a learned window spans those of the other windows that fit its effect.

    Recurrences merge into one episode, so the upper end also allows for each record being an event.
    The excess of a `contested` pair may be wholly a rival's.
    """
    grid, rows = pairs.shapes.grid, inference.detailed
    ratio, lower, upper = _interval(pairs, inference, slice(None), inference.window.cells(grid))
    effect, seen = inference.effects.added + inference.effects.scaled, pairs.tallies.expected[rows] > 0
    for level in OTHER_WINDOW_LEVELS:
        other = _interval(pairs, inference, rows, Window.around(grid, effect, seen, level).cells(grid))
        lower[rows] = np.minimum(lower[rows], other.rate_ratio_lower)
        upper[rows] = np.maximum(upper[rows], other.rate_ratio_upper)
    ratio *= inference.stopping_factor
    lower *= inference.stopping_factor**GREATEST_STOPPING_POWER
    unclear = contested.copy()
    unclear[rows] |= inference.excess_log_factor[rows] < CLEAR_LOG_FACTOR
    lower[unclear] = np.minimum(lower[unclear], 1)
    return RateRatios(ratio, lower, upper * pairs.recurrence)


def _interval(pairs: Pairs, inference: Inference, rows: Ints | slice, cells: Flags) -> RateRatios:
    tallies, adding = pairs.tallies[rows], inference.adding[rows]
    estimate = Estimate.within(tallies, cells, inference.weight[rows], adding, pairs.frailty_ratio[rows])
    explained = np.where(adding, explained_share_by_day(tallies, cells), explained_share(tallies, cells))
    error = np.hypot(estimate.standard_error, CONFOUNDING_SHARE * confounding_sd(pairs)[rows] * explained)
    null = inference.null if inference.calibrated else Null(0.0, 0.0)
    # An indication's own effect shows only where it goes untreated, and can only have raised the ratio.
    with_indication = np.sqrt(error**2 + pairs.indication_variance[rows] / (estimate.expected + 0.5))
    ratio, _, upper = null.interval(estimate.log_ratio, error)
    return RateRatios(ratio, null.interval(estimate.log_ratio, with_indication)[1], upper)
