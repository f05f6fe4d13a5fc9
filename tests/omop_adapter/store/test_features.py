from datetime import date

import numpy as np
import pandas as pd
import pytest

from omop_adapter.errors import InputError, TooLittleData
from omop_adapter.store import StoreSettings, read_store
from tests.omop_adapter.store.hospitals import (
    ASPIRIN,
    CREATININE,
    CULTURE,
    GOUT,
    INPATIENT,
    LESS_THAN,
    MORE_THAN,
    NAUSEA,
    OUTPATIENT,
    POSITIVE,
    WEIGHT,
    Hospital,
    built,
    frame,
)
from tests.support import add_rows, day, rows_of

nan = np.nan


def column(table, name):
    return pytest.approx(table[name].tolist(), nan_ok=True)


def with_visits(count):
    hospital = Hospital(1)
    for visit in range(1, count + 1):
        hospital.visit(visit, 1, 100 * visit, 100 * visit + 5)
    return hospital


def test_unmeasured_is_missing_and_a_measured_zero_is_kept(db):
    hospital = with_visits(2)
    hospital.lab(1, CREATININE, 100, 0.0, visit=1)
    hospital.condition(1, NAUSEA, 201, visit=2)
    hospital.lab(1, CULTURE, 201, None, result=POSITIVE, visit=2)
    hospital.load(db)
    table = frame(db)
    assert column(table, "Creatinine, mean (mg/dL)") == [0, nan]
    assert column(table, "Creatinine, count") == [1, 0]
    assert column(table, "Nausea") == column(table, "Culture: Positive").expected == [0, 1]
    absent_means = dict(rows_of(db, "results.all_feature", "name absent_means"))
    assert (absent_means["Creatinine, mean (mg/dL)"], absent_means["Nausea"]) == ("missing", "zero")
    assert (1, 0.0) in rows_of(db, "results.all_visit_feature", "visit_occurrence_id value")


def test_units_are_converted_or_kept_apart(db):
    hospital = with_visits(1)
    for on, (value, unit) in enumerate([(1, "mg/dL"), (2, "mg/dL"), (30, "MG/L"), (88, "umol/L"), (7, None)]):
        hospital.lab(1, CREATININE, 100 + on, value, unit)
    for value, unit in [(70, "kg"), (70, "kg"), (200, "[lb_av]")]:
        hospital.lab(1, WEIGHT, 100, value, unit)
    hospital.load(db)
    (row,) = frame(db).to_dict("records")
    assert (row["Creatinine, mean (mg/dL)"], row["Creatinine, slope (mg/dL per day)"]) == (2, 1)
    assert (row["Creatinine, mean (umol/L)"], row["Creatinine, mean"], row["Creatinine, count"]) == (88, 7, 5)
    assert row["Body weight, max (kg)"] == 90.718474


def test_a_limit_is_not_taken_for_a_value_unless_asked(db):
    hospital = with_visits(3)
    for visit, operator, limit in [(1, None, 2), (2, LESS_THAN, 0.2), (3, MORE_THAN, 20)]:
        hospital.lab(1, CREATININE, 100 * visit, 1)
        hospital.lab(1, CREATININE, 100 * visit + 1, limit, operator=operator)
    hospital.load(db)
    table = frame(db)
    assert column(table, "Creatinine, first (mg/dL)") == [1, 1, 1]
    assert column(table, "Creatinine, last (mg/dL)") == [2, nan, nan]
    assert column(table, "Creatinine, min (mg/dL)") == [1, nan, 1]
    assert column(table, "Creatinine, max (mg/dL)") == [2, 1, nan]
    assert column(table, "Creatinine, mean (mg/dL)") == [1.5, nan, nan]
    assert column(table, "Creatinine, results above a limit") == [0, 0, 1]
    assert column(frame(db, limits_as_values=True), "Creatinine, mean (mg/dL)") == [1.5, 0.6, 10.5]


def test_extreme_values_neither_overflow_nor_vanish(db):
    hospital = with_visits(2)
    for on, value in [(100, 1e-12), (101, 3e-12), (200, 1e300), (201, 5), (202, float("nan"))]:
        hospital.lab(1, CREATININE, on, value)
    hospital.load(db)
    assert frame(db)["Creatinine, mean (mg/dL)"].tolist() == pytest.approx([2e-12, 5], rel=1e-9, abs=0)


