"""A small hospital drawn day by day, in which each reaction sets one trap."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dst.adr.engine import score_reactions
from dst.adr.settings import AdrSettings
from omop_adapter.events import build_events
from tests.support import add_rows, day

DAYS = 600
BASELINE = 0.0005
DRUGS = [
    *("adder", "bystander", "scaler", "antibiotic", "remedy", "infusion", "twin", "othertwin"),
    *("tied", "ward", "left", "right", "early", "idle"),
]
REACTIONS = [
    *("Rash", "Headache", "Cough", "Nausea", "Dizziness", "Diarrhea"),
    *("Fatigue", "Insomnia", "Constipation", "Pruritus", "Edema"),
]
DISEASES = ["Pneumonia", "Cellulitis", "Osteoarthritis"]
IDS = {name: 1_800_000_000 + number for number, name in enumerate(DRUGS + REACTIONS + DISEASES)}
CAUSAL = {("adder", "Rash"), ("scaler", "Headache"), ("infusion", "Dizziness")}
ADDED_RASH, HEADACHE_RATIO = 0.012, 8
INPATIENT = 9201


class Hospital:
    def __init__(self, patients, seed=0):
        self.rng, self.patients = np.random.default_rng(seed), patients
        self.courses, self.conditions = [], []
        self.frailty = self.rng.gamma(3, 1 / 3, (patients, 1))

        rash = self.course("adder", self.onsets(0.4), 10)
        self.course("bystander", self.some(rash, 0.7), 10)
        self.course("bystander", self.onsets(0.1), 10)
        self.reaction("Rash", BASELINE + ADDED_RASH * self.during(rash, 1, 14))

        dose = self.course("scaler", self.onsets(0.6), 1)
        self.reaction("Headache", BASELINE * np.where(self.during(dose, 15, 45), HEADACHE_RATIO, 1))

        flare = self.diagnosis("Pneumonia", self.onsets(0.5))
        self.course("antibiotic", self.some(flare, 0.6) + self.rng.integers(0, 3, patients), 7)
        self.reaction("Cough", BASELINE + 0.02 * self.during(flare, 0, 14))

        nausea = self.reaction("Nausea", 2 * BASELINE)
        self.courses += [
            ("remedy", person, at, at + 2) for person, at in nausea[self.rng.random(len(nausea)) < 0.5]
        ]

        infusion = self.course("infusion", self.some(self.diagnosis("Cellulitis", self.onsets(0.8)), 0.5), 1)
        second_dose = self.course("infusion", infusion + 21, 1)
        self.reaction(
            "Dizziness", BASELINE + 0.08 * (self.during(infusion, 0, 0) | self.during(second_dose, 0, 0))
        )

        regimen = self.course("othertwin", self.course("twin", self.onsets(0.3), 14), 14)
        self.reaction("Diarrhea", BASELINE + 0.015 * self.during(regimen, 1, 14))

        tied = self.course("tied", self.diagnosis("Osteoarthritis", self.onsets(0.4)), 1)
        self.reaction("Fatigue", BASELINE + 0.004 * self.during(tied, 8, 60))

        self.admissions = self.onsets(0.5)
        self.course("ward", self.some(self.admissions, 0.7) + 1, 7)
        self.reaction("Insomnia", BASELINE + 0.025 * self.during(self.admissions, 0, 8))

        left = self.course("left", self.onsets(0.7), 60)
        right = self.course(
            "right", np.where(self.rng.random(patients) < 0.3, left + 20, self.onsets(0.6)), 60
        )
        self.reaction("Constipation", BASELINE + 0.01 * self.during(left, 0, 59) * self.during(right, 0, 59))

        prodrome = self.course("early", self.onsets(0.5), 14)
        self.reaction("Pruritus", BASELINE + 0.006 * self.during(prodrome, -20, 14))
        self.course("idle", self.onsets(0.8), 90)

    def onsets(self, share):
        """A day for each patient, or NaN."""
        return self.some(self.rng.integers(30, DAYS - 100, self.patients).astype(float), share)

    def some(self, onsets, share):
        return np.where(self.rng.random(self.patients) < share, onsets, np.nan)

    def during(self, onsets, first, last):
        lag = np.arange(DAYS) - onsets[:, None]
        return (lag >= first) & (lag <= last)

    def course(self, drug, onsets, length):
        self.courses += [(drug, person, at, at + length - 1) for person, at in self._dated(onsets)]
        return onsets

    def diagnosis(self, disease, onsets):
        self.conditions += [(disease, person, at) for person, at in self._dated(onsets)]
        return onsets

    def reaction(self, name, hazard):
        episodes = np.argwhere(self.rng.random((self.patients, DAYS)) < self.frailty * hazard)
        self.conditions += [(name, person, at) for person, at in episodes]
        return episodes

    def load(self, db, shuffle=False):
        def add(table, columns, rows):
            order = self.rng.permutation(len(rows)) if shuffle else range(len(rows))
            add_rows(db, table, columns, *(rows[at] for at in order))

        people = range(self.patients)
        add(
            "cdm.concept",
            "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept",
            [
                (
                    IDS[name],
                    name,
                    *(
                        ("Drug", "RxNorm", "Ingredient")
                        if name in DRUGS
                        else ("Condition", "Ours", "Finding")
                    ),
                    "S",
                )
                for name in IDS
            ],
        )
        add("cdm.person", "person_id year_of_birth", [(each, 1940 + each % 50) for each in people])
        add(
            "cdm.observation_period",
            "observation_period_id person_id observation_period_start_date observation_period_end_date",
            [(each, each, day(0), day(DAYS - 1)) for each in people],
        )
        stays = self._dated(self.admissions)
        add(
            "cdm.visit_occurrence",
            "visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date",
            [(person, person, INPATIENT, day(at), day(at + 8)) for person, at in stays],
        )
        add(
            "cdm.drug_exposure",
            "drug_exposure_id person_id drug_concept_id drug_exposure_start_date drug_exposure_end_date",
            [
                (number, int(person), IDS[drug], day(int(start)), day(int(end)))
                for number, (drug, person, start, end) in enumerate(self.courses)
            ],
        )
        # Edema is only ever billed.
        bills = [
            (-1 - person, person, IDS["Edema"], day(at), day(at + 8), person) for person, at in stays[::3]
        ]
        add(
            "cdm.condition_occurrence",
            "condition_occurrence_id person_id condition_concept_id "
            "condition_start_date condition_end_date visit_occurrence_id",
            bills
            + [
                (number, int(person), IDS[name], day(int(at)), None, None)
                for number, (name, person, at) in enumerate(self.conditions)
            ],
        )
        add(
            "results.fact_detail",
            "source_table source_id person_id precision",
            [("condition_occurrence", number, person, "stay") for number, person, *_ in bills],
        )

    def _dated(self, onsets):
        return [(int(person), int(onsets[person])) for person in np.flatnonzero(~np.isnan(onsets))]


def score(db, run_id=1, **settings):
    build_events(db)
    score_reactions(db, run_id, AdrSettings(baselines=False, **settings))
    return Results(db, run_id)


def frame(table: pa.Table, *index) -> pd.DataFrame:
    return table.to_pandas().set_index(list(index)).sort_index()


class Results:
    def __init__(self, db, run_id):
        def read(table, *index):
            rows = frame(db.read(f"results.all_{table}"), *index)
            return rows[rows["run_id"] == run_id].drop(columns="run_id")

        self.signals = read("adr_signal", "drug_name", "reaction_name")
        self.episodes = read("adr_episode", "episode_id")
        self.cases = read("adr_case", "episode_id", "drug_name")
        self.evidence = read("adr_evidence", "drug_name", "reaction_name", "source")
        self.interactions = read("adr_interaction", "drug_name", "other_drug_name", "reaction_name")
        self.model = read("adr_model", "term")
        self.fit = read("adr_fit", "episodes").iloc[0]

    @property
    def flagged(self):
        return set(self.signals.index[self.signals["is_signal"]])


def write_pairs(path, pairs):
    rows = [f"{IDS[drug]},{IDS[reaction]}" for drug, reaction in pairs]
    path.write_text("\n".join(["drug_concept_id,reaction_concept_id", *rows]))
    return (path,)
