"""Pooling, on counts drawn from a known law."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dst.adr.causes.windows import drug_shapes
from dst.adr.signals import diagnostics
from dst.adr.synthesis import bands
from dst.adr.synthesis.disclosure import release_companions, release_pairs
from dst.adr.synthesis.estimates import pool_estimates
from dst.adr.synthesis.fusion import COMPANION, fuse
from dst.adr.synthesis.likelihood import SiteCounts
from dst.adr.synthesis.ratios import estimate_ratios
from dst.adr.synthesis.sites import Network, Release

SHARES = np.array([0.74, 0.02, 0.01, 0.002, 0.013, 0.025, 0.05, 0.08, 0.06])
FIRST_WEEK = bands.FIRST_DAY == 1
AFTER = bands.FIRST_DAY >= 0


def own_rows(episodes, **columns):
    """A site's own tables, for a row of counts by band for each pair."""
    drugs = np.arange(len(episodes))
    usual = {
        "drug_concept_id": drugs,
        "reaction_concept_id": 1,
        "drug_code": [f"d{drug:03}" for drug in drugs],
        "reaction_code": "r",
        "patients": episodes.sum(axis=1),
        "patient_set": drugs,
        "leaflet": "absent",
        "negative_control": False,
        "status": "counted",
        "first_day_log_odds": 2.0,
        "own_share": 1.0,
        "weight": 1.0,
        "confounding_sd": 0.3,
        "inseparable": False,
    }
    drug, band = np.indices(episodes.shape).reshape(2, -1)
    tallies = pd.DataFrame({"drug_concept_id": drug, "reaction_concept_id": 1, "band": band})
    expected = np.outer(episodes.sum(axis=1), SHARES).ravel()
    return pd.DataFrame(usual | columns), tallies.assign(
        episodes=episodes.ravel(),
        observed_at_baseline=episodes.ravel(),
        expected=expected,
        expected_at_baseline=expected,
    )


def network(ratios, size, seed=0, companions=(), **columns):
    """`ratios` are by site, pair and band."""
    rng = np.random.default_rng(seed)
    own = [own_rows(rng.poisson(size * SHARES * site), **columns) for site in ratios]
    return released(own, companions)


def released(own, companions=()):
    together = pd.DataFrame(companions, columns=["drug_code", "other_drug_code", "together_percent"])
    return Network.of([Release(*release_pairs(*rows, 5)[:2], together, 5, 1000) for rows in own])


def signals(*args, **columns):
    return fuse(network(*args, **columns), 120, 0.05).signals


def harmless(sites, pairs):
    return np.ones((sites, pairs, len(SHARES)))


def one_pair(episodes):
    ones = np.ones((1, len(SHARES)))
    return SiteCounts(5, np.array([0]), np.array([episodes]), SHARES[None], ones, ones, np.ones(1))


@pytest.mark.parametrize("risk_days", [1, 14, 120, 730])
def test_each_cell_of_the_fit_lies_wholly_in_one_band(risk_days):
    grid = drug_shapes(risk_days).grid
    membership = bands.membership(grid)
    assert (membership.sum(axis=1) == 1).all()
    band = membership.argmax(axis=1)
    assert (grid.last_day <= bands.LAST_DAY[band]).all() and (
        grid.last_day_off <= bands.LAST_DAY_OFF[band]
    ).all()


def test_the_likelihood_is_the_multinomial_summed_over_the_hidden_counts():
    episodes, ratios = np.array([70, -5, 0, 0, -5, 6, -5, 9, 5]), np.array([0.5, 2, 5])
    window = FIRST_WEEK | (bands.FIRST_DAY == 8)

    def exact(ratio):
        shares, counts, total = SHARES * np.where(window, ratio, 1), episodes.copy(), 0
        for counts[episodes < 0] in product(range(1, 5), repeat=3):
            total += stats.multinomial.pmf(counts, counts.sum(), shares / shares.sum())
        return np.log(total)

    ours = one_pair(episodes).log_ratios(np.outer(window, ratios - 1))[0]
    assert ours == pytest.approx([exact(ratio) - exact(1) for ratio in ratios], abs=0.08)


def test_one_sites_interval_is_the_binomial_one():
    episodes = np.array([740, 20, 10, 0, 40, 25, 50, 80, 60])
    ours = np.exp(estimate_ratios([one_pair(episodes)], FIRST_WEEK[None], np.array([False])).pooled[:, 0])
    odds = stats.betaprime.ppf([0.5, 0.025, 0.975], 40, episodes.sum() - 40)
    assert ours == pytest.approx(odds * (1 - 0.013) / 0.013, rel=0.01)


