"""The hazards against a case worked by hand, and the files against the truth that comes with them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sequela.simulator import HospitalSettings, simulate
from sequela.simulator.blueprint import draw_blueprint
from sequela.simulator.curves import WHILE_PRESENT, Curve
from sequela.simulator.hazards import Hazards
from sequela.simulator.histories import Histories

PEOPLE = 20_000
BASE, ADDED, TOGETHER = 0.002, 0.004, 0.01
# Drugs 0 and 1 triple and double the background, drug 2 adds to it, and drugs 3 and 4 do so together.
COURSES = [(0, 10, 29), (0, 15, 24), (1, 20, 39), (2, 25, 49), (3, 50, 69), (4, 60, 79)]
HAZARD_FROM_DAY = {
    0: BASE,
    10: 3 * BASE,
    20: 6 * BASE,
    25: 6 * BASE + ADDED,
    30: 2 * BASE + ADDED,
    40: BASE + ADDED,
    50: BASE,
    60: BASE + TOGETHER,
    70: BASE,
}


@pytest.fixture(scope="module")
def worked_example():
    blueprint = draw_blueprint(HospitalSettings(), np.random.default_rng(0))
    effects = pd.DataFrame(
        [
            ("life", 0, -1, "background", BASE),
            ("course", 0, -1, "scales", 2.0),
            ("course", 1, -1, "scales", 1.0),
            ("course", 2, -1, "adds", ADDED),
            ("overlap", 3, 4, "adds", TOGETHER),
        ],
        columns=["trigger", "cause", "partner", "form", "size"],
    ).assign(symptom=0, curve=WHILE_PRESENT)
    blueprint = replace(blueprint, effects=effects, symptoms=blueprint.symptoms.assign(season=0.0))
    people = pd.DataFrame({"person": range(PEOPLE), "start": 0, "end": 89, "frailty": 1.0})
    courses = people[["person"]].merge(pd.DataFrame(COURSES, columns=["drug", "start", "end"]), how="cross")
    nothing = people.assign(disease=0, severity=1.0).iloc[:0]
    return Hazards(blueprint, Histories(people, nothing, nothing, nothing, courses), range(1))


def test_events_arrive_at_the_worked_rates(worked_example):
    events = worked_example.draw(np.ones((PEOPLE, 1)), np.random.default_rng(1))
    edges = [*HAZARD_FROM_DAY, 90]
    observed, _ = np.histogram(events["day"], edges)
    expected = PEOPLE * np.diff(edges) * -np.expm1(-np.array(list(HAZARD_FROM_DAY.values())))
    assert stats.chi2.sf(((observed - expected) ** 2 / expected).sum(), len(expected)) > 0.01


def test_scaling_drugs_share_their_excess_by_log_ratio(worked_example):
    parts = worked_example.split(pd.DataFrame({"person": [7], "symptom": [0], "day": [27]}))
    excess = 5 * BASE / np.log(6)
    assert list(parts["hazard"]) == pytest.approx([BASE, excess * np.log(3), excess * np.log(2), ADDED])


def test_a_curve_fades_from_the_day_after_the_course():
    heights = Curve(fade=0.5 ** np.arange(181.0)).over_course(3)
    assert list(heights[:5]) == [1, 1, 1, 0.5, 0.25]


def test_ideal_probabilities_are_calibrated(hospital):
    cases = hospital.read_truth("ideal").merge(hospital.read_truth("symptoms"), on="symptom_id")
    assert cases.groupby("symptom_id")["probability"].sum().max() <= 1
    caused = cases["drug_concept_id"] == cases["cause_concept_id"]
    for _, chance in cases["probability"].groupby((cases["probability"] * 5).astype(int)):
        assert abs(caused[chance.index].sum() - chance.sum()) < 4 * np.sqrt((chance * (1 - chance)).sum())


def lags_after_single_doses(hospital, drugs):
    """Days from each dose to each of that person's symptoms. Single doses are given at random."""
    doses = pd.read_parquet(hospital.cdm / "drug_exposure.parquet").merge(
        pd.read_parquet(hospital.cdm / "concept_ancestor.parquet"),
        left_on="drug_concept_id",
        right_on="descendant_concept_id",
    )
    doses = doses[doses["ancestor_concept_id"].isin(drugs)]
    both = doses[["person_id", "ancestor_concept_id", "drug_exposure_start_date"]].merge(
        hospital.read_truth("symptoms"), on="person_id"
    )
    both["lag"] = (both["date"] - pd.to_datetime(both["drug_exposure_start_date"])).dt.days
    return both.rename(columns={"ancestor_concept_id": "drug_concept_id"})


def test_symptoms_rise_in_the_planted_windows_and_nowhere_else(hospital):
    pairs = hospital.read_truth("pairs").query("drug_role == 'single_dose'")
    lags = lags_after_single_doses(hospital, pairs["drug_concept_id"]).merge(
        pairs, on=["drug_concept_id", "reaction_concept_id"], how="left"
    )
    planted, harmless = lags[lags["form"].notna()], lags[lags["form"].isna()]
    after = planted["lag"].between(planted["window_start_day"], planted["window_end_day"]).sum()
    before = (-1 - planted["lag"]).between(planted["window_start_day"], planted["window_end_day"]).sum()
    assert after > 3 * before > 0
    nearby = harmless["lag"][harmless["lag"].abs().between(1, 60)]
    assert stats.binomtest(int((nearby > 0).sum()), len(nearby)).pvalue > 0.01


@pytest.mark.parametrize(
    ("world", "forms"),
    [("adds", {"adds"}), ("scales", {"scales"}), ("mixed", {"adds", "scales"}), ("null", set())],
)
def test_worlds_plant_their_own_form(tmp_path, world, forms):
    hospital = simulate(tmp_path, 150, seed=1, world=world)
    pairs, symptoms = hospital.read_truth("pairs"), hospital.read_truth("symptoms")
    assert set(pairs["form"]) == forms
    assert len(pairs) == (round(0.09 * 48 * 20) if forms else 0)
    assert (symptoms["cause"] == "drug").any() == bool(forms)


def test_only_planted_pairs_cause_symptoms(hospital):
    def pairs_in(frame, drug):
        return set(zip(frame[drug], frame["reaction_concept_id"], strict=True))

    together = hospital.read_truth("interactions")
    alone = pairs_in(hospital.read_truth("pairs"), "drug_concept_id")
    jointly = pairs_in(together, "drug_concept_id") | pairs_in(together, "other_drug_concept_id")
    caused = pairs_in(hospital.read_truth("symptoms").query("cause == 'drug'"), "cause_concept_id")
    assert jointly and not jointly & alone
    assert jointly <= caused <= alone | jointly
    assert not pairs_in(pd.read_csv(hospital.controls), "drug_concept_id") & (alone | jointly)

    listed = pairs_in(pd.read_csv(hospital.leaflets), "drug_concept_id")
    assert 0.4 < len(listed & alone) / len(alone) < 0.8
    assert len(listed & alone) / len(listed) < 0.4
