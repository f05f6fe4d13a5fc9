"""A planted hospital in which prescribers respond to illness and to reactions, and some patients die."""

import numpy as np
import pytest

from dst.adr.signals import cautions
from omop_adapter.database import Database
from omop_adapter.installation import install
from tests.dst.adr.default.planted import BASELINE, DAYS, IDS, Hospital, score, write_pairs
from tests.support import add_rows, day

pytestmark = pytest.mark.slow

PATIENTS = 4000
STOPPED_RATIO, TREATED_RATIO = 8, 3
HARMLESS = [
    (drug, reaction)
    for drug in ("idle", "left", "right")
    for reaction in ("Headache", "Cough", "Nausea", "Rash")
]


class Practice(Hospital):
    def __init__(self):
        self.rng, self.patients = np.random.default_rng(1), PATIENTS
        self.courses, self.conditions = [], []
        self.frailty, self.admissions = self.rng.gamma(3, 1 / 3, (PATIENTS, 1)), np.full(PATIENTS, np.nan)

        # The drug is stopped at the first headache.
        starts = self.onsets(0.8)
        draws, usual = self.rng.random((PATIENTS, DAYS)), self.frailty * 2 * BASELINE
        if_taken = self.during(starts, 1, 89) & (draws < usual * STOPPED_RATIO)
        ends = np.where(if_taken.any(axis=1), if_taken.argmax(axis=1), starts + 89)
        self.courses += [("scaler", person, at, ends[person]) for person, at in self._dated(starts)]
        headaches = (draws < usual) | (if_taken & (np.arange(DAYS) <= ends[:, None]))
        self.conditions += [("Headache", person, at) for person, at in np.argwhere(headaches)]

        # Pneumonia doubles the rate of cough, and its antibiotic raises that again.
        flare = self.diagnosis("Pneumonia", self.onsets(0.5))
        treated = self.course("antibiotic", self.some(flare, 0.7), 14)
        by_flare = np.where(self.during(flare, 0, 13), 2, 1)
        self.reaction("Cough", BASELINE * by_flare * np.where(self.during(treated, 1, 13), TREATED_RATIO, 1))

        nausea = self.reaction("Nausea", BASELINE)
        self.courses += [("remedy", person, at + 2, at + 9) for person, at in nausea[::4]]
        self.course("remedy", self.onsets(0.9), 7)

        self.reaction(
            "Rash", BASELINE + 0.01 * self.during(self.course("adder", self.onsets(0.4), 10), 7, 14)
        )
        for drug in ("idle", "left", "right"):
            self.course(drug, self.onsets(0.8), 90)
        self.reaction("Edema", BASELINE / 4)
        self.deaths = self.patients - 1 - np.arange(100)
        self.conditions += [("Edema", person, DAYS - 3) for person in self.deaths]

    def load(self, db):
        super().load(db)
        add_rows(
            db, "cdm.death", "person_id death_date", *((int(each), day(DAYS - 1)) for each in self.deaths)
        )


@pytest.fixture(scope="module")
def database():
    db = Database(":memory:")
    with db.transaction():
        install(db, create_cdm=True)
        Practice().load(db)
        yield db


@pytest.fixture(scope="module")
def results(database, tmp_path_factory):
    controls = write_pairs(
        tmp_path_factory.mktemp("lists") / "controls.csv", [*HARMLESS, ("remedy", "Nausea")]
    )
    return score(database, controls=controls)


def covers(pair, ratio):
    return pair["rate_ratio_lower"] < ratio < pair["rate_ratio_upper"]


def test_stopping_a_drug_at_the_reaction_does_not_inflate_its_ratio(results):
    pair = results.signals.loc["scaler", "Headache"]
    assert pair["rate_ratio"] == pytest.approx(STOPPED_RATIO, rel=0.25)
    assert covers(pair, STOPPED_RATIO)


def test_an_effect_that_comes_as_each_course_ends_is_not_taken_for_stopping(database, results):
    stopped = database.fetch("adr/signals/stopped_at_episodes", z=3)
    assert stopped["drug_concept_id"].to_pylist() == [IDS["scaler"]]


def test_the_interval_allows_for_an_indication_that_is_seldom_untreated(results):
    assert covers(results.signals.loc["antibiotic", "Cough"], TREATED_RATIO)


def test_a_control_that_is_given_for_the_reaction_does_not_calibrate(results):
    assert results.fit["controls"] == len(HARMLESS)


def test_a_control_that_is_flagged_says_so(database, tmp_path):
    results = score(database, run_id=2, controls=write_pairs(tmp_path / "controls.csv", [("adder", "Rash")]))
    saying = results.signals["reason"].str.contains(cautions.FAILED_CONTROL, regex=False, na=False)
    assert set(results.signals.index[saying]) == {("adder", "Rash")}


def test_a_reaction_that_death_often_follows_says_so(results):
    saying = results.signals["reason"].str.contains(cautions.FATAL, regex=False, na=False)
    assert set(results.signals[saying].index.get_level_values("reaction_name")) == {"Edema"}
