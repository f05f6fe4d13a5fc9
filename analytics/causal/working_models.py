"""The models of treatment and outcome that causal estimates are built from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from analytics.causal.sample import Sample
from analytics.data import require_among
from analytics.modelling.newton import Evaluation, maximize, solve
from analytics.modelling.resampling import folds
from omop_adapter.errors import InputError

Predict = Callable[[np.ndarray], np.ndarray]
# Bounds on the chance of treatment. "auto" is 1% and 99% if half are treated, and scales with that share.
Clip = tuple[float, float] | str | None

PARAMETRIC = ("auto", "linear", "logistic")
_TREES = ("gradient_boosting", "random_forest")
_FOLDS = 5
_THINNING = 16


@dataclass(frozen=True)
class WorkingModel:
    """A name from `PARAMETRIC`, "gradient_boosting" or "random_forest"; or a scikit-learn estimator."""

    kind: Any
    seed: int | None = 0

    def __post_init__(self) -> None:
        if not hasattr(self.kind, "fit"):
            require_among("A working model", self.kind, (*PARAMETRIC, *_TREES))

    @property
    def is_flexible(self) -> bool:
        return self.kind not in PARAMETRIC

    def fit(self, features: np.ndarray, target: np.ndarray) -> Predict:
        """The mean of the target given features. "auto" is logistic for a flag, and otherwise linear."""
        if not np.ptp(target):
            return lambda new: np.full(len(new), target[0])
        is_flag = bool(((target == 0) | (target == 1)).all())
        if self.is_flexible:
            estimator = self._estimator(is_flag).fit(features, target)
            return (
                (lambda new: estimator.predict_proba(new)[:, 1])
                if _classifies(estimator)
                else estimator.predict
            )
        if self.kind == "linear" or not is_flag:
            return _fit_linear(features, target)
        return _fit_logistic(features, target)

    def splits(self, sample: Sample) -> list[tuple[Any, Any]]:
        """Rows to fit on and to predict. They differ for a flexible model, which recalls its patients."""
        if not self.is_flexible:
            return [(slice(None), slice(None))]
        fold = folds(sample.patients, len(sample), _FOLDS, np.random.default_rng(self.seed))
        return [(fold != each, fold == each) for each in range(_FOLDS)]

    def _estimator(self, is_flag: bool) -> Any:
        from sklearn import base, ensemble

        if self.kind == "gradient_boosting":
            booster = (
                ensemble.HistGradientBoostingClassifier if is_flag else ensemble.HistGradientBoostingRegressor
            )
            return booster(max_depth=3, early_stopping=False, random_state=self.seed)
        if self.kind == "random_forest":
            forest = ensemble.RandomForestClassifier if is_flag else ensemble.RandomForestRegressor
            return forest(40, min_samples_leaf=10, max_samples=0.5, n_jobs=-1, random_state=self.seed)
        if _classifies(self.kind) and not is_flag:
            raise InputError("A classifier cannot model an outcome other than 0 and 1. Give a regressor.")
        return base.clone(self.kind)


def _classifies(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


def residuals(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    return target - _fit_linear(features, target)(features)


def _fit_linear(features: np.ndarray, target: np.ndarray) -> Predict:
    sums = np.ones(len(features)) @ features
    products = np.block([[len(features), sums], [sums[:, None], features.T @ features]])
    point = solve(products, np.append(target.sum(), target @ features))
    return lambda new: point[0] + new @ point[1:]


def _fit_logistic(features: np.ndarray, target: np.ndarray) -> Predict:
    point = _logistic_coefficients(np.vstack([np.ones(len(features)), features.T]), target)
    return lambda new: expit(point[0] + new @ point[1:])


def _logistic_coefficients(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    def evaluate(point: np.ndarray) -> Evaluation:
        chance = 1 / (1 + np.exp(-(point @ columns)))
        scaled = columns * np.sqrt(chance * (1 - chance))
        return np.log(np.abs(1 - target - chance)).sum(), columns @ (target - chance), scaled @ scaled.T

    start = np.append(np.log(target.mean() / (1 - target.mean())), np.zeros(len(columns) - 1))
    few = target[::_THINNING]
    if min(few.sum(), len(few) - few.sum()) > 50 * len(columns):
        # A fit to some of the rows spares steps on all of them, unless they lack a rare covariate.
        rough = _logistic_coefficients(columns[:, ::_THINNING].copy(), few.copy())
        start = rough if np.abs(rough @ columns).max() < 10 else start
    return maximize(evaluate, start, tolerance=1e-10).point


def is_separable(features: np.ndarray, flag: np.ndarray) -> bool:
    """Whether a plane parts the flagged rows from the others. If none parts a few of them, none parts all."""
    arms = [np.flatnonzero(flag == each) for each in (0, 1)]
    few = np.concatenate([arm[:: len(arm) // 200 + 1] for arm in arms])
    return all(
        np.abs(_fit_logistic(features[rows], flag[rows])(features[rows]) - flag[rows]).max() < 0.01
        for rows in (few, slice(None))
    )


def propensities(sample: Sample, model: WorkingModel) -> np.ndarray:
    """Each row's chance of treatment."""
    scores = np.empty(len(sample))
    for known, unknown in model.splits(sample):
        scores[unknown] = model.fit(sample.covariates[known], sample.treatment[known])(
            sample.covariates[unknown]
        )
    return scores.clip(1e-12, 1 - 1e-12)


def clipped(scores: np.ndarray, sample: Sample, clip: Clip, target: str = "ate") -> np.ndarray:
    if clip is None:
        return scores
    if isinstance(clip, str):
        require_among("clip", clip, ("auto",))
        share = sample.treatment.mean()
        # For the effect on the treated, a row that nobody would treat rightly gets no weight.
        clip = (share / 50 if target == "ate" else 0, 1 - (1 - share) / 50)
    if not 0 <= clip[0] < clip[1] <= 1:
        raise InputError(f"clip must be a lower and an upper chance, such as (0.01, 0.99), not {clip!r}.")
    return scores.clip(*clip)


def outcomes_by_arm(sample: Sample, model: WorkingModel, *, held_out: bool = False) -> np.ndarray:
    """Each row's expected outcome without and with treatment, from a model for each arm."""
    expected = np.empty((2, len(sample)))
    for known, unknown in model.splits(sample) if held_out else [(slice(None), slice(None))]:
        for arm in (0, 1):
            members = np.arange(len(sample))[known][sample.treatment[known] == arm]
            if not len(members):
                raise InputError(
                    "Too few patients are in one arm to hold any out. Use a linear or logistic model."
                )
            predict = model.fit(sample.covariates.T.take(members, axis=1).T, sample.outcome[members])
            expected[arm, unknown] = predict(sample.covariates[unknown])
    return expected


def outcomes_jointly(sample: Sample, model: WorkingModel) -> np.ndarray:
    """As `outcomes_by_arm`, from one model that has the treatment as a feature."""
    features = np.vstack([sample.treatment, sample.covariates.T]).T
    predict, expected = model.fit(features, sample.outcome), np.empty((2, len(sample)))
    for arm in (0, 1):
        features[:, 0] = arm
        expected[arm] = predict(features)
    return expected
