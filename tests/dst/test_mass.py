"""Building mass functions, their limits and their errors."""

import doctest
import subprocess
import sys

import numpy as np
import pytest

import dst.mass
from dst import EvidenceError, Mass, TotalConflict, cautious, dempster, pcr6


def test_docstring_example():
    assert doctest.testmod(dst.mass) == (0, 2)


def test_importing_loads_no_heavy_library():
    script = "import sys, dst; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"pandas", "scipy", "sklearn", "sqlalchemy", "pyarrow"} & set(loaded.stdout.split())


def test_ignorance_gives_back_the_prior_but_an_even_pignistic_split():
    weak = Mass.simple(["causes", "not"], "causes", 0.1)
    assert weak.pignistic() == pytest.approx([0.55, 0.45])
    assert weak.probability([0.01, 0.99]) == pytest.approx([0.109, 0.891])


def test_a_frame_of_thousands():
    first, second = Mass.simple(range(5000), range(3000), 0.5), Mass.simple(range(5000), [7, 4999], 0.8)
    assert dempster(first, second).belief(7) == pytest.approx(0.4)
    assert cautious(first, second, first).belief(7) == pytest.approx(0.4)


def test_hypotheses_may_be_tuples():
    pairs = [("aspirin", "bleed"), ("warfarin", "bleed")]
    source = Mass(pairs, {pairs[0]: 0.25, tuple(pairs): 0.75})
    assert (source.belief(pairs[0]), source.mass(...)) == (0.25, 0.75)


def test_spellings_of_one_set_add_up():
    assert Mass("ab", {("a", "b"): 0.5, ("b", "a"): 0.25, ...: 0.25}).to_dict() == {frozenset("ab"): 1}


def test_an_empty_batch():
    empty = Mass.simple("ab", "a", [])
    assert dempster(empty, empty).pignistic().shape == cautious(empty, empty).pignistic().shape == (0, 2)


def test_thousands_of_conflicting_sources_do_not_underflow():
    sources = [Mass.simple("ab", "a", 0.9), Mass.simple("ab", "b", 0.9)] * 1000
    assert dempster(*sources).pignistic() == pytest.approx([0.5, 0.5])


def test_conflict_that_rounds_to_one_is_not_total():
    first, second = Mass("abc", {"a": 1, "c": 1e-30}), Mass("abc", {"b": 1, "c": 1e-30})
    assert dempster(first, second).belief("c") == 1


def test_total_conflict_names_the_row():
    with pytest.raises(TotalConflict, match="1 of 3 rows, first at index 2"):
        dempster(Mass.simple("ab", "a", [0.2, 0.9, 1]), Mass.simple("ab", "b", 1))


def test_pcr_with_masses_of_zero():
    result = pcr6(Mass.simple("ab", "a", [0, 1]), Mass.simple("ab", "b", [0, 1]))
    assert result.belief("a").tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Mass("ab", {"a": 0.6}), "sum to 1, not 0.6"),
        (lambda: Mass("ab", {}), "sum to 1, not 0"),
        (lambda: Mass("ab", {"a": 1.2, "b": -0.2}), "must lie in 0..1"),
        (lambda: Mass("ab", {"a": [1, np.nan]}), "not nan .*index 1"),
        (lambda: Mass("ab", {"ab": 1}), "'ab' is not a hypothesis"),
        (lambda: Mass("ab", {(): 1}), "empty set"),
        (lambda: Mass("aa", {"a": 1}), "none of them twice"),
        (lambda: Mass.bayesian("abc", [0.5, 0.5]), "Expected 3 values"),
        (lambda: Mass.vacuous("ab").discount(reliability=2), "Reliability"),
        (lambda: Mass.vacuous("ab").probability([-1, 2]), "not negative"),
        (lambda: dempster(), "one or more"),
        (lambda: dempster([Mass.vacuous("ab")]), "separate arguments"),
        (lambda: dempster(Mass.vacuous("ab"), Mass.vacuous("ba")), "same order"),
        (lambda: dempster(Mass.simple("ab", "a", [0, 1]), Mass.simple("ab", "a", [0, 1, 1])), "broadcast"),
        (lambda: cautious(Mass("ab", {"a": 1})), "Discount the source"),
        (lambda: pcr6(*[Mass.simple("ab", "a", 0.5)] * 40), "products of focal sets"),
        (
            lambda: cautious(*[Mass.simple(range(30), set(range(30)) - {i}, 0.5) for i in range(30)]),
            "distinct intersections",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(EvidenceError, match=message):
        mistake()
