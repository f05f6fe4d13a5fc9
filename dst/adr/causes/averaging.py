"""Averages a drug's effect over every form, shape and size, in place of picking one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from dst.adr.arrays import Flags, Floats, floored_exp
from dst.adr.causes.tallies import INVERSE_RATES, Tallies
from dst.adr.causes.windows import Shapes
from omop_adapter.workers import map_on_cores

ADDS, SCALES = 0, 1
# Peak excess over the baseline rate, or over the whole rate. A smaller one cannot be told from bias.
COARSE_SIZES = np.geomspace(0.3, 400, 12, dtype=np.float32)
FINE_SIZES = np.geomspace(0.3, 2000, 48, dtype=np.float32)
USUAL_SIZE, SIZE_SPREAD = 2.5, 1.4
# Short-lived effects are the stronger: the slope of log size on log duration.
SIZE_SLOPE, USUAL_DAYS = -0.3, 30
# The default prior counts as this many pairs beside those that the records show.
PRIOR_PAIRS = 10
VALUES_PER_BATCH = 1_000_000
PAIRS_PER_TASK = 2_000


@dataclass(frozen=True)
class EffectPrior:
    """What effects tend to look like: weights by form and shape, and by form a log-normal law of sizes."""

    weights: Floats
    log_size: Floats
    spread: Floats


class Effects(NamedTuple):
    """Posterior means by pair and cell, given that the drug is a cause, and the chance that it adds."""

    added: Floats
    scaled: Floats
    adding_share: Floats

    def times(self, factor: Floats) -> "Effects":
        return self._replace(added=self.added * factor[:, None], scaled=self.scaled * factor[:, None])


class Hypotheses:
    """Every form, shape and size of effect, on axes in that order."""

    def __init__(self, shapes: Shapes, sizes: Floats) -> None:
        self.shapes, self.sizes = shapes, sizes
        self.default_prior = EffectPrior(
            np.tile(shapes.prior / 2, (2, 1)), np.full(2, np.log(USUAL_SIZE)), np.full(2, SIZE_SPREAD)
        )
        self._weights = shapes.weights.T.astype(np.float32)
        self._cells = np.flatnonzero(self._weights.any(axis=1))
        excess = (self._weights[self._cells, :, None] * sizes).reshape(len(self._cells), 1, -1)
        self._log_ratios = excess * INVERSE_RATES[:, None]
        np.log1p(self._log_ratios, out=self._log_ratios)
        self._scaled_log_ratios = np.ascontiguousarray(self._log_ratios[:, -1])

        grid = shapes.grid
        days = np.minimum(grid.last_day + 1, 2 * grid.lag_edges[-1]) - grid.first_day
        while_taken = shapes.weights @ (days * (grid.last_day_off == 0))
        duration = np.where(while_taken > 0, np.minimum(while_taken, 6 * USUAL_DAYS), USUAL_DAYS)
        # The log sizes as they would be for an effect of the usual duration.
        self._standard_sizes = np.log(sizes) - SIZE_SLOPE * np.log(duration / USUAL_DAYS)[:, None]

    def best_gains(self, tallies: Tallies, first_day: Flags) -> Floats:
        """The greatest log likelihood ratio of any allowed hypothesis."""
        by_shape = [ratios.max(axis=(1, 3)) for _, ratios in self._log_likelihood_ratios(tallies)]
        gains = np.concatenate([np.zeros((0, len(self.shapes.prior))), *by_shape])
        return np.where(self._barred(first_day), 0, gains).max(axis=1)

    def log_bayes_factors(
        self, tallies: Tallies, weight: Floats, prior: EffectPrior
    ) -> tuple[Floats, Floats]:
        """Cause against no cause: with every shape allowed, and with risk from the second day only."""
        later = ~self.shapes.uses_first_day

        def summed(share: slice) -> Floats:
            sums = np.zeros((2, len(weight[share])))
            for rows, joint in self._log_joint(tallies[share], weight[share], prior):
                for total, part in zip(sums, (joint, joint[:, :, later]), strict=True):
                    flat = part.reshape(len(part), -1)
                    peak = flat.max(axis=1)
                    total[rows] = peak + np.log(floored_exp(flat - peak[:, None]).sum(axis=1))
            return sums

        shares = [
            slice(first, first + PAIRS_PER_TASK) for first in range(0, len(tallies) + 1, PAIRS_PER_TASK)
        ]
        factors = np.concatenate(map_on_cores(summed, shares), axis=1)
        return factors[0], factors[1] - np.log(prior.weights[:, later].sum())

    def mean_effects(self, tallies: Tallies, weight: Floats, first_day: Flags, prior: EffectPrior) -> Effects:
        means, adding_share = np.zeros((len(tallies), 2, self.shapes.grid.size)), np.zeros(len(tallies))
        for rows, posterior in self._posteriors(tallies, weight, first_day, prior):
            means[rows] = posterior @ self.sizes @ self.shapes.weights
            adding_share[rows] = posterior[:, ADDS].sum(axis=(1, 2))
        return Effects(means[:, ADDS], means[:, SCALES], adding_share)

    def learn_prior(
        self, tallies: Tallies, weight: Floats, first_day: Flags, causal: Floats, prior: EffectPrior
    ) -> EffectPrior:
        """One step of empirical Bayes from pairs that are causal with the given probabilities."""
        default = self.default_prior
        seen = np.zeros((*prior.weights.shape, len(self.sizes)))
        for rows, posterior in self._posteriors(tallies, weight, first_day, prior):
            seen += np.tensordot(causal[rows], posterior, axes=1)
        forms = seen.sum(axis=(1, 2)) + PRIOR_PAIRS / 2
        shapes = self._by_traits(seen.sum(axis=(0, 2)) + PRIOR_PAIRS * self.shapes.prior)
        mean = ((seen * self._standard_sizes).sum(axis=(1, 2)) + PRIOR_PAIRS / 2 * default.log_size) / forms
        squares = (seen * (self._standard_sizes - mean[:, None, None]) ** 2).sum(axis=(1, 2))
        squares += PRIOR_PAIRS / 2 * (default.spread**2 + (default.log_size - mean) ** 2)
        return EffectPrior(
            np.outer(forms / forms.sum(), shapes / shapes.sum()), mean, np.sqrt(squares / forms)
        )

    def _by_traits(self, counts: Floats) -> Floats:
        """The default weights fitted to the counts by trait. By shape, each pair would vouch for itself."""
        weights = self.shapes.prior.copy()
        for classes in np.tile(self.shapes.traits, (3, 1)):
            weights *= (np.bincount(classes, counts) / np.bincount(classes, weights))[classes]
        return weights

    def _barred(self, first_day: Flags) -> Flags:
        return ~first_day[:, None] & self.shapes.uses_first_day

    def _posteriors(
        self, tallies: Tallies, weight: Floats, first_day: Flags, prior: EffectPrior
    ) -> Iterator[tuple[slice, Floats]]:
        for rows, joint in self._log_joint(tallies, weight, prior):
            np.copyto(joint, -np.inf, where=self._barred(first_day[rows])[:, None, :, None])
            posterior = floored_exp(joint - joint.max(axis=(1, 2, 3), keepdims=True))
            yield rows, posterior / posterior.sum(axis=(1, 2, 3), keepdims=True)

    def _log_joint(
        self, tallies: Tallies, weight: Floats, prior: EffectPrior
    ) -> Iterator[tuple[slice, Floats]]:
        density = (
            -0.5 * ((self._standard_sizes - prior.log_size[:, None, None]) / prior.spread[:, None, None]) ** 2
        )
        log_prior = np.log(prior.weights)[..., None] + density - logsumexp(density, axis=2, keepdims=True)
        for rows, ratios in self._log_likelihood_ratios(tallies):
            ratios *= weight[rows, None, None, None].astype(np.float32)
            ratios += log_prior.astype(np.float32)
            yield rows, ratios

    def _log_likelihood_ratios(self, tallies: Tallies) -> Iterator[tuple[slice, Floats]]:
        """In batches. A pair's patients are pooled, as if each spent the same share of time at risk."""
        hypotheses = self._log_ratios.shape[-1]
        batch = max(VALUES_PER_BATCH // hypotheses, 1)
        for start in range(0, len(tallies), batch):
            part = tallies[start : start + batch]
            adding = csr_array(
                part.by_rate[:, self._cells].reshape(len(part), -1)
            ) @ self._log_ratios.reshape(-1, hypotheses)
            scaling = csr_array(part.observed[:, self._cells]) @ self._scaled_log_ratios
            ratios = np.stack([adding, scaling], axis=1).reshape(len(part), 2, -1, len(self.sizes))
            trials = part.episodes_of_patients.astype(np.float32)[:, None, None, None]
            exposure = (
                np.stack([part.expected_at_baseline, part.expected], axis=1).astype(np.float32)
                @ self._weights
            )
            ratios -= trials * np.log1p(exposure[..., None] / trials * self.sizes)
            yield slice(start, start + batch), ratios
