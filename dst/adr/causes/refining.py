"""Bends an averaged effect towards the episodes, since no library holds every shape."""

import numpy as np
from scipy.special import softmax

from dst.adr.arrays import Flags, Floats
from dst.adr.causes.averaging import Effects
from dst.adr.causes.tallies import INVERSE_RATES, Tallies
from dst.adr.causes.windows import Grid

# The prior spreads of log factors: on the whole effect, and on one band of days.
SIZE_SPREAD, BAND_SPREAD = 0.2, 0.35
# No effect ends as sharply as a shape, so each cell starts with at least this much of its neighbours'.
LEAK = 0.08
STANDARD_STEPS = np.linspace(-4, 4, 17)


def refine(effects: Effects, grid: Grid, tallies: Tallies) -> Effects:
    """Multiply each effect as a whole, then by days since the first dose, then by days since the last."""
    by_form = np.stack([effects.added, effects.scaled])
    by_form = np.maximum(by_form, LEAK * _neighbours(by_form, grid))
    groupings = (
        (np.ones(grid.size), SIZE_SPREAD),
        (grid.first_day, BAND_SPREAD),
        (grid.first_day_off, BAND_SPREAD),
    )
    for labels, spread in groupings:
        by_form = by_form * _factors(by_form, tallies, labels == np.unique(labels)[:, None], spread)
    return effects._replace(added=by_form[0], scaled=by_form[1])


def _neighbours(by_form: Floats, grid: Grid) -> Floats:
    """The greatest effect in the adjoining cells. Nothing leaks into the first day, or before it."""
    lag, phase = np.divmod(np.arange(grid.size), len(grid.stop_edges))
    adjoins = (np.abs(lag - lag[:, None]) + np.abs(phase - phase[:, None]) == 1) & (grid.first_day > 0)[
        :, None
    ]
    return np.stack([by_form[..., cells].max(axis=-1, initial=0) for cells in adjoins], axis=-1)


def _factors(by_form: Floats, tallies: Tallies, groups: Flags, spread: float) -> Floats:
    """By pair and cell, the posterior mean of a log-normal factor that the cells of a group share."""
    added, scaled = by_form
    excess = added[..., None] * INVERSE_RATES + scaled[..., None]
    brought = added * tallies.expected_at_baseline + scaled * tallies.expected
    factors = np.exp(spread * STANDARD_STEPS - spread**2 / 2)
    by_cell = [(tallies.by_rate * np.log1p(each * excess)).sum(axis=2) - each * brought for each in factors]
    log_posterior = np.array(by_cell) @ groups.T - STANDARD_STEPS[:, None, None] ** 2 / 2
    return np.tensordot(factors, softmax(log_posterior, axis=0), axes=1) @ groups
