"""The default method on a hospital whose causes are planted."""

import numpy as np
import pandas as pd
import pytest

from dst.adr.candidates import build_candidates
from dst.adr.cases.attribution import reattribute_episodes
from dst.adr.knowledge import add_opinion, load_knowledge
from dst.adr.signals import diagnostics
from omop_adapter.database import Database
from omop_adapter.events import build_events
from omop_adapter.installation import install
from tests.dst.adr.default import planted
from tests.dst.adr.default.planted import CAUSAL, Hospital, frame, score, write_pairs

PATIENTS = 1500


@pytest.fixture(scope="module")
def hospital():
    db = Database(":memory:")
    with db.transaction():
        install(db, create_cdm=True)
        Hospital(PATIENTS).load(db)
        yield db


@pytest.fixture(scope="module")
def plain(hospital):
    return score(hospital)


@pytest.fixture(scope="module")
def informed(hospital, plain, tmp_path_factory):
    """A second run, with leaflets, controls and experts."""
    folder = tmp_path_factory.mktemp("knowledge")
    leaflets = write_pairs(
        folder / "leaflets.csv", [("adder", "Rash"), ("idle", "Rash"), ("twin", "Diarrhea")]
    )
    harmless = [(drug, reaction) for drug in ("idle", "scaler") for reaction in planted.REACTIONS[2:-1]]
    for author in ("First reader", "Second reader"):
        add_opinion(hospital, drug="left", reaction="Nausea", author=author, support=1.0, reliability=0.6)
    add_opinion(hospital, drug="bystander", episode_id=doubted_episode(plain), author="A reader", support=1.0)
    return score(hospital, 2, leaflets=leaflets, controls=write_pairs(folder / "controls.csv", harmless))


def doubted_episode(results):
    rashes = results.cases[results.cases["reaction_name"] == "Rash"]["probability"].unstack()
    return int(rashes[(rashes["adder"] > 0.8) & rashes["bystander"].notna()].index[0])


def test_the_signals_are_the_planted_pairs(plain):
    assert plain.flagged == CAUSAL


@pytest.mark.parametrize("pair", [("bystander", "Rash"), ("antibiotic", "Cough"), ("ward", "Insomnia")])
def test_a_drug_that_only_keeps_a_cause_company_is_cleared(plain, pair):
    assert plain.signals.loc[pair, "cases"] > 30
    assert plain.signals.loc[pair, "probability"] < 0.15


def test_windows_and_sizes_are_learned(plain):
    rash, headache = plain.signals.loc["adder", "Rash"], plain.signals.loc["scaler", "Headache"]
    assert (rash["onset_start_day"], rash["onset_end_day"]) == (1, 14)
    assert (
        rash["rate_ratio_lower"] < 1 + planted.ADDED_RASH / planted.BASELINE < rash["rate_ratio_upper"] * 1.2
    )
    assert (headache["onset_start_day"], headache["onset_end_day"]) == (15, 45)
    assert headache["rate_ratio_lower"] < planted.HEADACHE_RATIO < headache["rate_ratio_upper"]


def test_a_same_day_reaction_is_kept_and_a_same_day_remedy_is_not(plain):
    assert plain.signals.loc[("infusion", "Dizziness"), ["onset_start_day", "onset_end_day"]].tolist() == [
        0,
        0,
    ]
    assert plain.signals.loc[("remedy", "Nausea"), "reason"] == diagnostics.REMEDY
    cases = plain.cases.xs("remedy", level="drug_name")
    assert cases[cases["reaction_name"] == "Nausea"]["probability"].mean() < 0.02


@pytest.mark.parametrize(
    ("pair", "reason"),
    [(("early", "Pruritus"), diagnostics.PRECEDES), (("ward", "Edema"), diagnostics.UNORDERED)],
)
def test_a_failed_diagnostic_withholds_the_estimate(plain, pair, reason):
    signal = plain.signals.loc[pair]
    assert (signal["status"], signal["reason"], signal["belief"]) == ("withheld", reason, 0)
    assert np.isnan(signal["rate_ratio"])


def test_an_episode_dated_to_its_stay_leaves_the_stays_drugs_open(plain):
    cases = plain.cases.xs("ward", level="drug_name").query("reaction_name == 'Edema'")
    assert len(cases) > 100
    assert set(zip(cases["belief"], cases["plausibility"], strict=True)) == {(0, 1)}


