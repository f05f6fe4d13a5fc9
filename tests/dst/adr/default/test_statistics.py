"""The model's parts against published figures and plain day-by-day arithmetic."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize

from dst.adr.causes import same_day
from dst.adr.causes.likelihood import SHRINKAGE, CompoundDesign, Fit, Size, fit
from dst.adr.causes.series import CaseSeries, Term
from dst.adr.causes.tallies import Expectation
from dst.adr.causes.timeline import Axis, Cause, Kind, Windows
from dst.adr.causes.windows import NEVER, disease_shapes, drug_shapes
from dst.adr.evidence import mass_of_shift
from dst.adr.signals.calibration import fit_null
from dst.adr.signals.selection import discoveries

DAYS, PATIENTS = 400, 150


def test_the_empirical_null_matches_ohdsi(shared_data):
    estimates = pd.read_csv(shared_data / "adr-reference-sets" / "estimates_sccs.csv")
    controls, sertraline = (estimates[estimates["groundTruth"] == truth] for truth in (0, 1))
    null = fit_null(controls["logRr"].to_numpy(), controls["seLogRr"].to_numpy())
    assert null == pytest.approx((0.7922, 0.2834), abs=1e-3)
    assert null.p_value(sertraline["logRr"], sertraline["seLogRr"]).item() == pytest.approx(0.8389, abs=1e-3)
    assert (null.p_value(controls["logRr"], controls["seLogRr"]) < 0.05).sum() == 1


class Daily:
    """Patients with a gap in observation and repeated onsets, both as windows and as arrays by day."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.observed = np.ones((PATIENTS, DAYS), bool)
        self.observed[::2, 150:200] = False
        spans = [[(0, 149), (200, DAYS - 1)], [(0, DAYS - 1)]]
        periods = [
            {"person_id": person, "start_day": start, "end_day": end}
            for person in range(PATIENTS)
            for start, end in spans[person % 2]
        ]
        self.axis, self.windows = Axis(pa.Table.from_pylist(periods)), {}
        self.drug_term, self.drug = self.add_cause(Kind.DRUG, drug_shapes(120), lasts=20)
        self.disease_term, self.disease = self.add_cause(Kind.DISEASE, disease_shapes(), lasts=NEVER)
        self.episodes = self.rng.random(self.observed.shape) < 0.004 * self.rate([6, 4, 2])
        person, day = np.nonzero(self.episodes)
        everyone = np.ones(len(day), bool)
        flags = {"last_merged_day": day, "exact": everyone, "of_stay": everyone, "from_lab": ~everyone}
        self.rows = {"person_id": person, "day": day, **flags}
        self.series = CaseSeries(self.axis, self.windows, self.rows)

    def rate(self, sizes):
        disease, added, scaled = sizes
        return ((1 + disease * self.disease) * (1 + scaled * self.drug) + added * self.drug) * self.observed

    def log_likelihood(self, sizes):
        rate = self.rate(sizes)
        return np.log((rate / rate.sum(axis=1, keepdims=True))[self.episodes]).sum()

    def add_cause(self, kind, shapes, lasts):
        """Takes the shape with the most levels, so that every edge matters."""
        shape = max(range(len(shapes.prior)), key=lambda row: len(set(shapes.weights[row])))
        grid, values, onsets = shapes.grid, np.zeros((PATIENTS, DAYS)), []
        for person in range(PATIENTS):
            first = int(self.rng.integers(-30, 250))
            second = first + int(self.rng.integers(30, 200))
            for start, following in ((first, second), (second, NEVER)):
                days = {"start_day": start, "end_day": min(start + lasts, NEVER), "next_start_day": following}
                onsets.append({"cause_id": 1, "partner_id": 0, "person_id": person, **days})
                lag = np.arange(min(following, DAYS))[:, None] - start
                off = np.maximum(lag - lasts, 0)
                inside = (grid.first_day <= lag) & (lag <= grid.last_day)
                inside &= (grid.first_day_off <= off) & (off <= grid.last_day_off)
                values[person, : len(lag)] += inside @ shapes.weights[shape]
        self.windows[kind] = Windows.cut(pa.Table.from_pylist(onsets), self.axis, shapes)
        return Term(Cause(kind, 0), shape), values


@pytest.fixture(scope="module")
def daily():
    return Daily()


@pytest.fixture(scope="module")
def fitted(daily):
    model = fit(daily.series, {daily.disease_term: Size(), daily.drug_term: Size()})
    return model, [model.sizes[daily.disease_term].added, *model.sizes[daily.drug_term]]


def test_the_fit_reaches_the_top_of_the_daily_likelihood(daily, fitted):
    model, sizes = fitted

    def loss(sizes):
        return SHRINKAGE * np.log1p([sizes[0], sizes[1] + sizes[2]]).sum() - daily.log_likelihood(sizes)

    assert model.log_likelihood == pytest.approx(daily.log_likelihood(sizes))
    assert loss(sizes) == pytest.approx(minimize(loss, [1, 1, 1], bounds=[(0, None)] * 3).fun, abs=0.05)