def test_outcomes_of_a_visit(db):
    hospital = Hospital(1, 2, 3)
    for person in (1, 2, 3):
        hospital.period(person, 0, 200)
    # Readmitted on day 30; then on day 31, which is too late; then transferred; then not followed for long.
    for visit, (start, end) in enumerate([(0, 4), (34, 40), (71, 80), (80, 85), (180, 181)], start=1):
        hospital.visit(visit, 1, start, end)
    hospital.visit(6, 2, 10, 12)
    hospital.death(2, 12)
    hospital.visit(7, 3, 10, 12)
    hospital.visit(8, 3, 20, kind=OUTPATIENT)
    hospital.load(db)
    table = frame(db)
    assert column(table, "Readmitted within 30 days") == [1, 0, 0, 0, nan, nan, 0, nan]
    assert column(table, "Length of stay (days)") == [4, 6, 9, 5, 1, 2, 2, 0]
    assert column(table, "Died during the visit") == [0, 0, 0, 0, 0, 1, 0, 0]
    assert table["Age (years)"].iloc[0] == 50
    assert table["Sex: Female"].all()
    assert column(frame(db, per="person"), "Died") == [0, 1, 0]


def test_transfers_are_no_readmission_and_share_that_of_their_last_discharge(db):
    hospital = Hospital(1, 2, 3)
    stays = {
        1: [(0, 5), (5, 9), (9, 12)],  # Transferred twice.
        2: [(0, 20), (2, 4), (8, 10)],  # Twice in intensive care during one stay.
        3: [(0, 5), (5, 20), (45, 46)],  # Back 25 days after leaving.
    }
    for person, spans in stays.items():
        hospital.period(person, 0, 200)
        for start, end in spans:
            hospital.visit(next(hospital.ids), person, start, end)
    hospital.load(db)
    assert column(frame(db), "Readmitted within 30 days") == [0, 0, 0, 0, 0, 0, 1, 1, 0]


def test_a_stay_without_an_end_has_no_length(db):
    hospital = Hospital(1)
    hospital.period(1, 0, 400)
    hospital.visit(1, 1, 0, 3)
    for visit, end in [(2, None), (3, date(9999, 12, 31))]:
        hospital.rows["cdm.visit_occurrence"].append((visit, 1, INPATIENT, day(100 * visit), end))
    hospital.load(db)
    table = frame(db)
    assert column(table, "Length of stay (days)") == [3, nan, nan]
    assert column(table, "Readmitted within 30 days") == [0, nan, nan]


def test_time_observed_does_not_run_on_after_a_period_has_ended(db):
    hospital = Hospital(1)
    hospital.period(1, 0, 100)
    hospital.load(db)
    table = frame(db, persons=[1, 1], index_dates=[day(100), day(3000)])
    assert column(table, "Time observed (days)") == [100, nan]


def test_features_with_one_name_get_different_names_and_ids(duck):
    hospital = with_visits(1)
    for concept_id, name in [(1, "Pain"), (2, "pain"), (3, "Age (years)")]:
        hospital.concept(concept_id, name)
        hospital.condition(1, concept_id, 100)
    hospital.load(duck)
    features = read_store(duck, built(duck)).var
    assert len(set(features.index.str.lower())) == features["feature_id"].nunique() == len(features)
    assert (features["domain"] == "condition").sum() == 3


@pytest.mark.slow
def test_a_feature_keeps_its_id_when_other_data_come_and_not_when_its_window_changes(duck):
    def id_of_nausea(**settings):
        features = read_store(duck, built(duck, **settings)).var
        return features.loc[features["concept_id"] == NAUSEA, "feature_id"].item()

    hospital = with_visits(1)
    hospital.condition(1, NAUSEA, 100)
    hospital.load(duck)
    first = id_of_nausea()
    hospital.condition(1, GOUT, 100)
    hospital.load(duck)
    assert id_of_nausea() == first != id_of_nausea(lookback_days=30)


def test_a_flag_never_sums_to_more_than_the_population(db):
    hospital = with_visits(1)
    hospital.person(1, born=1971)
    hospital.visit(1, 1, 100, 105)
    for _ in range(3):
        hospital.drug(1, ASPIRIN, 100, 101, visit=1)
    hospital.load(db)
    assert column(frame(db, flags=True), "aspirin") == [1]
    assert column(frame(db), "aspirin") == [3]


def test_two_persons_with_one_visit_id_stay_apart(db):
    hospital = Hospital(1, 2)
    hospital.visit(5, 1, 0)
    hospital.visit(5, 2, 0)
    hospital.condition(2, GOUT, 0, visit=5)
    hospital.load(db)
    assert frame(db)["Gout"].to_dict() == {"5/1": 0, "5/2": 1}


def test_persons_get_rows_too_where_few_events_have_a_visit(db):
    hospital = with_visits(1)
    hospital.person(2)
    for on in (0, 1, 100):
        hospital.condition(1, GOUT, on)
    hospital.load(db)
    run_id = built(db)
    matrices = rows_of(db, "results.all_store", "per preferred row_count events_read events_used")
    assert matrices == [("person", True, 2, 3, 3), ("visit", False, 1, 3, 1)]
    assert column(read_store(db, run_id, per="person").to_df(), "Gout") == [3, 0]


