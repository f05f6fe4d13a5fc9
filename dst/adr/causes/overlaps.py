"""The spells in which two or more terms that scale the rate are in force at once."""

from collections.abc import Sequence

import numpy as np

from dst.adr.causes.series import CaseSeries, Column
from dst.adr.causes.windows import Floats

FAINTEST = 1e-6


class Overlaps:
    """Pieces of the axis, cut so that each scaling term is constant within one."""

    def __init__(self, series: CaseSeries, background: Sequence[Column], scaling: Sequence[Column]) -> None:
        levels = [np.append(0.0, np.cumsum(each.steps.sizes)) for each in scaling]
        positions = np.concatenate([each.steps.positions for each in scaling])
        order = np.argsort(positions, kind="stable")
        in_force = np.cumsum(np.concatenate([np.diff((each > FAINTEST) * 1) for each in levels])[order])
        knots = positions[order]
        pieces = np.flatnonzero((in_force[:-1] >= 2) & (np.diff(knots) > FAINTEST))
        starts, ends = knots[pieces], knots[pieces + 1]
        middles = (starts + ends) / 2

        self.days = ends - starts
        self.background = np.array(
            [np.interp(ends, *each.integral) - np.interp(starts, *each.integral) for each in background]
        ).reshape(len(background), len(pieces))
        self.values = np.array(
            [
                level[np.searchsorted(each.steps.positions, middles)]
                for each, level in zip(scaling, levels, strict=True)
            ]
        )
        self.persons, self._firsts = np.unique(np.searchsorted(series.starts, middles) - 1, return_index=True)

    def by_person(self, by_piece: Floats) -> Floats:
        """Sums along the last axis, for each of `persons`."""
        return np.add.reduceat(by_piece, self._firsts, axis=-1)
