import pytest

from tests.scored_cases import CASE, DRUG, REACTION, RUN, SIGNAL, score
from tests.support import add_rows, day

EXPOSURE = (
    "drug_exposure_id person_id drug_concept_id drug_exposure_start_date drug_exposure_end_date days_supply"
)
CONDITION = "condition_occurrence_id person_id condition_concept_id condition_start_date condition_end_date"


@pytest.fixture
def db(db):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970))
    period = "person_id observation_period_start_date observation_period_end_date"
    add_rows(db, "cdm.observation_period", period, (1, day(-100), day(400)))
    add_rows(db, "cdm.condition_occurrence", CONDITION, (50, 1, REACTION, day(3), day(14)))
    return db


def first_case(db):
    keys = [("episode_id", "ascending"), ("drug_concept_id", "ascending")]
    assessed = db.read("results.all_adr_assessment").sort_by(keys).to_pylist()[0]
    return assessed | db.fetch("explanation/sentences", run_id=RUN).sort_by(keys).to_pylist()[0]


def test_the_published_naranjo_example_less_the_answer_that_records_cannot_give(db):
    # Yes to 2, 3 and 10 and no to 5 score 6 (PMC6136411). "No other cause" is worth 2, and stays unknown.
    add_rows(db, "cdm.drug_exposure", EXPOSURE, (70, 1, DRUG, day(0), day(9), None))
    score(db, [CASE | {"temporal": 1.0}])
    case = first_case(db)
    assert case["onset_after_drug"] and case["better_on_withdrawal"] and case["objective_evidence"]
    assert case["other_causes"] is None
    assert (case["naranjo_score"], case["naranjo_band"], case["naranjo_unknown"]) == (4, "possible", 7)


def test_an_inferred_end_is_no_withdrawal(db):
    add_rows(db, "cdm.drug_exposure", EXPOSURE, (70, 1, DRUG, day(0), None, 10))
    score(db, [CASE])
    case = first_case(db)
    assert case["better_on_withdrawal"] is None
    assert "its end is inferred" in case["explanation"]


@pytest.mark.parametrize(
    ("second_start", "recurs", "answer", "points"),
    [(100, True, True, 2), (100, False, False, -1), (390, False, None, 0)],
)
def test_rechallenge(db, second_start, recurs, answer, points):
    start, end = day(second_start), day(second_start + 5)
    add_rows(
        db,
        "cdm.drug_exposure",
        EXPOSURE,
        (70, 1, DRUG, day(0), day(9), None),
        (71, 1, DRUG, start, end, None),
    )
    again = CASE | {
        "episode_id": 2,
        "event_date": end,
        "exposure_start_date": start,
        "exposure_end_date": end,
    }
    score(db, [CASE, again] if recurs else [CASE])
    case = first_case(db)
    assert case["back_on_rechallenge"] is answer
    assert case["naranjo_score"] == 2 + 1 + points


def test_a_stay_dated_reaction_cannot_be_said_to_follow_the_drug(db):
    score(db, [CASE | {"precision": "stay"}])
    case = first_case(db)
    assert case["onset_after_drug"] is None
    assert "dated only to its stay" in case["explanation"]


def test_the_explanation_gives_timing_rivals_and_sources(db):
    add_rows(db, "cdm.drug_exposure", EXPOSURE, (70, 1, DRUG, day(0), day(9), None))
    shared = CASE | {"probability_disease": 0.1, "probability_other": 0.002, "disease_name": "Eczema"}
    mine = shared | {"belief": 0.5, "probability": 0.6, "plausibility": 0.995}
    rival = shared | {"drug_concept_id": 78, "drug_name": "Quaxole", "probability": 0.298}
    score(db, [mine, rival], [SIGNAL | {"listed": True}])
    assert first_case(db)["explanation"] == (
        "Rash began on day 3 after the start of Zorbinib, during the course. "
        "The probability that Zorbinib caused it is 60% (belief 50%, plausibility over 99%). "
        "Rival causes: disease 10% (chiefly Eczema), other drugs 30% (chiefly Quaxole), "
        "something else under 1%. "
        "No lab trend supports it. "
        "Across all patients the pair is a signal, "
        "with a rate ratio of 4.0 (95% interval 2.5 to 6.4, calibrated). "
        "A leaflet lists it. Naranjo score 3 (possible), with 6 of 10 questions unknown."
    )


def test_a_course_begun_in_the_reactions_own_stay_is_no_rechallenge(db):
    add_rows(db, "cdm.drug_exposure", EXPOSURE, (70, 1, DRUG, day(0), day(9), None))
    score(db, [CASE | {"precision": "stay", "event_date": day(-1)}])
    assert first_case(db)["back_on_rechallenge"] is None


def test_timing_counts_from_the_latest_cycle(db):
    score(db, [CASE | {"event_date": day(93), "exposure_end_date": day(105), "cycle_start_date": day(84)}])
    assert first_case(db)["explanation"].startswith(
        "Rash began on day 9 after the start of the latest cycle of Zorbinib, in a course begun 93 days"
    )
    (shown,) = db.fetch("views/probable_reaction", run_id=RUN).to_pylist()
    assert (shown["days_since_cycle_start"], shown["days_since_start"]) == (9, 93)
