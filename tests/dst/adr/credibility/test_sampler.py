from collections import defaultdict

import numpy as np
import pytest
from scipy.special import expit, softmax

from dst.adr.credibility.sampler import PRIOR_CASES, PatternCounts, sample_parents


def counted(flags, reacted):
    patterns, which = np.unique(flags @ (1 << np.arange(flags.shape[1])), return_inverse=True)
    return PatternCounts(flags.shape[1], patterns, np.bincount(which) * 1.0, np.bincount(which, reacted))


def weak_and_correlated(seed, rows=500, size=8):
    rng = np.random.default_rng(seed)
    flags = rng.random((rows, size)) < 0.3
    flags[:, 1] = flags[:, 0] ^ (rng.random(rows) < 0.03)
    return flags, rng.random(rows) < expit(-1.5 + flags[:, [0, 2, 3]] @ [1.0, 0.9, 0.7])


@pytest.mark.parametrize("slots", [[], [0], [2, 3], [0, 1, 2, 4, 5], [10], [0, 9, 10, 19]])
def test_score_is_the_chance_of_each_record_given_those_before(slots):
    flags, reacted = weak_and_correlated(0, rows=80, size=20)
    urns = defaultdict(lambda: np.array([1 - reacted.mean(), reacted.mean()]) * PRIOR_CASES / reacted.mean())
    expected = 0
    for pattern, outcome in zip(flags[:, slots], reacted.astype(int), strict=True):
        urn = urns[tuple(pattern)]
        expected += np.log(urn[outcome] / urn.sum())
        urn[outcome] += 1
    assert counted(flags, reacted).log_score(sum(1 << slot for slot in slots)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_strengths_match_exact_enumeration(seed):
    counts = counted(*weak_and_correlated(seed))
    sets = np.arange(2**counts.size)
    posterior = softmax([counts.log_posterior(int(parents)) for parents in sets])
    exact = [posterior[sets >> slot & 1 == 1].sum() for slot in range(counts.size)]

    sample = sample_parents(counts, np.random.default_rng(seed))

    assert sample.converged
    assert sample.strength == pytest.approx(exact, abs=0.06)


def test_drugs_that_always_go_together_share_the_arc():
    rng = np.random.default_rng(0)
    flags = (rng.random((5000, 3)) < 0.3)[:, [0, 0, 1, 2]]
    sample = sample_parents(counted(flags, rng.random(5000) < 0.05 + 0.4 * flags[:, 0]), rng)
    assert sample.strength == pytest.approx([0.5, 0.5, 0, 0], abs=0.08)


def test_chains_stuck_in_different_modes_are_reported():
    # The reaction is the parity of four parents, which no single step from fewer can find.
    rng = np.random.default_rng(0)
    flags = rng.random((20_000, 8)) < 0.5
    counts = counted(flags, flags[:, :4].sum(axis=1) % 2)
    samples = [sample_parents(counts, np.random.default_rng(seed)) for seed in range(4)]
    split = [sample for sample in samples if 0.1 < sample.strength[0] < 0.9]
    assert split
    assert not any(sample.converged for sample in split)
