"""Worked examples from the literature on combination rules."""

import pytest

from dst import Mass, TotalConflict, cautious, conflict, dempster, murphy, pcr5, pcr6, yager


def on(frame, **masses):
    return Mass(frame, {tuple(letters): value for letters, value in masses.items()})


def assert_masses(result, **expected):
    found = {"".join(sorted(subset)): value for subset, value in result.to_dict().items() if value > 1e-12}
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [(dempster, 0.936), (yager, 0.936), (pcr6, 0.936), (murphy, 0.936), (cautious, 0.6)],
)
def test_only_the_cautious_rule_ignores_a_repeated_source(rule, expected):
    source = Mass.simple("ab", "a", 0.6)
    assert rule(source, source, source).belief("a") == pytest.approx(expected)


def test_discounting_a_repeated_source_to_a_third():
    third = Mass.simple("ab", "a", 0.6).discount(reliability=1 / 3)
    assert dempster(third, third, third).belief("a") == pytest.approx(0.488)


def test_cautious_rule_gives_no_credit_for_corroboration():
    assert_masses(cautious(on("ab", a=0.6, ab=0.4), on("ab", a=0.3, ab=0.7)), a=0.6, ab=0.4)


def test_denoeux_2008():
    first, second = on("abc", ab=0.3, bc=0.5, abc=0.2), on("abc", b=0.3, bc=0.4, abc=0.3)
    assert_masses(cautious(first, second), b=0.6, ab=0.12, bc=0.2, abc=0.08)
    assert_masses(dempster(first, second), b=0.42, ab=0.09, bc=0.43, abc=0.06)


def test_smarandache_and_dezert_2005():
    first = on("ab", a=0.6, ab=0.4)
    assert_masses(pcr5(first, on("ab", b=0.3, ab=0.7)), a=0.54, b=0.18, ab=0.28)
    assert_masses(pcr5(first, on("ab", a=0.2, b=0.3, ab=0.5)), a=0.62, b=0.18, ab=0.2)


@pytest.mark.parametrize(
    ("rule", "a", "b", "ab"),
    [
        (dempster, 0.726027, 0.232877, 0.041096),
        (yager, 0.53, 0.17, 0.30),
        (pcr5, 0.71375, 0.25625, 0.03),
        (murphy, 0.720690, 0.224138, 0.055172),
        (cautious, 0.6, 0.3, 0.1),
    ],
)
def test_one_pair_under_every_rule(rule, a, b, ab):
    pair = on("ab", a=0.6, b=0.3, ab=0.1), on("ab", a=0.5, b=0.2, ab=0.3)
    assert conflict(*pair) == pytest.approx(0.27)
    assert_masses(rule(*pair), a=a, b=b, ab=ab)


def test_zadeh():
    pair = on("abc", a=0.9, c=0.1), on("abc", b=0.9, c=0.1)
    assert conflict(*pair) == pytest.approx(0.99)
    assert_masses(dempster(*pair), c=1)
    assert_masses(yager(*pair), c=0.01, abc=0.99)
    assert_masses(pcr5(*pair), a=0.486, b=0.486, c=0.028)
    assert_masses(murphy(*pair), a=0.487952, b=0.487952, c=0.024096)


def test_total_conflict_is_refused_by_dempster_alone():
    pair = on("abcd", a=0.3, c=0.7), on("abcd", b=0.4, d=0.6)
    with pytest.raises(TotalConflict):
        dempster(*pair)
    assert conflict(*pair) == pytest.approx(1)
    assert_masses(yager(*pair), abcd=1)


def test_mercier_2006():
    assert_masses(on("ahr", a=0.5, r=0.5).discount(reliability=0.6), a=0.3, r=0.3, ahr=0.4)


def test_three_sources_under_pcr():
    first = on("ab", a=0.6, b=0.3, ab=0.1)
    second = on("ab", a=0.2, b=0.3, ab=0.5)
    third = on("ab", a=0.4, b=0.4, ab=0.2)
    assert_masses(pcr5(first, second), a=0.584, b=0.366, ab=0.05)
    assert_masses(pcr5(first, second, third), a=0.585490, b=0.404510, ab=0.01)
    assert_masses(pcr5(third, second, first), a=0.583866, b=0.406134, ab=0.01)
    assert_masses(pcr6(first, second, third), a=0.539699, b=0.372684, ab=0.087617)
    assert_masses(pcr6(first, second, Mass.vacuous("ab")), a=0.504842, b=0.310421, ab=0.184737)


def test_murphy_five_sensors():
    readings = [[0.5, 0.2, 0.3], [0, 0.9, 0.1], *[[0.55, 0.1, 0.35]] * 3]
    sensors = [Mass.bayesian("abc", reading) for reading in readings]
    assert_masses(murphy(*sensors), a=0.795802, b=0.093165, c=0.111033)
    assert_masses(dempster(*sensors), b=0.122762, c=0.877238)
