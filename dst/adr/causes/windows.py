"""The cells into which time after a cause is cut, and the shapes that its effect may take over them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from dst.adr.arrays import Flags, Floats, Ints

NEVER = 10_000_000
YEAR = 365

BEFORE_EDGES = (-28, -10, -3)
STEP_EDGES = (0, 1, 2, 4, 8, 15, 22, 31, 46, 61, 91, 181, 366)
# Drugs' cells are finer than the steps, for curves to follow.
DRUG_EDGES = tuple(sorted((*STEP_EDGES, 6, 11, 38, 75, 121)))
STOP_EDGES = (0, 3, 7, 14, 30, 45, 60)
ONSET_DAYS = (0, 1, 4, 8, 15, 31, 61, 91)
MEAN_DELAYS = (2, 4, 7, 12, 20, 32, 50, 80)
PRODROME_LEVEL = 0.2
DAYS = np.arange(2 * YEAR) + 0.5
WITHDRAWAL_PRIOR = 20.0
AGE_EDGES = (0, 1, 5, 12, 18, 25, 32, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90)


@dataclass(frozen=True)
class Grid:
    """Cells by days since a cause began (its lag) and days since it ended (its phase).

    A lag runs from its edge to the next. A phase runs up to and including its edge, so phase 0
    is the time while the cause lasts.
    """

    lag_edges: tuple[int, ...]
    stop_edges: tuple[int, ...] = (0,)

    @property
    def size(self) -> int:
        return len(self.lag_edges) * len(self.stop_edges)

    @cached_property
    def first_day(self) -> Ints:
        return np.repeat(self.lag_edges, len(self.stop_edges))

    @cached_property
    def last_day(self) -> Ints:
        return np.repeat([*self.lag_edges[1:], NEVER + 1], len(self.stop_edges)) - 1

    @cached_property
    def first_day_off(self) -> Ints:
        return np.tile([-1, *self.stop_edges[:-1]], len(self.lag_edges)) + 1

    @cached_property
    def last_day_off(self) -> Ints:
        return np.tile(self.stop_edges, len(self.lag_edges))

    def cell(self, lag: Ints, days_off: Ints) -> Ints:
        row = np.searchsorted(self.lag_edges, lag, side="right") - 1
        return row * len(self.stop_edges) + np.searchsorted(self.stop_edges, days_off)

    def box(self, first: int, end: int = NEVER) -> Floats:
        """1 from day `first` up to, not including, day `end`."""
        return ((self.first_day >= first) & (self.first_day < end)).astype(float)


@dataclass(frozen=True)
class Shapes:
    """Relative effect in each cell of a grid, one row a shape, with a prior weight for each."""

    grid: Grid
    weights: Floats
    prior: Floats

    @cached_property
    def uses_first_day(self) -> Flags:
        """Whether a shape reaches back to the day that the cause began, or earlier."""
        return np.asarray(self.weights[:, self.grid.first_day <= 0].any(axis=1))

    @cached_property
    def starts_late(self) -> Flags:
        """Whether a shape is still faint on the second day."""
        return self.weights[:, self.grid.first_day <= 1].max(axis=1) < 0.25

    @cached_property
    def is_delayed(self) -> Flags:
        """Whether a shape starts late and then passes."""
        return self.starts_late & ~self.is_lasting

    @cached_property
    def is_lasting(self) -> Flags:
        return self.weights[:, self.grid.last_day == NEVER].max(axis=1) > 0.5

    @cached_property
    def traits(self) -> Ints:
        """By trait, each shape's class: step or curve, when it begins and ends, and how long it outlasts."""
        by_lag = self.weights.reshape(len(self.weights), len(self.grid.lag_edges), -1).max(axis=2)
        strong = self.weights >= 0.3
        traits = [
            ((by_lag > 0) & (by_lag < 1)).any(axis=1),
            np.where(strong, self.grid.first_day, NEVER).min(axis=1),
            np.where(strong, self.grid.last_day, 0).max(axis=1),
            np.where(strong, self.grid.last_day_off, 0).max(axis=1),
        ]
        return np.array([np.unique(each, return_inverse=True)[1] for each in traits])

    @cached_property
    def squares(self) -> Floats:
        return self.weights**2


def drug_shapes(risk_days: int) -> Shapes:
    """Steps, peaks and slow rises after the start, each ending in several ways after the last dose."""
    grid = Grid(BEFORE_EDGES + DRUG_EDGES, (*(edge for edge in STOP_EDGES if edge < risk_days), risk_days))
    middle = (grid.first_day_off + grid.last_day_off) / 2
    endings = [(grid.last_day_off <= days) * 1.0 for days in (0, 7, 14, 30, 60, risk_days)]
    endings += [np.exp(-middle / days) for days in (7, 30)]
    # A risk that is tied to the start, or that ends with the course, is the commonest.
    ending_priors = [3, 1, 1, 1, 1, 6, 1, 1]
    shapes = [
        (profile * ending, prior * ending_prior)
        for profile, prior in _lag_profiles(grid)
        for ending, ending_prior in zip(endings, ending_priors, strict=True)
    ]
    withdrawals = [(grid.first_day_off > 0) & (grid.last_day_off <= days) for days in (7, 14, 30)]
    return _library(grid, shapes + [(each * 1.0, WITHDRAWAL_PRIOR) for each in withdrawals])


