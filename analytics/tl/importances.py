"""Which features a model needs to predict an outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import ensemble, linear_model, metrics, preprocessing, svm
from sklearn.inspection import permutation_importance

from analytics.data import (
    CATEGORICAL,
    column,
    dense,
    feature_types,
    numeric_matrix,
    record_step,
    require_among,
    require_between,
    require_complete,
    require_varying,
    var_positions,
    working_copy,
)
from analytics.data.alterations import was_missing
from analytics.data.columns import PATIENT_KEY, Names, as_floats
from analytics.data.features import inferred_type, origins
from analytics.data.patients import PatientKey, patient_numbers
from analytics.data.row_order import canonical_order
from analytics.modelling.leaks import imputer_that_saw, with_plain_fills
from analytics.pp.splitting import patient_folds
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_ROWS_PER_TREE = 20_000


def rank_features_supervised(
    adata: AnnData,
    predicted_feature: str,
    *,
    model: str = "rf",
    input_features: Names = "all",
    layer: str | None = None,
    test_split_size: float = 0.2,
    key_added: str = "feature_importances",
    feature_scaling: str | None = "standard",
    importance: str = "model",
    percent_output: bool = False,
    verbose: bool = False,
    return_score: bool = False,
    patient_key: PatientKey = None,
    random_state: int = 0,
    **options: Any,
) -> float | None:
    """Fit a random forest ("rf"), a "regression" or a linear "svm" to a feature or a column of `obs`.

    All the rows of a patient fall on one side of the split. The outcome's own indicators are not inputs.
    Rows with an imputed outcome are left out, and inputs that were imputed with its help count as their mean.
    `importance` is "model", the forest's impurity decrease or the coefficients, or "permutation", the loss of
    held-out score when a feature is shuffled. `options` go to scikit-learn's model.

    Writes `var[key_added]`, and the held-out scores to `uns[key_added]`. `return_score` gives accuracy or R².
    """
    require_among("model", model, ("rf", "regression", "svm"))
    require_among("feature_scaling", feature_scaling, ("standard", "minmax", None))
    require_among("importance", importance, ("model", "permutation"))
    require_between("test_split_size", test_split_size, 0.01, 0.99)
    adata = working_copy(adata, False)
    outcome, is_category = _outcome(adata, predicted_feature, layer)
    names = _inputs(adata, input_features, [predicted_feature, patient_key or PATIENT_KEY])
    values = numeric_matrix(adata, names, layer, complete=True)

    order = canonical_order(adata)
    values, outcome, patients = map(order.arranged, (values, outcome, patient_numbers(adata, patient_key)))
    if imputer_that_saw(adata, predicted_feature, layer):
        values = with_plain_fills(adata, values, names, layer, order)
    shares = np.array([1 - test_split_size, test_split_size])
    classes = outcome if is_category else np.zeros(adata.n_obs, int)
    is_test = patient_folds(patients, classes, shares, random_state) == 1
    if not (is_known := ~order.arranged(was_missing(adata, predicted_feature, layer))).all():
        values, outcome, is_test = values[is_known], outcome[is_known], is_test[is_known]
    if is_test.sum() < 2 or len(np.unique(outcome[~is_test])) < 2:
        raise InputError(f"There are too few patients to both learn {predicted_feature!r} and test it.")
    train, test = values[~is_test], values[is_test]
    if model != "rf" and feature_scaling:
        scaler = _scaler(feature_scaling, issparse(values)).fit(train)
        train, test = scaler.transform(train), scaler.transform(test)
    fitted = _estimator(model, is_category, train.shape, random_state, options).fit(train, outcome[~is_test])

    scoring = "balanced_accuracy" if is_category else "r2"
    if importance == "permutation":
        shuffled = permutation_importance(
            fitted, dense(test), outcome[is_test], scoring=scoring, random_state=random_state
        )
        weights = shuffled.importances_mean
    elif model == "rf":
        weights = fitted.feature_importances_
    else:
        by_class = np.atleast_2d(fitted.coef_)
        weights = by_class[0] if len(by_class) == 1 else np.abs(by_class).mean(axis=0)
    if percent_output:
        weights = 100 * np.abs(weights) / np.abs(weights).sum()
    predicted = fitted.predict(test)
    measures = ("accuracy", "balanced_accuracy") if is_category else ("r2",)
    scores = {
        name: float(getattr(metrics, f"{name}_score")(outcome[is_test], predicted)) for name in measures
    }

    params = {"predicted_feature": predicted_feature, "model": model, "importance": importance}
    adata.var[key_added] = pd.Series(weights, names, float)
    adata.uns[key_added] = {"params": params, "scores": scores, "test_rows": int(is_test.sum())}
    record_step(
        adata,
        "rank_features_supervised",
        **params,
        test_split_size=test_split_size,
        options=options,
        random_state=random_state,
    )
    if verbose:
        print(
            ", ".join(f"{name} {score:.2f}" for name, score in scores.items()),
            f"on {is_test.sum():,} held-out rows",
        )
    return scores[measures[0]] if return_score else None


def _outcome(adata: AnnData, name: str, layer: str | None) -> tuple[np.ndarray, bool]:
    cells = column(adata, name, layer)
    require_complete(cells.to_frame())
    require_varying(cells.to_frame())
    declared = None if name in adata.obs else feature_types(adata, layer)[name]
    if CATEGORICAL in (declared, inferred_type(cells)):
        return pd.factorize(cells, sort=True)[0], True
    return as_floats(cells), False


def _inputs(adata: AnnData, wanted: Names, left_out: list[str]) -> pd.Index:
    origin = pd.Series(origins(adata), adata.var_names)
    is_leak = origin.isin([*left_out, *origin[adata.var_names.isin(left_out)]]).to_numpy()
    positions = var_positions(adata, None if isinstance(wanted, str) and wanted == "all" else wanted)
    if is_leak[positions].all():
        raise InputError("No input is left besides the outcome. Name some in input_features.")
    return adata.var_names[positions[~is_leak[positions]]]


def _scaler(kind: str, is_sparse: bool) -> Any:
    if kind == "standard":
        return preprocessing.StandardScaler(with_mean=not is_sparse)
    return preprocessing.MaxAbsScaler() if is_sparse else preprocessing.MinMaxScaler()


def _estimator(
    model: str, is_category: bool, shape: tuple[int, int], seed: int, options: dict[str, Any]
) -> Any:
    settings: dict[str, Any] = {"random_state": seed}
    if model == "rf":
        kind = ensemble.RandomForestClassifier if is_category else ensemble.RandomForestRegressor
        # Breiman's defaults for regression: smaller leaves and more features cost much and add little.
        settings |= {} if is_category else {"max_features": 1 / 3, "min_samples_leaf": 5}
        settings |= {"n_jobs": -1, "max_samples": min(shape[0], _MOST_ROWS_PER_TREE)}
    elif model == "svm":
        kind = svm.LinearSVC if is_category else svm.LinearSVR
        settings |= {} if is_category else {"loss": "squared_epsilon_insensitive", "dual": False}
    else:
        kind = linear_model.LogisticRegression if is_category else linear_model.LinearRegression
        settings = {"max_iter": 1_000} if is_category else {}
    return kind(**settings | options)
