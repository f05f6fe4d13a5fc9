from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omop_adapter.events import build_events, store_coverage, store_eras
from tests.support import add_rows, day, query, rows_of

DRUG = (
    "drug_exposure_id person_id drug_concept_id drug_exposure_start_date drug_exposure_end_date days_supply"
)
VISIT = "visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date"
CONDITION = (
    "condition_occurrence_id person_id condition_concept_id condition_start_date condition_end_date"
    " condition_type_concept_id visit_occurrence_id"
)
PERIOD = "person_id observation_period_start_date observation_period_end_date"
EHR, BILLING = 32817, 32821


@pytest.fixture
def db(db):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970), (2, 1980))
    return db


def add_exposures(db, *spans):
    rows = [(number, 1, 77, day(start), day(end), None) for number, (start, end) in enumerate(spans)]
    add_rows(db, "cdm.drug_exposure", DRUG, *rows)


def eras(db, columns=""):
    db.execute(query("DELETE FROM results.all_drug_era"))
    build_events(db)
    store_eras(db, run_id=1)
    return rows_of(db, "results.all_drug_era", f"drug_era_start_date drug_era_end_date {columns}")


def test_overlapping_exposures_make_one_era_with_its_gap_days(db):
    add_exposures(db, (1, 5), (3, 7), (11, 13), (16, 20))
    assert eras(db, "drug_exposure_count gap_days") == [(day(1), day(20), 4, 5)]


def test_an_era_bridges_thirty_days_and_no_more(db):
    add_exposures(db, (0, 0), (30, 30), (61, 61))
    assert eras(db) == [(day(0), day(30)), (day(61), day(61))]


@pytest.mark.slow
@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(range(0, 300, 10)), st.sampled_from([0, 1, 9, 70])), max_size=12))
def test_eras_agree_with_counting_days(db, spans):
    db.execute(query("DELETE FROM cdm.drug_exposure"))
    add_exposures(db, *((start, start + length) for start, length in spans))
    stretches = []
    for covered in sorted({start + offset for start, length in spans for offset in range(length + 1)}):
        if not stretches or covered - stretches[-1][-1] > 30:
            stretches.append([])
        stretches[-1].append(covered)
    assert eras(db, "gap_days") == [
        (day(era[0]), day(era[-1]), era[-1] - era[0] + 1 - len(era)) for era in stretches
    ]


def test_a_drug_ends_by_date_else_days_supply_else_after_one_day(db):
    add_rows(
        db,
        "cdm.drug_exposure",
        DRUG,
        (1, 1, 77, day(0), day(4), 30),
        (2, 1, 77, day(100), None, 30),
        (3, 1, 77, day(200), None, None),
        (4, 1, 77, day(300), day(290), -5),
    )
    build_events(db)
    store_eras(db, run_id=1)
    ends = [(day(4), False), (day(129), True), (day(200), True), (day(300), True)]
    assert rows_of(db, "work.exposure", "end_date end_inferred") == ends
    assert rows_of(db, "results.all_drug_era", "drug_era_end_date end_inferred") == ends


def test_events_get_only_their_own_patients_visits(db):
    visits = (10, 1, 9201, day(0), day(5)), (11, 1, 9202, day(2), day(2)), (20, 2, 9202, day(9), day(9))
    add_rows(db, "cdm.visit_occurrence", VISIT, *visits)
    add_rows(
        db,
        "cdm.condition_occurrence",
        CONDITION,
        (1, 1, 5, day(2), None, EHR, 11),
        (2, 1, 5, day(2), None, EHR, None),
        (3, 1, 5, day(5), None, EHR, 999),
        (4, 1, 5, day(9), None, EHR, 20),
    )
    build_events(db)
    assert rows_of(db, "work.event", "source_id visit_occurrence_id visit_assigned") == [
        (1, 11, False),
        (2, 10, True),
        (3, 10, True),
        (4, None, False),
    ]


