"""However often a harmless pair is looked at, it raises an alert with no more than the stated chance."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp
from scipy.stats import poisson

import sequela as sq
from dst.adr.engine import score_reactions
from dst.adr.live.alerts import least_log_bayes_factor, review_alerts
from dst.adr.settings import AdrSettings
from omop_adapter.events import build_events
from omop_adapter.files.sources import walk
from omop_adapter.loading import load_omop
from omop_adapter.record_counts import LoadLedger
from omop_adapter.runs import read_rows
from tests.support import add_rows, rows_of

pytestmark = pytest.mark.slow

RATIOS = np.geomspace(1.2, 20, 30)
SIGNAL = "run_id drug_concept_id reaction_concept_id log_bayes_factor is_signal"


def maximised_ratio(observed, expected):
    return expected - observed + observed * np.log(observed / expected) if observed > expected else 0.0


def log_bayes_factor(observed, expected):
    terms = np.multiply.outer(observed, np.log(RATIOS)) - np.multiply.outer(expected, RATIOS - 1)
    return logsumexp(terms, axis=-1) - np.log(len(RATIOS))


def chance_of_crossing(statistic, bound, horizon, rate_ratio=1.0):
    """Exact, for Poisson events under continuous looks: event n crosses if it comes before its deadline."""
    waiting, elapsed, count = np.array([1.0]), 0.0, 0
    while elapsed < horizon:
        count += 1
        if statistic(count, 1e-12) > bound:
            deadline = min(brentq(lambda time, n=count: statistic(n, time) - bound, 1e-12, count), horizon)
            arrivals = poisson.pmf(np.arange(count), rate_ratio * (deadline - elapsed))
            waiting, elapsed = np.convolve(waiting, arrivals)[:count], deadline
    return 1 - waiting.sum()


def test_the_exact_calculation_gives_the_published_values_of_maxsprt():
    """From the manual of the R package Sequential."""
    assert chance_of_crossing(maximised_ratio, 3.467952, 10) == pytest.approx(0.05, abs=1e-6)
    assert chance_of_crossing(maximised_ratio, 3.467952, 10, 2) == pytest.approx(0.6850634, abs=1e-6)


@pytest.mark.parametrize("rate", [0.05, 0.001])
def test_the_bound_holds_under_continuous_looks_long_after_maxsprt_must_stop(rate):
    assert rate / 3 < chance_of_crossing(log_bayes_factor, least_log_bayes_factor(rate), 200) <= rate
    assert chance_of_crossing(maximised_ratio, 3.467952, 200) > 0.07


def test_many_looks_at_harmless_pairs_stay_within_the_rate_where_p_values_do_not(duck):
    pairs, looks, rate = 4000, 60, 0.05
    observed = np.random.default_rng(0).poisson(1.0, (looks, pairs)).cumsum(axis=0)
    for look, counts in enumerate(observed, 1):
        columns = [
            [look] * pairs,
            np.arange(pairs),
            [1] * pairs,
            log_bayes_factor(counts, look),
            [True] * pairs,
        ]
        duck.append("results.all_adr_signal", pa.table(columns, SIGNAL.split()))
        review_alerts(duck, look, rate, datetime(2024, 1, 1))
    p_values = poisson.sf(observed - 1, np.arange(1, looks + 1)[:, None])
    assert 0 < duck.count("results.alert") / pairs <= rate
    assert (p_values < rate).any(axis=0).mean() > 3 * rate


def test_successive_fits_of_a_hospital_without_reactions_stay_within_the_rate(duck, tmp_path):
    hospital = sq.simulate(tmp_path, 1200, 0, "null", drugs=15, symptoms=8, notes=0)
    load_omop(duck, walk(hospital.cdm), LoadLedger(duck, 0))
    crossed = {}
    for look, patients in enumerate((150, 300, 600, 1200), 1):
        build_events(duck, list(range(1, patients + 1)))
        score_reactions(duck, look, AdrSettings(baselines=False))
        for row in read_rows(duck, "adr_signal", look).to_pylist():
            pair = row["drug_concept_id"], row["reaction_concept_id"]
            crossed[pair] = crossed.get(pair) or row["log_bayes_factor"] >= least_log_bayes_factor(0.05)
    assert len(crossed) > 80
    assert np.mean(list(crossed.values())) <= 0.05


def test_an_alert_is_raised_once_and_stands_while_its_pair_is_a_signal(db):
    def look(run_id, *signals):
        add_rows(db, "results.all_adr_signal", SIGNAL, *((run_id, *signal) for signal in signals))
        review_alerts(db, run_id, 0.001, datetime(2024, 1, run_id))
        return rows_of(db, "results.alert", "drug_concept_id raised_by_run_id stands withdrawn_at")

    assert look(1, (1, 9, 6.8, True), (2, 9, 20.0, False)) == []
    assert look(2, (1, 9, 7.0, True)) == [(1, 2, True, None)]
    assert look(3, (1, 9, 4.0, True)) == [(1, 2, True, None)]
    assert look(4, (1, 9, 1.0, False)) == [(1, 2, False, datetime(2024, 1, 4))]
    assert look(5) == [(1, 2, False, datetime(2024, 1, 4))]
    assert look(6, (1, 9, 9.0, True)) == [(1, 2, True, None)]
