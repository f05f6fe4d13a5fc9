import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dst import Mass, dempster
from dst.adr.credibility import score_credibility
from dst.adr.knowledge import load_knowledge
from dst.adr.paper import Reliabilities, score_paper
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.installation import install
from tests.dst.adr.credibility.planted import CULPRIT, IDLE, IRRITANT, frame, plant, table

pytestmark = pytest.mark.slow

PAIR = ["drug_concept_id", "reaction_concept_id"]
CASE = ["episode_id", "drug_concept_id"]
KEYS = {
    "signal": PAIR,
    "evidence": [*PAIR, "source"],
    "episode": ["episode_id"],
    "case": CASE,
    "shap": ["reaction_name", "feature"],
    "case_shap": [*CASE, "feature"],
}


def run(db, patients=400):
    """IDLE's leaflet lists bleeding. Two experts flatly disagree on its rash; one is sure of one nausea."""
    bleeding, nausea, rash = plant(db, patients)
    cases = frame(db, "work.candidate").query(
        f"drug_concept_id == {IDLE} and reaction_concept_id == {nausea}"
    )
    judged = min(cases["episode_id"], default=0)
    db.upload("work.leaflet", table([(IDLE, bleeding), (CULPRIT, bleeding)], " ".join(PAIR)))
    opinions = [(rash, "A", 1.0, 1.0), (rash, "B", 0.0, 1.0), (nausea, "A", 1.0, 0.95)]
    opinions = table(opinions, "reaction_concept_id author support reliability", drug_concept_id=IDLE)
    db.upload("work.opinion", opinions.append_column("episode_id", pa.array([None, None, judged])))
    score_credibility(db, run_id=1)
    score_paper(db, run_id=1)
    results = {
        name: frame(db, f"results.all_adr_{name}").set_index(keys).sort_index() for name, keys in KEYS.items()
    }
    return results | {
        "reactions": (bleeding, nausea, rash),
        "judged": judged,
        "mass": frame(db, "work.case_mass"),
    }


@pytest.fixture(scope="module")
def results():
    db = Database(":memory:")
    with db.transaction():
        install(db, create_cdm=True)
        return run(db)


def test_planted_pairs_are_the_signals_and_a_leaflet_alone_makes_none(results):
    bleeding, _, rash = results["reactions"]
    signals = results["signal"]
    assert set(signals.index[signals["is_signal"]]) == {(CULPRIT, bleeding), (IRRITANT, rash)}
    assert set(signals.index[signals["listed"]]) == {(CULPRIT, bleeding), (IDLE, bleeding)}
    assert set(signals["status"]) == {"uncalibrated"}


def test_a_signal_is_dempsters_rule_on_its_stored_evidence(results):
    for pair, evidence in results["evidence"].groupby(PAIR):
        masses = evidence[["m_causes", "m_not", "m_unknown"]].to_numpy()
        combined = dempster(*(Mass("yn", dict(zip(["y", "n", ...], row, strict=True))) for row in masses))
        stored = results["signal"].loc[pair, ["belief", "plausibility"]].tolist()
        assert stored == pytest.approx([combined.belief("y"), combined.plausibility("y")], abs=1e-6)
    assert results["signal"].loc[(IDLE, results["reactions"][2]), "conflict"] > 0.9


def test_a_case_is_dempsters_rule_on_the_episodes_frame(results):
    crowded = results["mass"].groupby("episode_id").filter(lambda drugs: len(drugs) > 1)
    assert crowded["episode_id"].nunique() > 20
    for episode, drugs in crowded.groupby("episode_id"):
        causes = frozenset([*drugs["drug_concept_id"], "disease", "other"])
        combined = dempster(
            *(
                Mass(causes, {drug: yes, causes - {drug}: no, ...: unknown})
                for drug, yes, no, unknown in drugs.iloc[:, 1:].itertuples(index=False)
            )
        )
        for drug, case in results["case"].loc[episode].iterrows():
            expected = [combined.belief(drug), combined.plausibility(drug)]
            assert [case["belief"], case["plausibility"]] == pytest.approx(expected, abs=1e-8)


def test_probabilities_lie_in_their_intervals_and_an_episodes_sum_to_one(results):
    for rows in (results["signal"], results["case"]):
        assert rows["probability"].between(rows["belief"], rows["plausibility"]).all()
    episodes = results["episode"]
    drugs = results["case"].groupby("episode_id")["probability"].sum().reindex(episodes.index, fill_value=0)
    assert np.allclose(drugs + episodes["probability_disease"] + episodes["probability_other"], 1)
    assert episodes["disease_name"].mode()[0] == "Flare, acute"


def test_an_opinion_on_a_case_moves_that_case_alone(results):
    cases = results["case"].xs(IDLE, level="drug_concept_id").query("reaction_name == 'Nausea'")
    assert cases.index[cases["belief"] > 0.7].tolist() == [results["judged"]]
    assert results["evidence"].loc[(IDLE, results["reactions"][1])].index.tolist() == ["records"]


def test_shap_values_add_up_and_point_at_the_cause(results):
    cases = results["case_shap"].groupby(CASE)
    assert np.allclose(cases["shap"].sum() + cases["base_value"].first(), cases["forest_probability"].first())
    sizes = results["shap"]["mean_absolute_shap"]
    assert sizes["Rash"].filter(like="takes").idxmax() == "takes irritant"
    assert sizes["Bleeding"]["temporal"] > sizes["Rash"]["temporal"] == 0
    overall = results["shap"]["cases"][results["shap"]["reaction_concept_id"].isna()]
    assert set(overall) == {results["shap"]["cases"].xs("age", level="feature").sum() / 2}


@pytest.mark.parametrize("target", ["postgres"], indirect=True)
def test_postgresql_gives_the_same(db, results):
    other = run(db)
    for name in KEYS:
        pd.testing.assert_frame_equal(other[name], results[name], atol=1e-7)


def test_a_few_patients_give_ignorance(db):
    few = run(db, patients=4)
    assert set(few["evidence"].xs("records", level="source")["m_unknown"]) == {1}
    assert not few["signal"]["is_signal"].any()
    assert len(few["case"]) == db.count("work.candidate")


def test_no_candidates_leave_only_episodes(db):
    plant(db, patients=4)
    db.upload("work.candidate", db.read("work.candidate").slice(0, 0))
    load_knowledge(db)
    score_credibility(db, run_id=1)
    score_paper(db, run_id=1)
    assert db.count("results.all_adr_signal") == 0
    assert set(db.read("results.all_adr_episode")["probability_other"].to_pylist()) == {1}


def test_a_source_cannot_be_wholly_reliable():
    with pytest.raises(InputError, match="Reliabilities"):
        Reliabilities(leaflet=1)