def test_a_fixed_regimen_shares_the_blame_and_is_named(plain):
    twins = plain.signals.loc[[("twin", "Diarrhea"), ("othertwin", "Diarrhea")]]
    assert twins["inseparable_from"].tolist() == ["othertwin", "twin"]
    assert twins["probability"].between(0.4, 0.6).all()
    cases = plain.cases.query("reaction_name == 'Diarrhea'")
    lag = (pd.to_datetime(cases["event_date"]) - pd.to_datetime(cases["exposure_start_date"])).dt.days
    cases = cases[lag.between(2, 10) & cases.index.isin(["twin", "othertwin"], level="drug_name")]
    # The union is all but certain; neither member is.
    assert cases.groupby("episode_id")["probability"].sum().median() > 0.9
    assert cases["belief"].max() < 0.3
    assert cases["plausibility"].median() > 0.8


def test_a_drug_tied_to_its_indication_is_named_with_it(plain):
    signal = plain.signals.loc["tied", "Fatigue"]
    assert signal["inseparable_from"] == "Osteoarthritis"
    assert "Osteoarthritis" in signal["reason"]
    assert signal["plausibility"] - signal["belief"] > 0.4


def test_two_drugs_that_harm_only_together(plain):
    found = plain.interactions.query("is_signal")
    assert found.index.tolist() == [("left", "right", "Constipation")]
    assert found["only_together"].all()


def test_case_probabilities_are_the_planted_shares(plain):
    cases = plain.cases.xs("adder", level="drug_name").query("reaction_name == 'Rash'")
    lag = (pd.to_datetime(cases["event_date"]) - pd.to_datetime(cases["exposure_start_date"])).dt.days
    share = planted.ADDED_RASH / (planted.ADDED_RASH + planted.BASELINE)
    assert cases["probability"][lag.between(1, 14)].mean() == pytest.approx(share, abs=0.03)
    coughs = plain.episodes.query("reaction_name == 'Cough' and probability_disease > 0.5")
    assert set(coughs["disease_name"]) == {"Pneumonia"}


@pytest.mark.parametrize("run", ["plain", "informed"])
def test_probabilities_are_coherent(request, run):
    results = request.getfixturevalue(run)
    for rows in (results.signals, results.cases):
        bounds = rows[["belief", "probability", "plausibility"]].assign(top=1.0).to_numpy()
        assert (np.diff(bounds, prepend=0) >= 0).all()
    drugs = (
        results.cases.groupby("episode_id")["probability"].sum().reindex(results.episodes.index, fill_value=0)
    )
    total = drugs + results.episodes["probability_disease"] + results.episodes["probability_other"]
    assert np.allclose(total, 1, atol=1e-5)
    assert np.allclose(results.evidence[["m_causes", "m_not", "m_unknown"]].sum(axis=1), 1, atol=1e-5)


def test_controls_calibrate(plain, informed):
    assert set(plain.signals["status"]) == {"uncalibrated", "withheld"}
    assert set(informed.signals["status"]) == {"calibrated", "withheld"}
    assert abs(informed.fit["null_mean"]) < 0.15


def test_a_leaflet_counts_but_makes_no_signal(plain, informed):
    assert informed.flagged == CAUSAL
    assert informed.signals["listed"].sum() == 3
    twins = informed.signals["probability"]
    assert twins["twin", "Diarrhea"] > twins["othertwin", "Diarrhea"] + 0.2
    assert informed.signals.loc[("idle", "Rash"), "conflict"] > 0


def test_experts_who_read_the_same_records_count_once(plain, informed):
    evidence = informed.evidence.loc["left", "Nausea"]
    assert evidence["group"].tolist() == ["records"] * 3
    # The cautious rule on two hypotheses, from each side's smallest weight.
    expert, records = 0.4, evidence.loc["records", "m_unknown"]
    causes, does_not, unknown = (1 - expert) * records, (1 - records) * expert, expert * records
    expected = causes / (causes + does_not + unknown)
    assert informed.signals.loc[("left", "Nausea"), "belief"] == pytest.approx(expected, abs=1e-3)


def test_an_opinion_on_a_case_moves_its_episode(plain, informed):
    episode = doubted_episode(plain)
    before, after = (each.cases.loc[episode, "probability"] for each in (plain, informed))
    assert after["bystander"] > before["bystander"]
    assert after["adder"] < before["adder"]


def test_the_stored_model_rescores_one_patient_alike(hospital, informed):
    person = int(informed.episodes.loc[informed.cases["probability"].idxmax()[0], "person_id"])
    build_events(hospital, [person])
    build_candidates(hospital)
    load_knowledge(hospital)
    reattribute_episodes(hospital, 2)
    episodes, cases = (
        hospital.fetch(each, run_id=2) for each in ("adr/cases/episode_rows", "adr/cases/case_rows")
    )
    for rows, stored in (
        (frame(episodes, "episode_id"), informed.episodes),
        (frame(cases, "episode_id", "drug_name"), informed.cases),
    ):
        rows = rows.drop(columns="run_id")
        expected = stored[stored["person_id"] == person][rows.columns]
        pd.testing.assert_frame_equal(rows.dropna(axis=1), expected.dropna(axis=1), check_dtype=False)
