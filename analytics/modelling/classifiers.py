"""Models of a 0/1 outcome, held back by as much as predicts best on patients kept aside.

With many rare features a fixed penalty learns noise, and its probabilities are worse than the base rate.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit

# Ridge penalties on standardised features, strongest first.
_PENALTIES = np.logspace(4, 0, 9)
_MOST_TREES = 100
# With fewer rows of either outcome on a side, the choice would be chance.
_LEAST_ROWS = 2

Predict = Callable[[Any], np.ndarray]


def fit_logistic(values: Any, truth: np.ndarray, is_aside: np.ndarray, balanced: bool, seed: int) -> Predict:
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    prepare = make_pipeline(
        SimpleImputer(keep_empty_features=True), StandardScaler(with_mean=not issparse(values))
    )
    values, weights = prepare.fit_transform(values), _weights(truth, balanced)
    model = LogisticRegression(max_iter=1000, warm_start=True, random_state=seed)
    if _can_choose(truth, is_aside):
        learnt, aside = ((values[rows], truth[rows], weights[rows]) for rows in (~is_aside, is_aside))
        losses: list[float] = []
        for penalty in _PENALTIES:
            model.set_params(C=1 / penalty, tol=1e-3).fit(*learnt)
            losses.append(_loss(model.decision_function(aside[0]), *aside[1:]))
            if losses[-1] > min(losses):
                break
        model.set_params(C=1 / _PENALTIES[np.argmin(losses)], tol=1e-4)
    model.fit(values, truth, weights)
    return lambda new: expit(model.decision_function(prepare.transform(new)))


def fit_boosting(values: Any, truth: np.ndarray, is_aside: np.ndarray, balanced: bool, seed: int) -> Predict:
    from sklearn.ensemble import HistGradientBoostingClassifier

    weights = _weights(truth, balanced)
    model = HistGradientBoostingClassifier(
        max_iter=_MOST_TREES, max_depth=4, learning_rate=0.05, early_stopping=False, random_state=seed
    )
    if _can_choose(truth, is_aside):
        model.fit(values[~is_aside], truth[~is_aside], weights[~is_aside] if balanced else None)
        stages = model.staged_decision_function(values[is_aside])
        losses = [_loss(each.ravel(), truth[is_aside], weights[is_aside]) for each in stages]
        model.set_params(max_iter=1 + int(np.argmin(losses)))
    model.fit(values, truth, weights if balanced else None)
    return lambda new: expit(model.decision_function(new))


def _weights(truth: np.ndarray, balanced: bool) -> np.ndarray:
    return 0.5 / np.where(truth, truth.mean(), 1 - truth.mean()) if balanced else np.ones(len(truth))


def _can_choose(truth: np.ndarray, is_aside: np.ndarray) -> bool:
    return np.bincount(2 * is_aside + truth.astype(int), minlength=4).min() >= _LEAST_ROWS


def _loss(log_odds: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ (np.logaddexp(0, log_odds) - truth * log_odds))
