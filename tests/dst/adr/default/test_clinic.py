"""A second planted hospital, for rival procedures, late codes, ratios that multiply, and curves."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from dst.adr.candidates.procedures import role_of
from dst.adr.causes.findings import examine
from dst.adr.causes.likelihood import Size, fit
from dst.adr.causes.records import Records
from dst.adr.causes.rivals import settle
from dst.adr.causes.search import Search
from dst.adr.causes.series import Term
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.signals import diagnostics
from omop_adapter.database import Database
from omop_adapter.installation import install
from omop_adapter.terms.concepts import Concept
from tests.dst.adr.default.planted import BASELINE, DAYS, IDS, Hospital, score
from tests.support import add_rows, day

PATIENTS = 2500
PROCEDURES = {
    "Total knee replacement": 1_700_000_001,
    "Colectomy": 1_700_000_002,
    "Colonoscopy": 1_700_000_003,
    "Intravenous infusion": 1_700_000_004,
}
LEFT_RATIO, RIGHT_RATIO, RECURRING_RATIO = 4, 5, 6


def slow_peak(lag):
    return 0.01 * np.exp(-0.5 * (np.log(np.maximum(lag, 0.01) / 35) / 0.4) ** 2)


class Clinic(Hospital):
    def __init__(self):
        self.rng, self.patients = np.random.default_rng(0), PATIENTS
        self.courses, self.conditions, self.procedures = [], [], []
        self.frailty, self.admissions = self.rng.gamma(3, 1 / 3, (PATIENTS, 1)), np.full(PATIENTS, np.nan)

        operation = self.onsets(0.4)
        is_knee = self.rng.random(PATIENTS) < 0.5
        self.procedure("Total knee replacement", np.where(is_knee, operation, np.nan))
        self.procedure("Colectomy", np.where(is_knee, np.nan, operation))
        self.course("ward", self.some(operation, 0.7), 7)
        scope = self.procedure("Colonoscopy", self.onsets(0.4))
        self.course("bystander", self.some(scope, 0.6), 3)
        self.reaction("Fatigue", BASELINE + 0.02 * self.during(operation, 1, 7))
        self.reaction("Diarrhea", BASELINE + 0.03 * self.during(scope, 1, 3))

        infusion = self.procedure("Intravenous infusion", self.course("infusion", self.onsets(0.4), 1))
        self.reaction("Dizziness", BASELINE + 0.02 * self.during(infusion, 1, 7))

        # A cough prompts the drug at once, and is coded up to ten days later.
        self.course("remedy", self.some(self.diagnosis("Pneumonia", self.onsets(0.5)), 0.5), 7)
        prompted = self.course("remedy", self.onsets(0.4), 7)
        self.diagnosis("Cough", self.some(prompted, 0.2) + self.rng.integers(1, 11, PATIENTS))
        self.reaction("Cough", BASELINE)
        itch = self.course("early", self.onsets(0.5), 7)
        self.diagnosis("Pruritus", self.some(itch, 0.15) + self.rng.integers(-1, 8, PATIENTS))
        self.reaction("Pruritus", BASELINE)

        left = self.course("left", self.onsets(0.7), 60)
        right = self.course(
            "right", np.where(self.rng.random(PATIENTS) < 0.4, left + 5, self.onsets(0.6)), 60
        )
        ratio = np.where(self.during(left, 1, 59), LEFT_RATIO, 1)
        self.reaction("Nausea", BASELINE * ratio * np.where(self.during(right, 1, 59), RIGHT_RATIO, 1))

        long_course = self.course("scaler", self.onsets(0.5), 90)
        self.reaction("Headache", 0.003 * np.where(self.during(long_course, 10, 99), RECURRING_RATIO, 1))

        self.first_dose = self.course("adder", self.onsets(0.6), 1)
        self.course("adder", self.some(self.first_dose, 0.1) + 40, 1)
        self.reaction("Rash", BASELINE + np.nan_to_num(slow_peak(np.arange(DAYS) - self.first_dose[:, None])))

        tied = self.course("tied", self.diagnosis("Osteoarthritis", self.onsets(0.6)), 1)
        self.reaction("Insomnia", BASELINE + 0.008 * self.during(tied, 1, 40))
        self.reaction("Constipation", BASELINE + 0.008 * self.during(tied, -2, 40))

        regimen = self.onsets(0.3)
        self.course("othertwin", self.course("twin", regimen, 14), 14)
        self.reaction("Edema", BASELINE + 0.015 * self.during(regimen, 1, 14))

    def procedure(self, name, onsets):
        self.procedures += [(PROCEDURES[name], person, day(at)) for person, at in self._dated(onsets)]
        return onsets

    def load(self, db):
        super().load(db)
        concepts = [(concept_id, name, "Procedure") for name, concept_id in PROCEDURES.items()]
        add_rows(db, "cdm.concept", "concept_id concept_name domain_id", *concepts)
        columns = "procedure_occurrence_id procedure_concept_id person_id procedure_date"
        add_rows(
            db, "cdm.procedure_occurrence", columns, *((at, *row) for at, row in enumerate(self.procedures))
        )


@pytest.fixture(scope="module")
def clinic():
    return Clinic()


@pytest.fixture(scope="module")
def database(clinic):
    db = Database(":memory:")
    with db.transaction():
        install(db, create_cdm=True)
        clinic.load(db)
        yield db


@pytest.fixture(scope="module")
def results(database):
    return score(database)


def test_the_signals_are_the_planted_pairs(results):
    assert results.flagged == {
        ("infusion", "Dizziness"),
        ("left", "Nausea"),
        ("right", "Nausea"),
        ("scaler", "Headache"),
        ("adder", "Rash"),
    }


@pytest.mark.parametrize(
    ("drug", "reaction", "kind"), [("ward", "Fatigue", "surgery"), ("bystander", "Diarrhea", "procedure")]
)
def test_a_drug_given_around_a_procedure_is_cleared(results, drug, reaction, kind):
    assert results.signals.loc[(drug, reaction), "cases"] > 30
    assert results.signals.loc[(drug, reaction), "probability"] < 0.15
    terms = results.model[results.model["reaction_concept_id"] == IDS[reaction]]
    assert terms.nlargest(1, "added")["kind"].item() == kind


@pytest.mark.parametrize(
    ("procedure", "role"),
    [
        (Concept(1, "Laparoscopic cholecystectomy"), "surgery"),
        (Concept(1, None, source_codes=((None, "02100Z9"),)), "surgery"),
        (Concept(1, None, "ICD9Proc", "36.15"), "surgery"),
        (Concept(1, None, source_codes=((None, "3615"),)), None),
        (Concept(1, None, "ICD10PCS", "02HV33Z"), None),
        (Concept(1, "Hemodialysis"), None),
        (Concept(1, None, "ICD10PCS", "3E04305"), "administration"),
        (Concept(1, "Subcutaneous immunotherapy"), "administration"),
        (Concept(1, "Pain Assessment Method"), "routine"),
        (Concept(1, "Referral for knee surgery"), "routine"),
    ],
)
def test_procedures_are_told_by_name_or_code(procedure, role):
    assert role_of(procedure) == role


@pytest.mark.parametrize(
    ("pair", "reason"),
    [(("remedy", "Cough"), diagnostics.REMEDY), (("early", "Pruritus"), diagnostics.BEGINS_BEFORE)],
)
def test_a_symptom_that_is_coded_after_the_drug_it_prompted(results, pair, reason):
    assert results.signals.loc[pair, ["status", "reason"]].tolist() == ["withheld", reason]


def test_two_ratios_that_multiply_are_no_interaction(results):
    assert not results.interactions["is_signal"].any()
    cases = results.cases.query("reaction_name == 'Nausea'")
    lag = (pd.to_datetime(cases["event_date"]) - pd.to_datetime(cases["exposure_start_date"])).dt.days
    both = cases[lag.between(2, 55)]["probability"].unstack()[["left", "right"]].dropna()
    assert both.sum(axis=1).mean() == pytest.approx(1 - 1 / (LEFT_RATIO * RIGHT_RATIO), abs=0.02)


@pytest.mark.parametrize(
    ("pair", "ratio"),
    [
        (("left", "Nausea"), LEFT_RATIO),
        (("right", "Nausea"), RIGHT_RATIO),
        (("scaler", "Headache"), RECURRING_RATIO),
    ],
)
def test_intervals_hold_the_planted_ratios(results, pair, ratio):
    lower, upper = results.signals.loc[pair, ["rate_ratio_lower", "rate_ratio_upper"]]
    assert ratio / 2 < lower < ratio < upper < 2 * ratio


def test_cases_follow_a_curve_even_after_a_second_course(clinic, results):
    cases = results.cases.xs("adder", level="drug_name").query("reaction_name == 'Rash'")
    days, starts = (
        (pd.to_datetime(cases[name]) - pd.Timestamp(day(0))).dt.days
        for name in ("event_date", "exposure_start_date")
    )
    first_doses = clinic.first_dose[cases["person_id"]]
    hazard = slow_peak(days - first_doses)
    errors = (cases["probability"] - hazard / (hazard + BASELINE)).abs()
    assert errors.mean() < 0.06
    assert errors[(starts > first_doses) & (days - starts < 10)].mean() < 0.05


def test_a_tied_drug_is_preferred_only_if_the_excess_begins_after_it(results):
    after, before = (results.signals.loc["tied", name] for name in ("Insomnia", "Constipation"))
    assert after["inseparable_from"] == before["inseparable_from"] == "Osteoarthritis"
    assert before["probability"] < 0.25
    assert 0.75 < after["probability"] < 0.85


def test_what_a_tied_drug_is_denied_goes_to_its_disease(results):
    cases = results.cases.xs("tied", level="drug_name").query(
        "reaction_name == 'Insomnia' and probability > 0.5"
    )
    episodes = results.episodes.loc[cases.index]
    assert len(episodes) > 20
    assert set(episodes["disease_name"]) == {"Osteoarthritis"}
    # The two share the excess as they share the doubt about the pair.
    doubt = 1 - results.signals.loc[("tied", "Insomnia"), "probability"]
    share = episodes["probability_disease"] / (episodes["probability_disease"] + cases["probability"])
    assert share.mean() == pytest.approx(doubt, abs=0.05)


def test_a_reactions_series_is_freed_without_the_garbage_collector(database, results):
    records = Records(database, risk_days=120)
    reaction = records.reaction(IDS["Insomnia"])
    series = weakref.ref(reaction.series)
    gc.disable()
    try:
        findings = examine(records, reaction)
        del reaction
        assert findings.rivals
        assert series() is None
    finally:
        gc.enable()


def test_of_two_drugs_that_stand_in_for_each_other_one_leaves_the_fit(database, results):
    records = Records(database, risk_days=120)
    search = Search(records, records.reaction(IDS["Edema"]))
    (term,) = search.select().fit.sizes
    twins = [Cause(Kind.DRUG, records.drug_ids.tolist().index(IDS[name])) for name in ("twin", "othertwin")]
    with_both = fit(search.series, {Term(twin, term.shape): Size(added=10) for twin in twins})
    best, contests = settle(search, with_both)
    (kept,) = best.causes
    assert contests[kept].margin > 100
    assert contests[kept].inseparable_from(0) == set(twins) - {kept}
