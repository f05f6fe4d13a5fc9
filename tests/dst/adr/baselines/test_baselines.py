from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import stats

from dst.adr.baselines import case_series, fit_baselines

DRUG, OTHER_DRUG, DISEASE, REACTION, OTHER_REACTION, SYNONYM = 11, 12, 21, 31, 32, 33
ESTIMATES = ["estimate", "estimate_lower", "estimate_upper"]


def upload(db, name, columns, rows):
    """Rows hold ids, then day numbers, then optionally a precision."""
    types = {"date": pa.date32(), "precision": pa.string(), "name": pa.string()}
    schema = pa.schema((column, types.get(column.split("_")[-1], pa.int64())) for column in columns.split())
    records = []
    for row in rows:
        record = dict(zip(schema.names, (*row, "day"), strict=False))
        for column in record:
            if column.endswith("date"):
                record[column] = date(2020, 1, 1) + timedelta(int(record[column]))
        records.append(record)
    db.upload(f"work.{name}", pa.Table.from_pylist(records, schema))


def fit(db, periods, courses, episodes, diagnoses=(), run_id=1, **options):
    upload(db, "period", "person_id start_date end_date", periods)
    upload(db, "treatment", "person_id ingredient_id start_date end_date precision", courses)
    upload(db, "diagnosis", "person_id concept_id start_date precision", diagnoses)
    numbered = [(number, *episode) for number, episode in enumerate(episodes)]
    upload(db, "reaction_episode", "episode_id person_id reaction_concept_id event_date precision", numbered)
    upload(db, "reaction", "concept_id reaction_concept_id", [(SYNONYM, REACTION)])
    upload(db, "concept", "concept_id name", [(DRUG, "drug"), (REACTION, "reaction")])
    written = fit_baselines(db, run_id, **options)
    rows = db.read("results.all_adr_baseline").to_pandas()
    rows = rows[rows.pop("run_id") == run_id]
    assert len(rows) == written
    return rows.set_index(["method", "drug_concept_id", "reaction_concept_id"]).sort_index()


def test_reporting_odds_ratio_equals_statsmodels(db):
    # The window is days 100 to 139. An overlapping course does not count a report twice.
    courses = [(1, DRUG, 100, 109), (1, DRUG, 105, 106)]
    episodes = [(1, REACTION, day) for day in (100, 105, 120, 139, 99, 140)]
    episodes += [(1, OTHER_REACTION, day) for day in (110, 1, 2, 3, 4, 5)]
    episodes += [(1, REACTION, 101, "stay"), (1, REACTION, 400)]
    row = fit(db, [(1, 0, 364)], courses, episodes).loc["ror", DRUG, REACTION]
    table = sm.stats.Table2x2([[4, 1], [2, 5]])
    assert list(row[ESTIMATES]) == pytest.approx([table.oddsratio, *table.oddsratio_confint()], rel=1e-5)
    assert list(row[["cases", "drug_name", "reaction_name"]]) == [4, "drug", "reaction"]


def test_a_lone_reaction_has_no_reporting_odds_ratio(duck):
    rows = fit(duck, [(1, 0, 364)], [(1, DRUG, 100, 109)], [(1, REACTION, day) for day in (5, 100, 101, 102)])
    assert set(rows.index.get_level_values("method")) == {"scc", "sccs"}


def test_self_controlled_cohort_compares_equal_times_around_the_first_course(db):
    periods = [(1, 0, 364), (2, 90, 364)]
    courses = [(1, DRUG, 100, 109), (1, DRUG, 200, 209), (2, DRUG, 100, 109)]
    # Person 1 has 40 days on each side; person 2 was seen for only 10 before, so has 10.
    episodes = [(1, REACTION, day) for day in (59, 60, 100, 110, 139, 140, 201)]
    episodes += [(2, REACTION, day) for day in (90, 105, 109, 110)]
    row = fit(db, periods, courses, episodes).loc["scc", DRUG, REACTION]
    low, high = stats.binomtest(5, 7).proportion_ci()
    assert row["cases"] == 5
    assert list(row[ESTIMATES]) == pytest.approx([5 / 2, low / (1 - low), high / (1 - high)], rel=1e-5)


def test_no_event_before_leaves_the_upper_bound_empty(db):
    episodes = [(1, REACTION, day) for day in (100, 101, 102)]
    row = fit(db, [(1, 0, 364)], [(1, DRUG, 100, 109)], episodes).loc["scc", DRUG, REACTION]
    assert row["estimate"] == 3.5 / 0.5
    assert pd.isna(row["estimate_upper"])


