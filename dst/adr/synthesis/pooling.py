"""Bayes factors from the product of the sites' likelihoods, over every form, shape and size of effect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from dst.adr.arrays import Flags, Floats, Ints, floored_exp
from dst.adr.causes.averaging import PRIOR_PAIRS, SIZE_SLOPE, SIZE_SPREAD, USUAL_DAYS, USUAL_SIZE
from dst.adr.causes.tallies import INVERSE_RATES, Tallies
from dst.adr.synthesis.bands import BANDS, BandShapes
from dst.adr.synthesis.likelihood import SiteCounts

# Peak excess over the rate. The smallest are for single sites only: as a mean they cannot be told from bias.
SIZES = np.geomspace(0.08, 400, 18)
LEAST_MEAN_SIZE = 0.29
# Standard deviations of log size between sites, and the prior weight of each.
SPREADS = {0.0: 0.7, 0.4: 0.2, 1.0: 0.1}
# The chance that a harmless pair looks harmful at a site through a quirk of that site's own.
QUIRK_CHANCE = 0.001
PAIRS_PER_BATCH = 1_000
_FILLING_ROUNDS = 3


def batches(sites: Sequence[SiteCounts], pairs: int) -> Iterator[tuple[slice, list[SiteCounts]]]:
    for start in range(0, pairs, PAIRS_PER_BATCH):
        stop = min(start + PAIRS_PER_BATCH, pairs)
        yield slice(start, stop), [site.within(start, stop) for site in sites]


def summed_tallies(sites: Sequence[SiteCounts], pairs: int) -> Tallies:
    """The weighted sum over sites. Hidden counts are filled in at their band's pooled ratio."""
    ratios = np.ones((pairs, len(BANDS)))
    for _ in range(_FILLING_ROUNDS):
        observed, expected, at_baseline = sums = np.zeros((3, *ratios.shape))
        for site in sites:
            filled = site.filled(ratios[site.rows])
            means = filled.sum(axis=1, keepdims=True) * site.shares
            sums[:, site.rows] += np.array([filled, means, means * site.baseline]) * site.weight[:, None]
        ratios = (observed + 0.5) / (expected + 0.5)
    by_rate = observed[..., None] * (INVERSE_RATES == 1)
    return Tallies(by_rate, expected, at_baseline, observed.sum(axis=1))


class Weighed(NamedTuple):
    """By pair: log Bayes factors against chance and against one site's quirk, and the likeliest effect."""

    against_chance: Floats
    against_quirk: Floats
    shape: Ints
    is_adding: Flags


class Pooled:
    """The likelihood by pair, form, shape and mean size, with each site's own size integrated out."""

    def __init__(self, sites: Sequence[SiteCounts], pairs: int, shapes: BandShapes) -> None:
        self.shapes = shapes
        self._standard_sizes = np.log(SIZES) - SIZE_SLOPE * np.log(shapes.days / USUAL_DAYS)[:, None]
        sizes = self._size_law(np.full(2, np.log(USUAL_SIZE)), np.full(2, SIZE_SPREAD))
        self.prior = self._first_prior = sizes * shapes.prior[:, None] / 2
        # The likelihood is kept as the log of its peak over sizes, and each size's part of that peak.
        self._relative = np.empty((pairs, *self.prior.shape), np.float32)
        self._log_peak = np.empty(self._relative.shape[:3])
        # By pair, form and shape: the log of the sum of each site's own weighted likelihood.
        self._log_alone = np.full(self._log_peak.shape, -np.inf)
        for rows, parts in batches(sites, pairs):
            self._add(rows, parts)

    def _add(self, rows: slice, sites: Sequence[SiteCounts]) -> None:
        excess = (self.shapes.weights.T[..., None] * SIZES).reshape(len(BANDS), -1)
        alone = self._log_alone[rows]
        totals = {
            spread: np.full(self._relative[rows].shape, np.log(weight), np.float32)
            for spread, weight in SPREADS.items()
        }
        for site in sites:
            ratios = np.stack([site.log_ratios(excess, adding) for adding in (True, False)], axis=1)
            ratios = ratios.reshape(-1, *self.prior.shape)
            peak = ratios.max(axis=3, keepdims=True)
            relative = floored_exp(ratios - peak)
            for spread, total in totals.items():
                total[site.rows] += np.log(relative @ _kernel(spread)) + peak if spread else ratios
            own = np.log((relative * self.prior).sum(axis=3)) + peak[..., 0]
            alone[site.rows] = np.logaddexp(alone[site.rows], own)
        joint = reduce(np.logaddexp, totals.values())
        peak = joint.max(axis=3, keepdims=True)
        self._relative[rows], self._log_peak[rows] = floored_exp(joint - peak), peak[..., 0]

    def weigh(self, allowed: Flags) -> Weighed:
        """Over the shapes that are allowed."""
        joint = np.where(allowed, self._log_by_shape() + self._log_peak, -np.inf)
        against_chance = logsumexp(joint, axis=(1, 2)) - np.log(self.prior[:, allowed].sum())
        alone = logsumexp(self._log_alone[..., allowed], axis=(1, 2))
        quirk = np.log(QUIRK_CHANCE / self._first_prior[:, allowed].sum()) + alone
        adding, scaling = logsumexp(joint, axis=2).T
        shape = logsumexp(joint, axis=1).argmax(axis=1)
        return Weighed(against_chance, against_chance - np.logaddexp(0, quirk), shape, adding > scaling)

    def learn_prior(self, causal: Floats, may_use_first_day: Flags) -> None:
        """One step of empirical Bayes from pairs that are causal with the given probabilities."""
        by_shape = self._log_by_shape()
        barred = ~may_use_first_day[:, None, None] & self.shapes.uses_first_day
        posterior = softmax(np.where(barred, -np.inf, by_shape + self._log_peak), axis=(1, 2))
        seen = np.einsum(
            "pfs,pfsz->fsz", causal[:, None, None] * posterior / np.exp(by_shape), self._relative
        )
        seen *= self.prior
        seen += PRIOR_PAIRS * self._first_prior
        forms = seen.sum(axis=(1, 2))
        mean = (seen * self._standard_sizes).sum(axis=(1, 2)) / forms
        spread = np.sqrt((seen * (self._standard_sizes - mean[:, None, None]) ** 2).sum(axis=(1, 2)) / forms)
        weights = np.outer(forms, seen.sum(axis=(0, 2))) / forms.sum() ** 2
        self.prior = weights[..., None] * self._size_law(mean, spread)

    def _log_by_shape(self) -> Floats:
        return np.log(np.einsum("pfsz,fsz->pfs", self._relative, self.prior))

    def _size_law(self, mean: Floats, spread: Floats) -> Floats:
        density = -0.5 * ((self._standard_sizes - mean[:, None, None]) / spread[:, None, None]) ** 2
        return softmax(np.where(SIZES >= LEAST_MEAN_SIZE, density, -np.inf), axis=2)


def _kernel(spread: float) -> Floats:
    """By a site's size and the mean size, the chance of the first."""
    gaps = np.log(SIZES)[:, None] - np.log(SIZES)
    return softmax(-0.5 * (gaps / spread) ** 2, axis=0).astype(np.float32)