def test_intervals_cover_the_mean_of_sites_that_differ_and_hide_most_counts():
    ratios = harmless(6, 150)
    ratios[..., FIRST_WEEK] = 3 * np.exp(np.random.default_rng(1).normal(0, 0.3, (6, 150, 1)))
    sites = network(ratios, 70).counts
    assert np.mean([site.is_hidden[:, FIRST_WEEK] for site in sites]) > 0.6
    centre, lower, upper = np.exp(
        estimate_ratios(sites, np.tile(FIRST_WEEK, (150, 1)), np.zeros(150, bool)).pooled
    )
    assert ((lower < 3) & (upper > 3)).mean() >= 0.92
    assert np.median(centre) == pytest.approx(3, rel=0.1)


def test_sites_find_together_what_none_finds_alone():
    ratios = harmless(8, 100)
    ratios[:, :10, FIRST_WEEK] = 6
    together = signals(ratios, 20)["is_signal"]
    assert together[:10].sum() >= 8 and not together[10:].any()
    assert signals(ratios[:1], 20)["is_signal"].sum() <= 2


@pytest.mark.parametrize("biased", [AFTER, FIRST_WEEK])
def test_a_bias_that_all_sites_share_is_calibrated_away(biased):
    ratios = harmless(6, 100)
    ratios[..., biased] = 2.5 * np.exp(np.random.default_rng(2).normal(0, 0.1, (100, 1)))
    ratios[:, 0, FIRST_WEEK] *= 6
    result = signals(ratios, 200, negative_control=np.arange(100) >= 70)
    assert list(result.index[result["is_signal"]]) == [0]
    assert (result["status"] == "calibrated").all()
    assert result["rate_ratio"].median() == pytest.approx(1, abs=0.1)
    assert result["rate_ratio_lower"][0] < 6 < result["rate_ratio_upper"][0]


def test_one_sites_quirk_is_conflict_and_no_signal():
    ratios = harmless(5, 30)
    ratios[0, 0, FIRST_WEEK] = 8
    ratios[:, 1, FIRST_WEEK] = np.array([[3], [4], [8], [15], [25]])
    result = signals(ratios, 1500)
    assert list(result.index[result["is_signal"]]) == [1]
    assert result["site_conflict"][0] > 0.8 and result["site_conflict"][1] < 0.01
    assert (result["i_squared"][:2] > 0.8).all() and result["tau"][1] > 0.4


def test_a_drug_started_for_the_symptom_is_no_signal_however_large_the_first_day():
    ratios = harmless(4, 20)
    ratios[:, :10, bands.FIRST_DAY == 0] = 200
    ratios[:, 0, FIRST_WEEK] = 10
    ratios[:, 10, FIRST_WEEK | (bands.LAST_DAY < 0) & (bands.FIRST_DAY > -30)] = [6, 6, 4]
    result = signals(ratios, 400, first_day_log_odds=-10.0)
    assert list(result.index[result["is_signal"]]) == [0]
    assert result["probability"][1:10].max() < 0.1
    assert result["reason"][10] == diagnostics.PRECEDES


def test_the_prior_and_the_leaflet_do_not_grow_with_the_sites():
    """Sites with a few episodes each have next to nothing to say."""
    leaflets = np.where(np.arange(40) < 10, "listed", "unlisted")
    few, many = (signals(harmless(sites, 40), 1, leaflet=leaflets, patients=9) for sites in (1, 8))
    assert many["probability"][:10].median() == pytest.approx(few["probability"][:10].median(), abs=0.03)
    assert not many["is_signal"].any()


def regimen(first_ratio, second_ratio, seed):
    """Five sites' rows. The first two of 30 drugs share 80% of their starts, and no site saw a rival."""
    rng, sites = np.random.default_rng(seed), []
    for _ in range(5):
        first, second, both = (
            rng.poisson(size * SHARES * np.where(FIRST_WEEK, ratio, 1))
            for size, ratio in ((80, first_ratio), (80, second_ratio), (320, first_ratio * second_ratio))
        )
        others = rng.poisson(400 * SHARES, (28, len(SHARES)))
        sites.append(own_rows(np.array([first + both, second + both, *others])))
    return sites


@pytest.mark.slow
@pytest.mark.parametrize(("second_ratio", "harmful"), [(1, [0]), (5, [0, 1])])
def test_a_bystander_in_a_regimen_is_no_signal_and_a_second_cause_is(second_ratio, harmful):
    together = [("d000", "d001", 80), ("d001", "d000", 80)]
    runs = [fuse(released(regimen(5, second_ratio, seed), together), 120, 0.05).signals for seed in range(5)]
    assert sum(list(each.index[each["is_signal"]]) == harmful for each in runs) >= 4
    if harmful == [0]:
        assert runs[0]["reason"][1] == COMPANION
        assert fuse(released(regimen(5, 1, 0)), 120, 0.05).signals["is_signal"][1]


def test_companions_with_few_starts_or_no_released_pair_stay_behind():
    own = pd.DataFrame(
        {"drug_code": "a", "other_drug_code": ["b", "c", "d", None], "share": 0.77, "starts": [9, 4, 9, 9]}
    )
    kept = release_companions(own, pd.DataFrame({"drug_code": ["a", "b", "c"]}), 5)
    assert kept.values.tolist() == [["a", "b", 80]]


