"""Algebraic laws, on batches of random mass functions."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dst import Mass, average, cautious, conflict, dempster, murphy, pcr5, pcr6, yager

FRAME = "abcd"
SUBSETS = [frozenset(members) for size in range(5) for members in itertools.combinations(FRAME, size)]
WHOLE = SUBSETS[-1]
RULES = [dempster, cautious, yager, pcr5, pcr6, murphy, average]


@pytest.fixture(params=range(4))
def sources(request):
    rng = np.random.default_rng(request.param)

    def draw():
        focal = [SUBSETS[index] for index in rng.choice(range(1, 15), 4, replace=False)] + [WHOLE]
        return Mass(FRAME, dict(zip(focal, rng.dirichlet(np.ones(5), 30).T, strict=True)))

    return draw(), draw(), draw()


def table(source, measure=Mass.mass):
    return np.array([measure(source, subset) for subset in SUBSETS])


def assert_same(first, second):
    assert_allclose(table(first), table(second), atol=1e-10)


@pytest.mark.parametrize("rule", RULES)
def test_results_are_mass_functions(rule, sources):
    masses = table(rule(*sources))
    assert masses.min() >= 0
    assert_allclose(masses.sum(axis=0), 1)


@pytest.mark.parametrize("rule", RULES)
def test_a_batch_equals_its_rows_and_broadcasts(rule, sources):
    first, second, third = sources
    assert_same(rule(first[0], second, third)[7], rule(first[0], second[7], third[7]))


@pytest.mark.parametrize("rule", RULES)
def test_sources_are_left_unchanged(rule, sources):
    before = [table(source) for source in sources]
    assert_same(rule(sources[0]), sources[0])
    rule(*sources)
    assert_allclose([table(source) for source in sources], before, rtol=0)


@pytest.mark.parametrize("rule", [dempster, cautious, yager, pcr6, murphy])
def test_order_does_not_matter(rule, sources):
    assert_same(rule(*sources), rule(*reversed(sources)))


@pytest.mark.parametrize("rule", [dempster, cautious])
def test_associativity(rule, sources):
    first, second, third = sources
    assert_same(rule(rule(first, second), third), rule(first, rule(second, third)))


@pytest.mark.parametrize("rule", [dempster, yager, pcr5])
def test_ignorance_is_neutral(rule, sources):
    assert_same(rule(sources[0], Mass.vacuous(FRAME)), sources[0])


def test_cautious_rule_is_idempotent_and_counts_a_shared_source_once(sources):
    shared, first, second = sources
    assert_same(cautious(shared, shared), shared)
    assert_same(
        cautious(dempster(shared, first), dempster(shared, second)), dempster(shared, cautious(first, second))
    )


def test_cautious_rule_matches_its_definition_on_the_power_set(sources):
    def weight(source, subset):
        return math.prod(
            source.commonality(other) ** (-1) ** (len(other - subset) + 1)
            for other in SUBSETS
            if subset <= other
        )

    masses = {WHOLE: 1.0}
    for subset in SUBSETS[:-1]:
        least = np.min([weight(source, subset) for source in sources], axis=0)
        combined = dict.fromkeys(SUBSETS, 0.0)
        for focal, value in masses.items():
            combined[focal & subset] += value * (1 - least)
            combined[focal] += value * least
        masses = combined
    expected = [masses[subset] / (1 - masses[frozenset()]) for subset in SUBSETS[1:]]
    assert_allclose(table(cautious(*sources))[1:], expected, atol=1e-8)


def test_dempster_multiplies_commonalities(sources):
    product = math.prod(table(source, Mass.commonality) for source in sources)
    assert_allclose(table(dempster(*sources), Mass.commonality)[1:], product[1:] / (1 - conflict(*sources)))


def test_dempster_with_a_probability_is_bayes_rule(sources):
    prior = np.array([0.1, 0.2, 0.3, 0.4])
    joint = prior * np.transpose([sources[0].plausibility(hypothesis) for hypothesis in FRAME])
    posterior = dempster(Mass.bayesian(FRAME, prior), sources[0]).pignistic()
    assert_allclose(posterior, joint / joint.sum(axis=1, keepdims=True))


def test_plausibility_is_the_dual_of_belief(sources):
    for subset in SUBSETS:
        assert_allclose(sources[0].plausibility(subset), 1 - sources[0].belief(WHOLE - subset), atol=1e-12)


@pytest.mark.parametrize("prior", [[1, 1, 1, 1], [0.9, 0.05, 0.04, 0.01], [1, 0, 0, 0]])
def test_probability_lies_between_belief_and_plausibility(sources, prior):
    probability = sources[0].probability(prior)
    for subset in SUBSETS:
        total = probability[:, [FRAME.index(hypothesis) for hypothesis in subset]].sum(axis=1)
        assert np.all(sources[0].belief(subset) <= total + 1e-12)
        assert np.all(total <= sources[0].plausibility(subset) + 1e-12)


def test_discounts_multiply(sources):
    twice = sources[0].discount(reliability=0.5).discount(reliability=0.4)
    assert_same(twice, sources[0].discount(reliability=0.2))
