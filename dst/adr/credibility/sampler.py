"""Metropolis sampling of one reaction's parent set. Sets and patterns of parents are bit masks."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

PRIOR_CASES = 0.5
ARC_PRIOR = 0.1
MAX_PARENTS = 10

CHAINS = 4
STEPS_PER_PARENT = 200
MAX_DOUBLINGS = 4
SWAP_SHARE = 0.2
MAX_R_HAT = 1.01

# Masks have at most twice this many bits.
_LOW_BITS = 10
_LOW_MASK = (1 << _LOW_BITS) - 1


@dataclass(frozen=True)
class PatternCounts:
    """For each distinct pattern of `size` possible parents, its records and how many had the reaction."""

    size: int
    patterns: NDArray[np.int64]
    records: NDArray[np.float64]
    cases: NDArray[np.float64]

    @cached_property
    def _halves(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.patterns & _LOW_MASK, self.patterns >> _LOW_BITS

    @cached_property
    def _others(self) -> NDArray[np.float64]:
        return self.records - self.cases

    @cached_property
    def _prior(self) -> tuple[float, float, float]:
        """The beta prior's two counts, and its log normaliser."""
        # Centred on the reaction's overall rate. BDeu centres on one half, and so misses causes of rare ones.
        others = PRIOR_CASES * (self.records.sum() / self.cases.sum() - 1)
        return PRIOR_CASES, others, betaln(PRIOR_CASES, others)

    def log_score(self, parents: int) -> float:
        """The Bayesian Dirichlet marginal likelihood of the reaction given these parents."""
        # A cell is a pattern with only the parents' bits, packed: those of each half come from a table.
        low, high = parents & _LOW_MASK, parents >> _LOW_BITS
        cell = _packed(low).take(self._halves[0]) + (_packed(high) << low.bit_count()).take(self._halves[1])
        cases, others = np.bincount(cell, self.cases), np.bincount(cell, self._others)
        seen = (cases + others).nonzero()[0]
        yes, no, empty = self._prior
        return betaln(yes + cases[seen], no + others[seen]).sum() - len(seen) * empty

    def log_posterior(self, parents: int) -> float:
        """Up to a constant. Each arc is present beforehand with probability ARC_PRIOR."""
        if parents.bit_count() > MAX_PARENTS:
            return -math.inf
        return float(self.log_score(parents)) + parents.bit_count() * math.log(ARC_PRIOR / (1 - ARC_PRIOR))


@dataclass(frozen=True)
class ArcSample:
    """For each possible parent, how often its arc was sampled and how well the chains agree on that."""

    strength: NDArray[np.float64]
    r_hat: NDArray[np.float64]

    @property
    def converged(self) -> bool:
        return bool(self.r_hat.max() <= MAX_R_HAT)


def sample_parents(counts: PatternCounts, rng: np.random.Generator) -> ArcSample:
    """Run chains from random starts, doubling their length until they agree or the limit is reached."""
    log_posterior = cache(counts.log_posterior)

    def extend(chain: list[int], steps: int) -> None:
        parents = chain[-1]
        current = log_posterior(parents)
        first, second = (1 << rng.integers(counts.size, size=(2, steps))).tolist()
        swaps = (rng.random(steps) < SWAP_SHARE).tolist()
        slack = rng.exponential(size=steps).tolist()
        for one, other, swap, allowed_loss in zip(first, second, swaps, slack, strict=True):
            # Swaps let a chain pass between parents that stand in for each other. Both moves are symmetric.
            if not swap or bool(parents & one) != bool(parents & other):
                proposed = parents ^ (one | other if swap else one)
                if current - (score := log_posterior(proposed)) < allowed_loss:
                    parents, current = proposed, score
            chain.append(parents)

    chains = [[_random_start(counts.size, rng)] for _ in range(CHAINS)]
    for doublings in range(MAX_DOUBLINGS + 1):
        length = STEPS_PER_PARENT * counts.size * 2**doublings
        for chain in chains:
            extend(chain, length - len(chain))
        sample = _summarise(np.array(chains)[:, length // 5 :], counts.size)
        if sample.converged:
            break
    return sample


def _random_start(size: int, rng: np.random.Generator) -> int:
    count = rng.integers(min(size, MAX_PARENTS) + 1)
    return int(np.sum(1 << rng.permutation(size)[:count]))


def _summarise(draws: NDArray[np.int64], size: int) -> ArcSample:
    """Split R-hat (Gelman and others, 2013) of each arc's indicator."""
    halves = draws.reshape(2 * CHAINS, -1)
    shares = _unpack(halves, size).mean(axis=1)
    # The floor keeps an arc that is nearly always, or nearly never, present from failing on a few draws.
    within = np.maximum((shares * (1 - shares)).mean(axis=0), 0.05)
    return ArcSample(shares.mean(axis=0), np.sqrt(1 + shares.var(axis=0, ddof=1) / within))


@cache
def _packed(mask: int) -> NDArray[np.int64]:
    """For every half pattern, the bits that a mask selects, moved together."""
    slots = [slot for slot in range(_LOW_BITS) if mask >> slot & 1]
    return _unpack(np.arange(1 << _LOW_BITS), _LOW_BITS)[:, slots] @ (1 << np.arange(len(slots)))


def _unpack(masks: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    return masks[..., None] >> np.arange(size) & 1
