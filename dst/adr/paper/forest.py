"""One random forest per reaction: is it this reaction, or another, that belongs to this day and drug?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from dst.adr.credibility.index import PARTS, fit_index
from dst.adr.paper.folds import MIN_PATIENTS
from omop_adapter.workers import map_on_cores

DEMOGRAPHICS = ["age", "female"]
FOREST = {"n_estimators": 40, "max_depth": 10, "min_samples_leaf": 10, "max_features": 0.3}


class ReactionForests:
    """Forests on the drugs taken, demographics, the given parts and the index made of those parts.

    A reaction and the rest weigh the same in training, so a probability of one half says nothing.
    """

    def __init__(
        self, training: pd.DataFrame, drug_names: list[str], seed: int, parts: Sequence[str] = PARTS
    ) -> None:
        self._drug_count = len(drug_names)
        self._parts = list(parts)
        self.feature_names = [*(f"takes {name}" for name in drug_names), *DEMOGRAPHICS]
        if parts:
            self.feature_names += [*parts, "credibility"]
        if parts and len(training):
            own = training[_occurred(training)]
            self._index = fit_index(own[self._parts].cov().to_numpy())
        usable = {
            reaction: rows
            for reaction, rows in training.groupby("reaction_concept_id")
            if rows.loc[~_occurred(rows), "person_id"].nunique() >= MIN_PATIENTS
        }
        grown = map_on_cores(lambda rows: self._grow(rows, seed), list(usable.values()))
        self.forests = dict(zip(usable, grown, strict=True))

    def features(self, rows: pd.DataFrame) -> np.ndarray:
        taken = rows["regimen"].to_numpy()[:, None] >> np.arange(self._drug_count) & 1
        columns = [taken, rows[DEMOGRAPHICS].to_numpy(float)]
        if self._parts:
            parts = rows[self._parts].to_numpy(float)
            columns += [parts, parts @ self._index.weights]
        return np.column_stack(columns).astype(np.float32)

    def predict(self, rows: pd.DataFrame) -> pd.Series:
        """Each row's probability; NaN where its reaction had too few patients for a forest."""
        probability = pd.Series(np.nan, index=rows.index)
        for reaction, asked in rows.groupby("reaction_concept_id"):
            if reaction in self.forests:
                probability[asked.index] = self.forests[reaction].predict_proba(self.features(asked))[:, 1]
        return probability

    def _grow(self, rows: pd.DataFrame, seed: int) -> RandomForestClassifier:
        forest = RandomForestClassifier(**FOREST, class_weight="balanced", random_state=seed)
        return forest.fit(self.features(rows), _occurred(rows))


def _occurred(rows: pd.DataFrame) -> pd.Series:
    return rows["reaction_concept_id"] == rows["observed_concept_id"]
