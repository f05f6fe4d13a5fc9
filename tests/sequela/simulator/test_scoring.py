import pandas as pd
import pyarrow as pa
import pytest

from sequela.simulator.scoring import average_precision, mark_cases, mark_interactions, mark_signals

PAIR = ["drug_concept_id", "reaction_concept_id"]
STRANGER = pd.DataFrame([(1, 2)], columns=PAIR)


def test_signals_count_misses_and_false_flags_but_not_controls(hospital):
    planted = hospital.read_truth("pairs")[PAIR]
    flagged = pd.concat([planted[:9], STRANGER, pd.read_csv(hospital.controls)]).assign(is_signal=True)
    signals = pd.concat([flagged, planted[9:20].assign(is_signal=False)])
    marks = mark_signals(hospital, pa.Table.from_pandas(signals, preserve_index=False))
    assert (marks.planted, marks.found, marks.false) == (86, 9, 1)
    assert (marks.recall, marks.false_discovery_rate) == (9 / 86, 0.1)


def test_average_precision(hospital):
    planted = hospital.read_truth("pairs")[PAIR].assign(probability=0.9)
    assert average_precision(hospital, planted) == 1
    assert average_precision(hospital, pd.concat([planted, STRANGER.assign(probability=1.0)])) == 86 / 87

    # What is not ranked ties with every harmless pair.
    prevalence = 86 / (960 - 100 - 2 * len(hospital.read_truth("interactions")))
    assert average_precision(hospital, planted[:43]) == pytest.approx(0.5 + 0.5 * prevalence)


def test_interactions_match_in_either_order(hospital):
    planted = hospital.read_truth("interactions")
    swapped = planted.rename(
        columns={"drug_concept_id": "other_drug_concept_id", "other_drug_concept_id": "drug_concept_id"}
    )
    flagged = pd.concat([swapped[:1], STRANGER.assign(other_drug_concept_id=3)])
    assert mark_interactions(hospital, flagged) == (len(planted), 1, 1)


@pytest.fixture
def ideal_run(hospital):
    names = {"symptom_id": "episode_id", "date": "event_date"}
    episodes = hospital.read_truth("symptoms").query("recorded_as == 'code'").rename(columns=names)
    return episodes, hospital.read_truth("ideal").rename(columns=names)


def test_the_ideal_scores_as_the_ideal(hospital, ideal_run):
    marks = mark_cases(hospital, *ideal_run)
    assert marks.brier == marks.ideal_brier > 0
    assert marks.calibration_error < 0.02
    assert marks.episodes_spurious == 0


def test_the_floor_is_calibrated_and_a_little_worse_than_the_ideal(hospital, ideal_run):
    episodes, cases = ideal_run
    marks = mark_cases(hospital, episodes, cases.assign(probability=cases["floor"]))
    assert marks.ideal_brier < marks.floor_brier == marks.brier < 1.1 * marks.ideal_brier
    assert marks.calibration_error < 0.02


def test_leaving_a_drug_out_counts_as_giving_it_zero(hospital, ideal_run):
    episodes, cases = ideal_run
    marks = mark_cases(hospital, episodes, cases[:0])
    by_drug = (episodes["cause"] == "drug").sum()
    assert marks.brier == marks.calibration_error == pytest.approx(by_drug / marks.cases)


def test_episodes_that_nobody_had_are_counted(hospital, ideal_run):
    episodes, cases = ideal_run
    invented = episodes.assign(episode_id=-episodes["episode_id"], event_date=pd.Timestamp("1990-01-01"))
    assert mark_cases(hospital, pd.concat([episodes, invented]), cases).episodes_spurious == 0.5
