"""Splits patients so that nothing computed from a row's reaction is used to predict it.

Of five folds, two give the statistics behind the credibility parts, two train the forests, and one is
scored. The roles rotate. Training rows and scored rows are thus equally foreign to the statistics.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dst.adr.credibility.network import fit_network
from dst.adr.credibility.scoring import measure_parts
from omop_adapter.database import Database
from omop_adapter.progress import step

FOLDS = 5
# A regimen's bits must fit the whole numbers that a double holds exactly.
COMMON_DRUGS = 50
TRAINING_EPISODES = 1000
MIN_PATIENTS = 20


@dataclass(frozen=True)
class Fold:
    """One rotation. Its `rows` hold only until the next one, which fits the network anew."""

    db: Database
    scored: int

    @property
    def statistics_folds(self) -> list[int]:
        return [(self.scored + offset) % FOLDS for offset in (1, 2)]

    @property
    def training_folds(self) -> list[int]:
        return [(self.scored + offset) % FOLDS for offset in (3, 4)]

    def training_rows(self) -> pd.DataFrame:
        return self.rows(
            "paper/training_questions",
            folds=self.training_folds,
            episodes=TRAINING_EPISODES,
            min_patients=MIN_PATIENTS,
        )

    def rows(self, questions: str, **parameters: Any) -> pd.DataFrame:
        """The forest's rows for a query of cases, each paired with a reaction to ask about."""
        self.db.materialize("work.question", questions, **parameters)
        # A lab value can be what defines the reaction, so the event's own day is kept from the forest.
        measure_parts(self.db, "work.question", lab_lag_days=1)
        return self.db.fetch("paper/rows").to_pandas()


def split_patients(db: Database, seed: int) -> list[str]:
    """Make work.paper_case, and return the names of the drugs in its `regimen`, lowest bit first."""
    db.materialize("work.common_drug", "paper/common_drugs", count=COMMON_DRUGS)
    db.materialize("work.patient_fold", "paper/patient_folds", seed=seed, folds=FOLDS)
    db.materialize("work.paper_case", "paper/cases", seed=seed)
    return db.read("work.common_drug").sort_by("slot")["drug_name"].to_pylist()


def rotate(db: Database, seed: int) -> Iterator[Fold]:
    """Each rotation in turn, with the network fitted on its statistics folds."""
    with step("Rotating the folds", total=FOLDS) as advance:
        for scored in range(FOLDS):
            fold = Fold(db, scored)
            db.materialize("work.fold_record", "paper/fold_records", folds=fold.statistics_folds)
            fit_network(db, seed, records="work.fold_record")
            yield fold
            advance(1)
