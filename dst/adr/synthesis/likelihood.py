"""The likelihood of a site's released counts. A hidden count enters as the range that it lies in."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import gammaln, logsumexp

from dst.adr.arrays import Flags, Floats, Ints

# Log means at which the chance of a hidden count is tabled.
_LEAST_LOG_MEAN, _GREATEST_LOG_MEAN, _STEPS_PER_UNIT = -24, 16, 200
_FILLING_ROUNDS = 4


@dataclass(frozen=True)
class SiteCounts:
    """One site's counted pairs, by band. `rows` are their places, in order, among all the sites' pairs."""

    least_count: int
    rows: Ints
    episodes: Ints
    """Minus `least_count` where the count is above 0 and below that."""
    shares: Floats
    """Of a pair's episodes, if the drug does nothing."""
    baseline: Floats
    """The part of each share that no other cause adds."""
    observed_baseline: Floats
    """The mean of that part on the days of the episodes."""
    weight: Floats

    def within(self, start: int, stop: int) -> SiteCounts:
        """The pairs in a range of places, which are counted from its start."""
        part = slice(*np.searchsorted(self.rows, [start, stop]))
        arrays = {field.name: getattr(self, field.name)[part] for field in fields(self)[1:]}
        arrays["rows"] = self.rows[part] - start
        return replace(self, **arrays)

    def biased(self, ratios: Floats) -> SiteCounts:
        """As they would be expected with these rate ratios by band."""
        shares = self.shares * ratios
        return replace(self, shares=shares / shares.sum(axis=1, keepdims=True))

    @cached_property
    def is_hidden(self) -> Flags:
        return self.episodes < 0

    def filled(self, ratios: Floats | float = 1.0) -> Floats:
        """The counts, with each hidden one at its mean under these rate ratios."""
        shares = self.shares * ratios
        shares /= shares.sum(axis=1, keepdims=True)
        filled = np.where(self.is_hidden, self.least_count / 2, self.episodes)
        for _ in range(_FILLING_ROUNDS):
            means = filled.sum(axis=1, keepdims=True) * shares
            filled[self.is_hidden] = _tables(self.least_count)[1][_place(np.log(means[self.is_hidden]))]
        return filled

    def log_ratios(self, excess: Floats, adding: Flags | bool = False) -> Floats:
        """By pair and hypothesis, the log likelihood against no effect. The pair's own rate cancels.

        `excess` is the rate ratio less 1, by band and hypothesis, or by pair, band and hypothesis. A drug
        that is `adding` raises only the baseline part of the rate.
        """
        reach, observed_reach = (
            np.where(np.reshape(adding, (-1, 1)), part, 1).astype(np.float32)
            for part in (self.baseline, self.observed_baseline)
        )
        excess = np.broadcast_to(excess.astype(np.float32), (*reach.shape, excess.shape[-1]))
        log_total = np.log1p(np.einsum("pb,pbh->ph", self.shares.astype(np.float32) * reach, excess))
        shown = np.maximum(self.episodes, 0).astype(np.float32)
        ratios = -shown.sum(axis=1, keepdims=True) * log_total
        log_means = np.log(self.filled().sum(axis=1, keepdims=True).clip(1) * self.shares).astype(np.float32)
        log_chance = _tables(self.least_count)[0]
        for band, is_hidden in enumerate(self.is_hidden.T):
            seen = np.flatnonzero(shown[:, band])
            ratios[seen] += shown[seen, band, None] * _gains(
                excess[seen, band], observed_reach[seen, band, None]
            )
            null = log_means[is_hidden, band, None]
            shift = np.log1p(reach[is_hidden, band, None] * excess[is_hidden, band]) - log_total[is_hidden]
            ratios[is_hidden] += log_chance[_place(null + shift)] - log_chance[_place(null)]
        return ratios * self.weight[:, None].astype(np.float32)


def _gains(excess: Floats, mean: Floats) -> Floats:
    """For each episode. Given only their `mean` reach, some are put on calm days and the rest in flares."""
    in_flare = mean / 2
    calm = (mean - in_flare) / (1 - in_flare)
    return calm * np.log1p(excess) + (1 - calm) * np.log1p(in_flare * excess)


@cache
def _tables(least_count: int) -> tuple[Floats, Floats]:
    """By log mean: the log Poisson chance of a hidden count, bar its factor exp(-mean), and its mean."""
    steps = np.arange((_GREATEST_LOG_MEAN - _LEAST_LOG_MEAN) * _STEPS_PER_UNIT + 1)
    counts = np.arange(1, max(least_count, 2))
    terms = (_LEAST_LOG_MEAN + steps / _STEPS_PER_UNIT)[:, None] * counts - gammaln(counts + 1)
    log_chance = logsumexp(terms, axis=1)
    return log_chance.astype(np.float32), np.exp(terms - log_chance[:, None]) @ counts


def _place(log_means: Floats) -> Ints:
    inside = np.clip(log_means, _LEAST_LOG_MEAN, _GREATEST_LOG_MEAN)
    return ((inside - _LEAST_LOG_MEAN) * _STEPS_PER_UNIT + 0.5).astype(np.int32)
