"""Averages a drug's effect over every form, shape and size, in place of picking one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from dst.adr.causes.tallies import Tallies
from dst.adr.causes.windows import Flags, Floats, Shapes

FORMS = ("adds", "scales")
# Peak excess over the rate without the drug. A smaller one cannot be told from bias.
COARSE_SIZES = np.geomspace(0.3, 300, 12)
FINE_SIZES = np.geomspace(0.3, 1000, 64)
USUAL_SIZE, SIZE_SPREAD = 2.5, 1.4
# Short-lived effects are the stronger: the slope of log size on log duration.
SIZE_SLOPE, USUAL_DAYS = -0.3, 30
# The default prior counts as this many pairs beside those that the records show.
PRIOR_PAIRS = 10
CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True)
class EffectPrior:
    """What effects tend to look like: weights by form and shape, and a log-normal law of sizes."""

    shapes: Shapes
    weights: Floats
    log_size: float = float(np.log(USUAL_SIZE))
    spread: float = SIZE_SPREAD

    @classmethod
    def default(cls, shapes: Shapes) -> Self:
        return cls(shapes, np.tile(shapes.prior / len(FORMS), (len(FORMS), 1)))

    def standard_sizes(self, sizes: Floats) -> Floats:
        """By shape and size, the log size as it would be for an effect of the usual duration."""
        grid = self.shapes.grid
        days = np.minimum(grid.last_day + 1, 2 * grid.lag_edges[-1]) - grid.first_day
        while_taken = self.shapes.weights @ (days * (grid.last_day_off == 0))
        duration = np.where(while_taken > 0, np.minimum(while_taken, 6 * USUAL_DAYS), USUAL_DAYS)
        return np.log(sizes) - SIZE_SLOPE * np.log(duration / USUAL_DAYS)[:, None]

    def log_weights(self, sizes: Floats) -> Floats:
        """By form, shape and size."""
        density = -0.5 * ((self.standard_sizes(sizes) - self.log_size) / self.spread) ** 2
        return np.log(self.weights)[..., None] + density - logsumexp(density, axis=1, keepdims=True)


class Effects(NamedTuple):
    """Posterior means by pair and cell, given that the drug is a cause, and the share that adds."""

    added: Floats
    scaled: Floats
    adding_share: Floats


def log_bayes_factors(tallies: Tallies, weight: Floats, prior: EffectPrior) -> tuple[Floats, Floats]:
    """Cause against no cause: with every shape allowed, and with risk from the second day only."""
    later = ~prior.shapes.uses_first_day
    by_shape = np.concatenate(
        [
            np.log(np.exp(joint - peak[:, None, :, None]).sum(axis=(1, 3))) + peak
            for _, joint, _ in _log_joint(tallies, weight, prior, COARSE_SIZES)
            for peak in [joint.max(axis=(1, 3))]
        ]
    )
    return logsumexp(by_shape, axis=1), logsumexp(by_shape[:, later], axis=1) - np.log(
        prior.weights[:, later].sum()
    )


def mean_effects(tallies: Tallies, weight: Floats, first_day: Flags, prior: EffectPrior) -> Effects:
    parts = [Effects(*np.zeros((2, 0, prior.shapes.grid.size)), np.zeros(0))]
    for _, posterior, to_poisson in _posteriors(tallies, weight, first_day, prior):
        added, scaled = np.moveaxis((posterior @ FINE_SIZES * to_poisson) @ prior.shapes.weights, 1, 0)
        parts.append(Effects(added, scaled, posterior[:, 0].sum(axis=(1, 2))))
    return Effects(*map(np.concatenate, zip(*parts, strict=True)))


def learn_prior(
    tallies: Tallies, weight: Floats, first_day: Flags, causal: Floats, prior: EffectPrior
) -> EffectPrior:
    """One step of empirical Bayes from pairs that are causal with the given probabilities."""
    default = EffectPrior.default(prior.shapes)
    seen = np.zeros((*prior.weights.shape, len(FINE_SIZES)))
    for rows, posterior, _ in _posteriors(tallies, weight, first_day, prior):
        seen += np.tensordot(causal[rows], posterior, axes=1)
    pairs = seen.sum() + PRIOR_PAIRS
    forms, shapes = (
        seen.sum(axis=axes) + PRIOR_PAIRS * default.weights.sum(axis=axes[0]) for axes in ((1, 2), (0, 2))
    )
    sizes = prior.standard_sizes(FINE_SIZES)
    mean = ((seen * sizes).sum() + PRIOR_PAIRS * default.log_size) / pairs
    default_squares = default.spread**2 + (default.log_size - mean) ** 2
    variance = ((seen * (sizes - mean) ** 2).sum() + PRIOR_PAIRS * default_squares) / pairs
    return EffectPrior(
        prior.shapes, np.outer(forms, shapes) / pairs**2, float(mean), float(np.sqrt(variance))
    )


def _posteriors(
    tallies: Tallies, weight: Floats, first_day: Flags, prior: EffectPrior
) -> Iterator[tuple[slice, Floats, Floats]]:
    for rows, joint, to_poisson in _log_joint(tallies, weight, prior, FINE_SIZES):
        barred = ~first_day[rows, None] & prior.shapes.uses_first_day
        joint -= np.where(barred, np.float32(np.inf), np.float32(0))[:, None, :, None]
        posterior = np.exp(joint - joint.max(axis=(1, 2, 3), keepdims=True))
        yield rows, posterior / posterior.sum(axis=(1, 2, 3), keepdims=True), to_poisson


def _log_joint(
    tallies: Tallies, weight: Floats, prior: EffectPrior, sizes: Floats
) -> Iterator[tuple[slice, Floats, Floats]]:
    """In batches of pairs: log prior plus weighted log likelihood ratio, by pair, form, shape and size."""
    shapes, sizes = prior.shapes, sizes.astype(np.float32)
    log_prior = prior.log_weights(sizes).astype(np.float32)
    log_ratios = np.log1p(shapes.weights.T[..., None] * sizes, dtype=np.float32).reshape(shapes.grid.size, -1)
    batch = max(CELLS_PER_BATCH // log_prior.size, 1)
    for start in range(0, len(tallies), batch):
        rows = slice(start, start + batch)
        counts, expectations, to_poisson = (
            np.stack(part, axis=1).astype(np.float32)
            for part in zip(*tallies[rows].forms(shapes), strict=True)
        )
        weights = shapes.weights.T.astype(np.float32)
        trials = tallies.episodes_of_patients[rows].astype(np.float32)[:, None, None]
        trials = np.maximum(trials, to_poisson * (counts @ (weights > 0)))
        joint = (counts.reshape(-1, shapes.grid.size) @ log_ratios).reshape(-1, *log_prior.shape)
        joint *= to_poisson[..., None]
        joint -= trials[..., None] * np.log1p(
            (to_poisson * (expectations @ weights) / trials)[..., None] * sizes
        )
        joint *= weight[rows, None, None, None].astype(np.float32)
        yield rows, joint + log_prior, to_poisson
