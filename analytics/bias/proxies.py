"""Which features a forest predicts from a sensitive variable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.bias.sensitive import Sensitive
from analytics.data import dense
from analytics.data.features import origins
from analytics.data.patients import patient_numbers
from analytics.data.row_order import canonical_order
from analytics.pp.splitting import patient_folds

_SAMPLE_ROWS = 3_000
_TREES = 24
_LEAST_TRAINING_ROWS = 20


def forest_importances(
    adata: AnnData, values: Any, variables: Sequence[Sensitive], targets: np.ndarray, random_state: int
) -> Iterator[tuple[str, str, float, float]]:
    """For each target feature and variable: its share of the forest's importance, and the held-out R²."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.metrics import r2_score

    rows = canonical_order(adata).sample(_SAMPLE_ROWS, random_state)
    folds = patient_folds(patient_numbers(adata), np.zeros(adata.n_obs), np.full(5, 0.2), random_state)
    is_held_out = folds[rows] == 0
    outside = {each.name: each.as_columns().to_numpy()[rows] for each in variables if not len(each.positions)}
    sample = np.hstack([dense(values[rows]), *outside.values()]).astype(np.float32)
    sample[np.isinf(sample)] = np.nan
    origin = np.array([*origins(adata), *(name for name, block in outside.items() for _ in block.T)], object)
    owned = {each.name: each.positions if len(each.positions) else origin == each.name for each in variables}
    varies = pd.DataFrame(sample).nunique().to_numpy() > 1

    for target in targets[varies[targets]]:
        # The other indicators of its own variable would give the answer away.
        predictors = np.flatnonzero(varies & (origin != origin[target]))
        is_known = ~np.isnan(sample[:, target])
        train, test = sample[is_known & ~is_held_out], sample[is_known & is_held_out]
        if not len(predictors) or len(train) < _LEAST_TRAINING_ROWS or len(test) < 2:
            continue
        forest = ExtraTreesRegressor(_TREES, min_samples_leaf=5, max_features=0.5, random_state=random_state)
        forest.fit(train[:, predictors], train[:, target])
        score = r2_score(test[:, target], forest.predict(test[:, predictors]))
        importances = np.zeros(len(origin))
        importances[predictors] = forest.feature_importances_
        for name, columns in owned.items():
            if origin[target] not in origin[columns]:
                yield name, adata.var_names[target], importances[columns].sum(), score