def test_an_excess_that_a_site_gives_to_a_rival_does_not_count():
    ratios = harmless(5, 20)
    ratios[:2, 0, FIRST_WEEK] = 10
    rng = np.random.default_rng(0)
    counts = [rng.poisson(400 * SHARES * site) for site in ratios]
    shares = [np.where(np.arange(20) == 0, share, 1) for share in (0, 0, 1, 1, 1)]
    own = [own_rows(each, own_share=share) for each, share in zip(counts, shares, strict=True)]
    first = fuse(released(own), 120, 0.05).signals.iloc[0]
    assert first["log_bayes_factor"] < 0 and first["rate_ratio_lower"] < 1


def test_sites_that_lean_one_way_are_surer_together_unless_no_records_could_tell():
    ratios = harmless(4, 20)
    ratios[:, :2, FIRST_WEEK] = 10
    result = signals(ratios, 400, own_share=0.8, inseparable=np.arange(20) == 1)
    assert result["probability"][0] > 0.9
    assert result["probability"][1] == pytest.approx(0.8, abs=0.02)


def test_hidden_first_days_count_for_nothing_where_records_are_dated_by_visit():
    ratios = harmless(8, 30)
    ratios[:, :20, bands.FIRST_DAY == 0] = 200
    ratios[:, 20, bands.FIRST_DAY == 0] = 10
    rng = np.random.default_rng(0)
    counts = [rng.poisson(150 * SHARES * site) for site in ratios]
    for each in counts:
        each[20, bands.FIRST_DAY == 0] = 4
    own = [own_rows(each, first_day_log_odds=-3.0) for each in counts]
    assert fuse(released(own), 120, 0.05).signals["probability"][20] < 0.1


def test_a_small_excess_on_a_first_day_of_flares_may_be_the_complaint():
    ratios, rng = harmless(5, 30), np.random.default_rng(0)
    ratios[:, :2, bands.FIRST_DAY == 0] = 2.7
    own = [own_rows(rng.poisson(20_000 * SHARES * site), first_day_log_odds=5.0) for site in ratios]
    for _, tallies in own:
        in_flare = (tallies["drug_concept_id"] == 1) & tallies["band"].isin(
            np.flatnonzero(bands.FIRST_DAY == 0)
        )
        for name in ("observed_at_baseline", "expected_at_baseline"):
            tallies[name] = tallies[name] * np.where(in_flare, 0.4, 1)
    calm, flaring = fuse(released(own), 120, 0.05).signals["probability"][:2]
    assert calm > 0.8 and flaring < 0.4


def test_a_twin_drug_does_not_reveal_a_hidden_count():
    episodes = np.array(
        [[50, 0, 0, 0, 12, 0, 8, 0, 0], [50, 0, 0, 0, 10, 2, 8, 0, 0], [30, 0, 0, 0, 2, 0, 0, 0, 0]]
    )
    pairs, _, left_out = release_pairs(*own_rows(episodes[[0, 1, 2, 2]], patient_set=[7, 7, 8, 8]), 5)
    assert list(pairs["drug_code"]) == ["d000", "d002", "d003"]
    assert sum(left_out.values()) == 1


def test_judgements_that_rest_on_hidden_counts_stay_behind():
    episodes = np.array(
        [[20, 0, 0, 4, 4, 0, 0, 0, 0], [20, 0, 0, 9, 4, 0, 0, 0, 0], [1, 0, 0, 0, 3, 0, 0, 0, 0]]
    )
    judged = {"own_share": 0.42, "weight": 0.71, "inseparable": True, "first_day_log_odds": 5.0}
    pairs, _, _ = release_pairs(*own_rows(episodes, **judged), 5)
    assert pairs[["first_day", "own_percent", "weight_percent", "inseparable"]].values.tolist() == [
        ["unstated", 100, 100, False],
        ["reaction", 40, 70, True],
    ]


def test_the_bcg_vaccine_trials_pool_as_published():
    """Colditz and others (1994): cases and non-cases of tuberculosis, vaccinated and not."""
    a, b, c, d = np.array(
        [
            [4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27],
            [119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886],
            [11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29],
            [128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825],
        ]
    )
    pooled = pool_estimates(
        np.log(a / (a + b) * (c + d) / c), np.sqrt(1 / a - 1 / (a + b) + 1 / c - 1 / (c + d))
    )
    # From metafor's output for these data, whose estimator of the spread is another.
    assert pooled.estimate == pytest.approx(-0.7145, abs=0.002)
    assert pooled.i_squared == pytest.approx(1 - 12 / 152.233, abs=1e-4)
    assert [pooled.lower, pooled.upper] == pytest.approx([-1.1084, -0.3206], abs=0.002)
