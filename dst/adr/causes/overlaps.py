"""Where terms that scale the rate are in force, held sparsely, since few are at any one place."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from dst.adr.arrays import Floats, Ints
from dst.adr.causes.series import CaseSeries, Column

FAINTEST = 1e-6


class Entries(NamedTuple):
    """The values that are not 0 in a table of terms by places."""

    term: Ints
    place: Ints
    value: Floats

    @classmethod
    def of(cls, rows: Iterable[Floats]) -> Self:
        parts: list[tuple[Ints, Ints, Floats]] = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        for term, row in enumerate(rows):
            places = np.flatnonzero(row > FAINTEST)
            parts.append((np.full(len(places), term), places, row[places]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def sums(self, sizes: Floats, places: int) -> Floats:
        """By place, the sum of the terms at these sizes."""
        return np.asarray(np.bincount(self.place, sizes[self.term] * self.value, places), float)


class Product:
    """At each place, the product over causes of 1 + the cause's terms."""

    def __init__(self, rows: Iterable[Floats], cause_of_term: Ints, places: int) -> None:
        self.entries, self._places = Entries.of(rows), places
        keys = cause_of_term[self.entries.term] * places + self.entries.place
        factors, self._factor_of_entry = np.unique(keys, return_inverse=True)
        self._place_of_factor = factors % max(places, 1)

    def at(self, sizes: Floats) -> tuple[Floats, Floats]:
        """The product by place, and by entry its slope in the term's size."""
        term, place, value = self.entries
        factors = 1 + np.bincount(self._factor_of_entry, sizes[term] * value)
        product = np.ones(self._places)
        np.multiply.at(product, self._place_of_factor, factors)
        return product, value * product[place] / factors[self._factor_of_entry]


class Overlaps:
    """The spells in which two or more scaling terms are in force, cut so that each is constant in one."""

    def __init__(
        self, series: CaseSeries, background: Sequence[Column], scaling: Sequence[Column], cause_of_term: Ints
    ) -> None:
        levels = [np.append(0.0, np.cumsum(each.steps.sizes)) for each in scaling]
        positions = np.concatenate([each.steps.positions for each in scaling])
        order = np.argsort(positions, kind="stable")
        in_force = np.cumsum(np.concatenate([np.diff((each > FAINTEST) * 1) for each in levels])[order])
        knots = positions[order]
        spells = np.flatnonzero((in_force[:-1] >= 2) & (np.diff(knots) > FAINTEST))
        starts, ends = knots[spells], knots[spells + 1]
        middles = (starts + ends) / 2

        self.person = np.searchsorted(series.starts, middles) - 1
        self._days = ends - starts
        self._background = Entries.of(
            np.interp(ends, *each.integral) - np.interp(starts, *each.integral) for each in background
        )
        values = (
            np.repeat(
                level, np.diff(np.searchsorted(middles, each.steps.positions), prepend=0, append=len(middles))
            )
            for each, level in zip(scaling, levels, strict=True)
        )
        self._product = Product(values, cause_of_term, len(middles))

    def excess(self, background: Floats, scaled: Floats) -> Floats:
        """By spell, the rate's total beyond what it would be if the scaling terms added."""
        product, _ = self._product.at(scaled)
        return self._unscaled(background) * self._beyond_sum(product, scaled)

    def slopes(self, background: Floats, scaled: Floats) -> tuple[Entries, Entries]:
        """The slopes of `excess` in the background terms' sizes and in the scaled ones."""
        product, slopes = self._product.at(scaled)
        others, scaling = self._background, self._product.entries
        return (
            others._replace(value=others.value * self._beyond_sum(product, scaled)[others.place]),
            scaling._replace(value=(slopes - scaling.value) * self._unscaled(background)[scaling.place]),
        )

    def _unscaled(self, background: Floats) -> Floats:
        return self._days + self._background.sums(background, len(self._days))

    def _beyond_sum(self, product: Floats, scaled: Floats) -> Floats:
        return product - 1 - self._product.entries.sums(scaled, len(product))