def disease_shapes() -> Shapes:
    """As for drugs, and also the weeks before the diagnosis, when the disease is already there."""
    grid = Grid(BEFORE_EDGES + STEP_EDGES)
    early = [(grid.box(first, end), 1.0) for first in BEFORE_EDGES for end in (0, 1, 8, 31)]
    lead_in = PRODROME_LEVEL * grid.box(BEFORE_EDGES[-1], 0)
    fading = [_cell_means(grid, _peak(delay, peakedness)) for delay in MEAN_DELAYS for peakedness in (0.7, 1)]
    flares = [(each / each.max() + lead_in, 2.0) for each in fading]
    return _library(grid, _lag_profiles(grid) + early + flares)


def flare_shapes() -> Shapes:
    """A flare that prompts a drug is already under way when the drug starts."""
    shapes = disease_shapes()
    prompt = ~shapes.starts_late
    return _library(shapes.grid, zip(shapes.weights[prompt], shapes.prior[prompt], strict=True))


def stay_shapes() -> Shapes:
    """The day of admission alone, the days in hospital after it, and the time after discharge."""
    grid = Grid((0, 1, 2, 4, 8, 15), (0, 7, 30, 120))
    during = grid.last_day_off == 0
    shapes = [
        grid.box(0, 1),
        *(grid.box(first, end) * during for first in (1, 4) for end in (NEVER, 2, 4, 8, 15)),
    ]
    shapes += [~during * (grid.last_day_off <= days) * 1.0 for days in grid.stop_edges[1:]]
    return _library(grid, ((shape, 1.0) for shape in shapes))


def procedure_shapes() -> Shapes:
    """Runs of days after a procedure, which end at discharge or some time after it."""
    grid = Grid((0, 1, 2, 4, 8, 15, 31, 61), (0, 14, 90))
    spans = [(first, end) for first in (0, 1, 4) for end in (*grid.lag_edges, NEVER) if end > 2 * first]
    return _library(
        grid,
        ((grid.box(*span) * (grid.last_day_off <= days), 1.0) for span in spans for days in grid.stop_edges),
    )


def lab_day_shapes() -> Shapes:
    grid = Grid((0,))
    return _library(grid, [(grid.box(0), 1.0)])


def interaction_shapes() -> Shapes:
    """None is brief, as two drugs that start together often do so for the symptom."""
    grid = Grid((0, 1, 8, 31), (0, 14))
    spans = ((0, NEVER), (1, NEVER), (8, NEVER), (1, 8), (1, 31))
    return _library(
        grid, ((grid.box(*span) * (grid.last_day_off <= days), 1.0) for span in spans for days in (0, 14))
    )


def age_shapes() -> Shapes:
    return trend_shapes([round(years * (YEAR + 0.25)) for years in AGE_EDGES])


def trend_shapes(edges: Iterable[int]) -> Shapes:
    """Any run of bands, and steady rises and falls across them."""
    grid = Grid(tuple(edges))
    runs = [grid.box(first, end) for first, end in combinations((*grid.lag_edges, NEVER), 2)]
    rise = np.linspace(0, 1, grid.size)
    shapes = [run for run in runs if not run.all()] + [rise, rise**2, 1 - rise]
    return _library(grid, ((shape, 1.0) for shape in shapes))


def season_shapes() -> Shapes:
    """Yearly waves that peak in each pair of months."""
    grid = Grid(tuple(range(0, YEAR, 61)))
    angle = np.linspace(0, 2 * np.pi, grid.size, endpoint=False)
    waves = [(1 + np.cos(angle - peak)) / 2 for peak in angle]
    return _library(grid, ((wave**power, 1.0) for wave in waves for power in (1, 3)))


def _lag_profiles(grid: Grid) -> list[tuple[Floats, float]]:
    """Effects by days since the start, with prior weights."""
    profiles = [
        (grid.box(first, end), (3.0 if first == 1 else 1.0) * (4.0 if end == NEVER else 1.0))
        for first in ONSET_DAYS
        for end in (*STEP_EDGES, NEVER)
        if end > 1.6 * first and end != 366
    ]
    curves = [_peak(delay, peakedness) for delay in MEAN_DELAYS for peakedness in (1, 2.5, 6)]
    curves += [1 - np.exp(-DAYS / delay) for delay in (4, 15, 60)]
    curves += [np.minimum(DAYS / rise, 1) for rise in (90, YEAR)]
    for curve in curves:
        means = _cell_means(grid, curve)
        profiles += [(means * grid.box(1), 3.0)]
        if means[grid.first_day == 0].max() > 0.5 * means.max():
            profiles += [(means, 1.0)]
    return profiles


def _peak(mean_delay: float, peakedness: float) -> Floats:
    """A gamma curve over DAYS."""
    return DAYS ** (peakedness - 1) * np.exp(-DAYS * peakedness / mean_delay)


def _cell_means(grid: Grid, curve: Floats) -> Floats:
    spans = zip(grid.first_day, grid.last_day, strict=True)
    return np.array([curve[first : last + 1].mean() if first >= 0 else 0.0 for first, last in spans])


def _library(grid: Grid, shapes: Iterable[tuple[Floats, float]]) -> Shapes:
    """Scale each shape to a peak of 1, cut its faint tail, and pool those that are then the same."""
    # A cause cannot have ended longer ago than it began.
    possible = (grid.first_day_off == 0) | (grid.first_day_off <= grid.last_day)
    pooled: dict[tuple[float, ...], float] = {}
    for shape, prior in shapes:
        peak = (shape * possible).max()
        if peak > 0:
            scaled = np.round(shape * possible / peak, 2)
            key = tuple(np.where(scaled >= 0.02, scaled, 0.0).tolist())
            pooled[key] = pooled.get(key, 0.0) + prior
    priors = np.array(list(pooled.values()))
    return Shapes(grid, np.array(list(pooled)), priors / priors.sum())