@pytest.fixture
def confounded():
    """A disease brings on both the drugs and the reaction. Observation has a gap, and courses overlap."""
    rng = np.random.default_rng(5)
    periods, courses, diagnoses, episodes = [], [], [], []
    for person in range(40):
        periods += [(person, 0, 119), (person, 140, int(rng.integers(200, 300)))]
        flare = int(rng.integers(-20, 190))
        diagnoses.append((person, DISEASE, flare))
        for drug in (DRUG, DRUG, OTHER_DRUG):
            start = flare + int(rng.integers(0, 40))
            courses.append((person, drug, start, start + int(rng.integers(0, 15))))
        days = {*rng.integers(0, 300, 3), *(flare + rng.integers(0, 12, 2)), *courses[-1][2:]}
        episodes += [(person, REACTION, day) for day in days]
        diagnoses += [(person, SYNONYM, day) for day in days]
    return periods, courses, episodes, diagnoses


def daily_poisson(periods, episodes, windows):
    """Ratios and intervals from one row per observed day, with a fixed effect for each person."""
    days = [(person, day) for person, first, last in periods for day in range(first, last + 1)]
    happened = {(person, day) for person, _, day in episodes}
    design = pd.DataFrame({"person": [person for person, _ in days]})
    for name, spans in windows.items():
        covered = {(person, day) for person, first, last in spans for day in range(first, last + 1)}
        design[name] = [float(day in covered) for day in days]
    design["events"] = [day in happened for day in days]
    cells = design.groupby(["person", *windows])["events"].agg(["sum", "size"]).reset_index()
    columns = pd.get_dummies(cells[["person", *windows]], columns=["person"], dtype=float)
    model = sm.GLM(cells["sum"], columns, family=sm.families.Poisson(), exposure=cells["size"]).fit()
    return np.exp(pd.concat([model.params, model.conf_int()], axis=1))


def disease_windows(diagnoses):
    flares = [(person, day) for person, concept, day in diagnoses if concept == DISEASE]
    return {
        f"disease {first}": [(person, day + first, day + last) for person, day in flares]
        for first, last in ((0, 6), (7, 29), (30, 89))
    }


def test_case_series_equals_poisson_regression_on_days(db, confounded, monkeypatch):
    monkeypatch.setattr(case_series, "PRIOR_VARIANCE", 1e12)
    periods, courses, episodes, diagnoses = confounded
    windows = {
        str(drug): [(person, start, end + 30) for person, taken, start, end in courses if taken == drug]
        for drug in (DRUG, OTHER_DRUG)
    }
    expected = daily_poisson(periods, episodes, windows | disease_windows(diagnoses))
    rows = fit(db, *confounded)
    for drug in (DRUG, OTHER_DRUG):
        row = rows.loc["sccs", drug, REACTION]
        assert list(row[ESTIMATES]) == pytest.approx(list(expected.loc[str(drug)]), rel=1e-4)


def test_matched_case_series_takes_the_runs_onset_windows(db, confounded, monkeypatch):
    monkeypatch.setattr(case_series, "PRIOR_VARIANCE", 1e12)
    periods, courses, episodes, diagnoses = confounded
    window = {"onset_start_day": 2, "onset_end_day": 12, "days_after_stop": 5}
    signal = {"run_id": 1, "drug_concept_id": OTHER_DRUG, "reaction_concept_id": REACTION, **window}
    db.append("results.all_adr_signal", pa.Table.from_pylist([signal, signal | {"run_id": 2}]))
    learned, usual = ([course for course in courses if course[1] == drug] for drug in (OTHER_DRUG, DRUG))
    windows = {
        "learned": [(person, start + 2, min(start + 12, end + 5)) for person, _, start, end in learned],
        "learned, first day": [(person, start, start) for person, _, start, _ in learned],
        "usual": [(person, start + 1, end + 30) for person, _, start, end in usual],
        "usual, first day": [(person, start, start) for person, _, start, _ in usual],
    }
    expected = daily_poisson(periods, episodes, windows | disease_windows(diagnoses))
    rows = fit(db, *confounded, matched_windows=True).loc["sccs_matched"]
    for drug, name in ((OTHER_DRUG, "learned"), (DRUG, "usual")):
        assert list(rows.loc[drug, REACTION][ESTIMATES]) == pytest.approx(list(expected.loc[name]), rel=1e-4)


def test_inseparable_drugs_get_finite_estimates_that_claim_nothing(duck, confounded):
    periods, courses, episodes, diagnoses = confounded
    twins = [
        (p, drug, start, end) for p, taken, start, end in courses if taken == OTHER_DRUG for drug in (1, 2)
    ]
    rows = fit(duck, periods, twins, episodes, diagnoses).loc["sccs"]
    assert len(rows) == 2
    assert np.isfinite(rows[ESTIMATES]).all(axis=None)
    assert (rows["estimate_lower"] < 1).all()


def test_the_order_of_rows_changes_nothing(duck, confounded):
    forward = fit(duck, *confounded)
    backward = fit(duck, *(rows[::-1] for rows in confounded), run_id=2)
    pd.testing.assert_frame_equal(backward, forward, check_exact=True)


@pytest.mark.parametrize("episodes", [[], [(1, REACTION, day) for day in (1, 2, 3)]])
def test_too_little_data_gives_no_rows(db, episodes):
    assert fit(db, [(1, 0, 364)], [], episodes).empty