def test_tallies_match_daily_sums(daily, fitted):
    model, sizes = fitted
    rate, weights = daily.rate(sizes), daily.series.weights(daily.drug_term)
    frailty = daily.episodes.sum(axis=1, keepdims=True) / rate.sum(axis=1, keepdims=True)
    tallies = Expectation(model).tallies(Kind.DRUG, np.array([0]))
    assert tallies.observed @ weights == pytest.approx(daily.drug[daily.episodes].sum())
    assert tallies.expected @ weights == pytest.approx((frailty * rate * daily.drug).sum())
    assert tallies.expected_at_baseline @ weights == pytest.approx(
        (frailty * daily.observed * daily.drug).sum()
    )
    weighted = (daily.drug[daily.episodes] / rate[daily.episodes]).sum()
    assert tallies.weighted(1) @ weights == pytest.approx(weighted, rel=1e-5)


def test_ratios_that_multiply_match_the_daily_likelihood():
    daily = Daily()
    trend_term, trend = daily.add_cause(Kind.AGE, drug_shapes(60), lasts=90)
    series = CaseSeries(daily.axis, daily.windows, daily.rows)

    def rate(sizes):
        disease, added, scaled, other_added, other_scaled = sizes
        ratio = (1 + scaled * daily.drug) * (1 + other_scaled * trend)
        whole = (1 + disease * daily.disease) * ratio + added * daily.drug + other_added * trend
        return whole * daily.observed

    def log_likelihood(sizes):
        return np.log((rate(sizes) / rate(sizes).sum(axis=1, keepdims=True))[daily.episodes]).sum()

    design = CompoundDesign(series, [daily.disease_term, daily.drug_term, trend_term])
    # The design lists background sizes, then added ones, then scaled ones, with the trend before the drug.
    sizes, order = np.array([6.0, 4.0, 2.0, 1.0, 3.0]), [0, 3, 1, 4, 2]
    rates = design.rates(sizes[order])
    assert design.log_likelihood(rates) == pytest.approx(log_likelihood(sizes))
    gradient = approx_fprime(sizes, log_likelihood, 1e-6)[order]
    assert design.scores(sizes[order], rates).sum(axis=1) == pytest.approx(gradient, abs=1e-4)
    model = Fit(design, sizes[order], rates, 0.0, np.eye(5))
    frailty = daily.episodes.sum(axis=1, keepdims=True) / rate(sizes).sum(axis=1, keepdims=True)
    expected = Expectation(model).tallies(Kind.DRUG, np.array([0])).expected @ series.weights(daily.drug_term)
    assert expected == pytest.approx((frailty * rate(sizes) * daily.drug).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("earlier", "on_the_day", "explained", "explained_starts", "is_reaction"),
    [
        pytest.param(3, 50, 25, 500, True, id="as frequent where a diagnosis explains the start"),
        pytest.param(3, 30, 0, 0, True, id="rare, and nothing before it"),
        pytest.param(3, 50, 1, 500, False, id="spares the explained starts"),
        pytest.param(60, 50, 0, 0, False, id="also on the days before"),
        pytest.param(3, 600, 0, 0, False, id="at most starts"),
    ],
)
def test_the_first_day(earlier, on_the_day, explained, explained_starts, is_reaction):
    columns = ("starts", "earlier", "same_day", "later", "same_day_explained", "explained_starts")
    unrelated = [(1000, 3, 1, 3, 0, 0)] * 5
    rows = np.array([(1000, earlier, on_the_day, 3, explained, explained_starts), *unrelated])
    assert (same_day.reaction_log_odds(dict(zip(columns, rows.T, strict=True)))[0] > 0) == is_reaction


def test_the_first_day_is_distrusted_where_every_pair_peaks_on_it():
    around = {
        "starts": 1000,
        "earlier": 3,
        "same_day": 40,
        "later": 3,
        "same_day_explained": 20,
        "explained_starts": 500,
    }
    log_odds = same_day.reaction_log_odds({name: np.full(6, value) for name, value in around.items()})
    assert (log_odds < same_day.LEAST_REACTION_LOG_ODDS).all()


@given(st.floats(0.001, 0.5), st.floats(0, 1))
def test_masses_give_back_the_posterior(prior, posterior):
    mass = mass_of_shift(prior, np.array([posterior]))
    assert mass.probability([prior, 1 - prior])[0, 0] == pytest.approx(posterior, abs=1e-5)


def test_discoveries_stop_where_the_expected_false_share_passes_the_rate():
    probability = np.array([0.9, 1.0, 0.99, 0.8, 0.8, 0.999])
    eligible = np.array([True] * 5 + [False])
    assert discoveries(probability, eligible, 0.05).tolist() == [True, True, True, False, False, False]
    # One more would fit, but its equal would not.
    assert discoveries(probability, eligible, 0.08).sum() == 3
    assert not discoveries(probability, np.zeros(6, bool), 0.05).any()
