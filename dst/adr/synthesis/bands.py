"""The bands of time in which sites count episodes. They are few, so that few counts are small."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from dst.adr.arrays import Flags, Floats
from dst.adr.causes.windows import NEVER, YEAR, Grid, drug_shapes


class Band(NamedTuple):
    """Days from the first dose and days after the last, where 0 is while the drug is taken."""

    first_day: int
    last_day: int
    first_day_off: int = 0
    last_day_off: int = NEVER

    @property
    def description(self) -> str:
        if self == OTHER_TIME:
            return "All other time"
        if self.last_day < 0:
            return f"{-self.first_day} to {-self.last_day} days before the first dose"
        if self.last_day == 0:
            return "The day of the first dose"
        days = _span(self.first_day, self.last_day)
        off = f", {_span(self.first_day_off, self.last_day_off)} days after the last dose"
        return f"Days {days}" + (off if (self.first_day_off, self.last_day_off) != (0, NEVER) else "")


def _span(first: int, last: int) -> str:
    return f"{first} or more" if last == NEVER else f"{first} to {last}"


OTHER_TIME = Band(-NEVER, -29)
# A change here is a new format of export.
BANDS = (
    OTHER_TIME,
    Band(-28, -11),
    Band(-10, -1),
    Band(0, 0),
    Band(1, 7),
    Band(8, 21),
    Band(22, 60),
    Band(61, NEVER, 0, 14),
    Band(61, NEVER, 15),
)
FIRST_DAY, LAST_DAY, FIRST_DAY_OFF, LAST_DAY_OFF = np.array(BANDS).T
USUAL_WINDOW: Flags = (FIRST_DAY > 0) & (FIRST_DAY_OFF == 0)
SHAPES = 32


class BandShapes(NamedTuple):
    """The relative effect by shape and band; and by shape, its prior weight and its length in days."""

    weights: Floats
    prior: Floats
    days: Floats

    @property
    def uses_first_day(self) -> Flags:
        return np.asarray(self.weights[:, FIRST_DAY == 0].any(axis=1))


def membership(grid: Grid) -> Flags:
    """By cell of the site's own finer grid and band, whether the band holds the cell."""
    day, off = grid.first_day[:, None], grid.first_day_off[:, None]
    return (day >= FIRST_DAY) & (day <= LAST_DAY) & (off >= FIRST_DAY_OFF) & (off <= LAST_DAY_OFF)


@cache
def band_shapes(risk_days: int) -> BandShapes:
    """The sites' shapes of effect as the bands see them. Many then look alike, so a few stand for all."""
    shapes = drug_shapes(risk_days)
    grid = shapes.grid
    days = np.minimum(grid.last_day, YEAR) + 1 - np.maximum(grid.first_day, grid.first_day_off)
    days = np.minimum(
        days, np.where(grid.first_day_off > 0, grid.last_day_off - grid.first_day_off + 1, NEVER)
    )
    time = membership(grid) * np.maximum(days, 0)[:, None]
    means = shapes.weights @ (time / np.maximum(time.sum(axis=0), 1))
    is_seen = means.max(axis=1) > 0
    means, prior = means[is_seen] / means[is_seen].max(axis=1, keepdims=True), shapes.prior[is_seen]
    # Faint tails matter, so shapes are compared by their square roots.
    distances = ((np.sqrt(means)[:, None] - np.sqrt(means)) ** 2).sum(axis=2)
    chosen, nearest = [], np.full(len(means), np.inf)
    for _ in range(SHAPES):
        chosen.append(int((prior @ np.minimum(nearest[:, None], distances)).round(9).argmin()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    gathered = np.bincount(distances[chosen].round(9).argmin(axis=0), prior / prior.sum(), SHAPES).astype(
        float
    )
    weights = means[chosen][gathered > 0]
    lengths = (np.minimum(LAST_DAY, YEAR) + 1 - FIRST_DAY) * (FIRST_DAY >= 0) * (FIRST_DAY_OFF == 0)
    return BandShapes(weights, gathered[gathered > 0], np.clip(weights @ lengths, 1, YEAR / 2))