def test_two_nights_in_hospital_are_a_stay_whatever_the_door(db):
    visits = (1, 9201, 0), (2, 9203, 1), (3, 9203, 2), (4, 9202, 9)
    add_rows(
        db, "cdm.visit_occurrence", VISIT, *((n, 1, kind, day(0), day(nights)) for n, kind, nights in visits)
    )
    build_events(db)
    assert rows_of(db, "work.visit", "visit_occurrence_id inpatient") == [
        (1, True),
        (2, False),
        (3, True),
        (4, False),
    ]


def test_a_kind_of_visit_is_known_by_its_ancestors(db):
    add_rows(db, "cdm.concept_ancestor", "ancestor_concept_id descendant_concept_id", (9201, 51), (9202, 52))
    add_rows(db, "cdm.visit_occurrence", VISIT, (1, 1, 51, day(0), day(0)), (2, 1, 52, day(0), day(9)))
    build_events(db)
    assert rows_of(db, "work.visit", "visit_occurrence_id inpatient") == [(1, True), (2, False)]


def test_the_year_of_birth_outranks_a_placeholder_datetime(db):
    born = (3, 1985, datetime(1900, 1, 1)), (4, 1985, datetime(1985, 6, 7)), (5, None, datetime(1985, 6, 7))
    add_rows(db, "cdm.person", "person_id year_of_birth birth_datetime", *born)
    build_events(db, persons=[3, 4, 5])
    assert rows_of(db, "work.subject", "birth_date") == [(date(1985, 1, 1),), *[(date(1985, 6, 7),)] * 2]


@pytest.mark.parametrize("no_end", [None, date(2099, 12, 31), date(9999, 12, 31)])
def test_a_period_that_is_still_open_ends_at_the_last_record(db, no_end):
    periods = (1, day(0), day(9)), (1, day(50), no_end), (2, day(5), no_end)
    add_rows(db, "cdm.observation_period", PERIOD, *periods)
    add_rows(db, "cdm.condition_occurrence", CONDITION, (1, 1, 5, day(70), None, EHR, None))
    build_events(db)
    assert rows_of(db, "work.period", "person_id start_date end_date") == [
        (1, day(0), day(9)),
        (1, day(50), day(70)),
        (2, day(5), day(5)),
    ]


def test_duplicate_lookups_add_no_events(db):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1971))
    add_rows(db, "cdm.visit_occurrence", VISIT, (10, 1, 9202, day(0), day(0)), (10, 1, 9203, day(0), day(0)))
    add_rows(db, "cdm.concept", "concept_id concept_name", (5, "Rash"), (5, "Rash"))
    add_rows(db, "cdm.condition_occurrence", CONDITION, (1, 1, 5, day(0), None, EHR, 10))
    build_events(db)
    assert db.count("work.event") == db.count("work.visit") == 1
    assert rows_of(db, "work.concept", "concept_id name").count((5, "Rash")) == 1
    assert rows_of(db, "work.subject", "person_id birth_date") == [
        (1, date(1970, 1, 1)),
        (2, date(1980, 1, 1)),
    ]


def test_diagnoses_known_only_to_their_stay(db):
    add_rows(db, "cdm.visit_occurrence", VISIT, (10, 1, 9201, day(0), day(5)))
    add_rows(
        db,
        "cdm.condition_occurrence",
        CONDITION,
        (1, 1, 5, day(5), None, BILLING, 10),
        (2, 1, 5, day(0), day(5), EHR, 10),
        (3, 1, 5, day(3), None, BILLING, 10),
        (4, 1, 5, day(5), None, EHR, 10),
    )
    build_events(db)
    assert rows_of(db, "work.event", "source_id precision start_date end_date") == [
        (1, "stay", day(0), day(5)),
        (2, "stay", day(0), day(5)),
        (3, "day", day(3), day(3)),
        (4, "day", day(5), day(5)),
    ]