def test_a_cohort_has_a_row_for_each_entry(db):
    hospital = with_visits(3)
    hospital.person(2)
    for on in (119, 120, 150, 151):
        hospital.condition(1, GOUT, on)
    hospital.load(db)
    columns = "cohort_definition_id subject_id cohort_start_date cohort_end_date"
    add_rows(
        db,
        "cdm.cohort",
        columns,
        (7, 1, day(150), day(200)),
        (7, 1, day(900), day(901)),
        (8, 2, day(0), day(1)),
    )
    assert frame(db, cohort=7)["Gout, up to day 0"].to_dict() == {"1/2020-05-30": 3, "1/2022-06-19": 4}
    assert column(frame(db, cohort=7, lookback_days=30, gap_days=1), "Gout, days -30 to -1") == [1, 0]
    assert column(frame(db, cohort=7, bin_days=1, bins=2), "Gout, day 1") == [1, 0]
    assert frame(db, cohort=7, per="visit").index.tolist() == ["2"]
    with pytest.raises(InputError, match="no rows with cohort_definition_id 9"):
        built(db, cohort=9)


@pytest.mark.parametrize(
    "dates", [[date(2020, 1, 6)], ["2020-01-06"], pd.Series(pd.to_datetime(["2020-01-06 08:30"]))]
)
def test_a_cohort_can_come_from_a_frame(duck, dates):
    hospital = Hospital(1, 2)
    hospital.condition(2, GOUT, 5)
    hospital.condition(2, GOUT, 6)
    hospital.load(duck)
    assert frame(duck, persons=pd.Series([2]), index_dates=dates)["Gout, up to day 0"].to_dict() == {"2": 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"per": "stay"}, "per cannot be 'stay'"),
        ({"domains": ["labs"]}, "Choose from demographic"),
        ({"lookback_days": -30}, "lookback_days must be"),
        ({"lookback_days": 1.5}, "lookback_days must be"),
        ({"lookback_days": 3650, "bin_days": 1}, "the limit is 400"),
        ({"gap_days": 1}, "applies to a look-back"),
        ({"persons": [1], "index_dates": []}, "one date for each"),
        ({"persons": [1], "index_dates": [None]}, "none missing"),
        ({"persons": ["Smith"]}, "whole numbers"),
        ({"persons": []}, "is empty"),
        ({"persons": [1, 99]}, "1 of the cohort's persons are not in PERSON"),
    ],
)
def test_bad_settings_are_named(duck, settings, message):
    with_visits(1).load(duck)
    with pytest.raises(InputError, match=message):
        built(duck, **settings)


def test_settings_tell_the_main_store_from_others_and_hide_persons():
    assert StoreSettings(lookback_days=[]).is_default
    assert not StoreSettings(flags=True).is_default
    assert "12345" not in StoreSettings(persons=[12345]).to_json()


def test_an_empty_cdm_is_too_little_data(db):
    Hospital().load(db)
    with pytest.raises(TooLittleData, match="no persons"):
        built(db)


def test_a_store_of_visits_without_any_is_empty(db):
    Hospital(1).load(db)
    assert frame(db, per="visit").shape == (0, 0)


def test_a_mention_in_a_note_is_not_pooled_with_the_coded_condition(duck):
    hospital = with_visits(2)
    hospital.condition(1, NAUSEA, 100)
    add_rows(duck, "cdm.note", "note_id person_id note_date", (1, 1, day(100)), (2, 1, day(200)))
    columns = "mention_id note_id person_id concept_id domain affirmed"
    add_rows(
        duck,
        "results.mention",
        columns,
        (1, 1, 1, NAUSEA, "Condition", False),
        (2, 2, 1, NAUSEA, "Condition", True),
    )
    hospital.load(duck)
    assert frame(duck)[["Nausea", "Nausea (in notes)"]].to_numpy().tolist() == [[1, 0], [0, 1]]


def test_a_denied_observation_counts_only_as_its_denial(db):
    absent, present, never = 4132135, 4181412, 2_000_000_001
    answers = [
        (absent, None, None), (never, None, None), (0, "No.", None), (None, "not asked", None),
        (None, None, 0), (present, None, None), (None, None, None),
    ]  # fmt: skip
    hospital = with_visits(len(answers))
    hospital.concept(present, "Present")
    hospital.concept(never, "Never")
    columns = (
        "observation_id person_id observation_concept_id observation_date"
        " value_as_concept_id value_as_string value_as_number"
    )
    rows = [(visit, 1, NAUSEA, day(100 * visit), *answer) for visit, answer in enumerate(answers, 1)]
    add_rows(db, "cdm.observation", columns, *rows)
    hospital.load(db)
    table = frame(db)
    assert column(table, "Nausea") == [0, 0, 0, 0, 0, 1, 1]
    for position, answer in {0: "Absent", 1: "Never", 2: "No", 3: "Unknown", 5: "Present"}.items():
        assert np.flatnonzero(table[f"Nausea: {answer}"]).tolist() == [position]
    assert table["Nausea, mean"].dropna().tolist() == [0]