def test_a_site_that_dates_all_diagnoses_at_discharge(db):
    stays = range(0, 250, 10)
    add_rows(db, "cdm.visit_occurrence", VISIT, *((n, 1, 9201, day(n), day(n + 4)) for n in stays))
    add_rows(db, "cdm.condition_occurrence", CONDITION, *((n, 1, 5, day(n + 4), None, EHR, n) for n in stays))
    build_events(db)
    assert rows_of(db, "work.event", "start_date precision") == [(day(n), "stay") for n in stays]


def test_periods_merge_end_at_death_or_are_derived(db):
    add_rows(
        db,
        "cdm.observation_period",
        PERIOD,
        (1, day(0), day(9)),
        (1, day(10), day(19)),
        (1, day(21), day(50)),
    )
    add_rows(db, "cdm.death", "person_id death_date", (1, day(40)))
    add_rows(db, "cdm.condition_occurrence", CONDITION, *((n, 2, 5, day(n), None, EHR, None) for n in (3, 8)))
    build_events(db)
    assert rows_of(db, "work.period") == [
        (1, day(0), day(19), False),
        (1, day(21), day(40), False),
        (2, day(3), day(8), True),
    ]


def test_unmapped_codes_stay_apart_and_every_fact_is_counted(db):
    add_rows(db, "cdm.concept", "concept_id concept_name concept_code", (900, "Source name", "X9"))
    add_rows(
        db,
        "cdm.procedure_occurrence",
        "procedure_occurrence_id person_id procedure_concept_id procedure_source_concept_id"
        " procedure_source_value procedure_date",
        (1, 1, 0, 0, "A1 ", day(0)),
        (2, 1, 0, None, "wound care", day(0)),
        (3, 1, 55, 900, "X9", day(0)),
        (4, 1, 0, 0, None, day(0)),
        (5, 1, 55, 900, "X9", None),
        (6, 404, 55, 900, "X9", day(0)),
    )
    build_events(db)
    store_coverage(db, run_id=1)
    assert rows_of(db, "work.concept", "name mapped named") == [
        ("Procedure code A1", False, False),
        ("Source name", True, True),
        ("wound care", False, True),
    ]
    assert rows_of(db, "results.local_concept", "concept_code") == [("A1",), ("wound care",)]
    counts = "records without_person without_date without_code events mapped named"
    assert rows_of(db, "results.all_event_coverage", counts) == [(6, 1, 1, 1, 3, 1, 2)]


def test_events_for_some_persons(db):
    add_rows(db, "cdm.condition_occurrence", CONDITION, *((n, n, 5, day(0), None, EHR, None) for n in (1, 2)))
    build_events(db, persons=[2])
    assert rows_of(db, "work.event", "person_id") == rows_of(db, "work.subject", "person_id") == [(2,)]


@pytest.mark.parametrize("visit_ids", [(3, 1, 2), (2, 3, 1)])
def test_of_tied_visits_the_lowest_id_is_assigned_in_any_order(db, visit_ids):
    add_rows(db, "cdm.person", "person_id", (1,))
    visit = "visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date"
    add_rows(db, "cdm.visit_occurrence", visit, *((id_, 1, 9202, day(0), day(0)) for id_ in visit_ids))
    condition = "condition_occurrence_id person_id condition_concept_id condition_start_date"
    add_rows(db, "cdm.condition_occurrence", condition, (1, 1, 31967, day(0)))
    build_events(db)
    assert rows_of(db, "work.event", "visit_occurrence_id") == [(1,)]


def test_common_labs_have_names_without_a_vocabulary(db):
    columns = "measurement_id person_id measurement_concept_id measurement_date"
    add_rows(db, "cdm.measurement", columns, *((id_, 1, id_, day(0)) for id_ in (3016723, 3022217, 3023103)))
    add_rows(db, "cdm.concept", "concept_id concept_name", (3023103, "The site's own name"))
    build_events(db)
    assert rows_of(db, "work.concept", "concept_id name named") == [
        (3016723, "Creatinine", True),
        (3022217, "INR", True),
        (3023103, "The site's own name", True),
    ]
