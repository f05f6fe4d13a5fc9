"""Risk scores from models that never saw the patient whom they score."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import issparse

from analytics.data import (
    column,
    dense,
    numeric_matrix,
    record_step,
    require_among,
    require_between,
    working_copy,
)
from analytics.data.alterations import was_missing
from analytics.data.columns import Names, as_names
from analytics.data.features import origins
from analytics.data.patients import PatientKey, patient_numbers
from analytics.data.row_order import canonical_order
from analytics.modelling.classifiers import fit_boosting, fit_logistic
from analytics.modelling.leaks import refuse_imputed_from, refuse_shared_patients, refuse_stand_ins
from analytics.pp.splitting import TRAIN, patient_folds, rows_in
from omop_adapter.errors import InputError

_MODELS = {"logistic": fit_logistic, "boosting": fit_boosting}
# The shares of the rows learnt from that fit a model, and that judge how far to hold it back.
_TUNING_SHARES = np.array([2, 1]) / 3


def predict_risk(
    adata: AnnData,
    outcome: str,
    *,
    features: Names = None,
    model: str = "logistic",
    balanced: bool = False,
    split_key: str | None = None,
    folds: int = 5,
    patient_key: PatientKey = None,
    layer: str | None = None,
    key_added: str = "risk",
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Write each row's probability of a 0/1 `outcome` to `obs[key_added]`.

    No row is scored by a model that saw its patient: the model is fitted on the other `folds` or, for the
    test rows of `split_key`, on all training rows. `model` is "logistic" or "boosting"; its penalty or number
    of trees is chosen on a third of those patients. Missing features get the mean of the rows learnt from;
    rows without an outcome are scored and not learnt from. `balanced` weighs both outcomes alike, which
    suits a threshold of 0.5, but then the score is no longer a probability.

    `features` defaults to all but the outcome and a store's other outcomes, such as length of stay. One that
    gives the outcome away is refused, or only warned of if it was named.
    """
    require_among("model", model, _MODELS)
    require_between("folds", folds, 2, 100)
    truth, names = binary_column(adata, outcome, layer), _predictors(adata, outcome, features)
    order = canonical_order(adata)
    truth, values = order.arranged(truth), order.arranged(numeric_matrix(adata, names, layer))
    values = dense(values) if model == "boosting" else values.tocsr() if issparse(values) else values
    refuse_imputed_from(adata, outcome, names, layer)
    refuse_stand_ins(values, names, truth, outcome, only_warn=features is not None)
    patients = order.arranged(patient_numbers(adata, patient_key))
    is_training = order.arranged(rows_in(adata, split_key, TRAIN))
    refuse_shared_patients(patients, is_training, split_key)

    def divided(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return patient_folds(pd.factorize(patients[rows], sort=True)[0], truth[rows], shares, random_state)

    fold = np.full(adata.n_obs, -1)
    fold[is_training] = divided(is_training, np.full(folds, 1 / folds))
    scores = np.empty(adata.n_obs)
    for each in np.unique(fold):
        scored = fold == each
        learnt = is_training & ~scored & ~np.isnan(truth)
        if len(np.unique(truth[learnt])) < 2:
            raise InputError(f"Too few patients have each value of {outcome!r} to learn from.")
        is_aside = divided(learnt, _TUNING_SHARES) == 1
        predict = _MODELS[model](values[learnt], truth[learnt], is_aside, balanced, random_state)
        scores[scored] = predict(values[scored])
    adata = working_copy(adata, copy)
    adata.obs[key_added] = order.restored(scores)
    settings = {"outcome": outcome, "features": names, "model": model, "balanced": balanced, "layer": layer}
    splitting = {"split_key": split_key, "folds": folds, "patient_key": patient_key}
    record_step(
        adata, "predict_risk", **settings, **splitting, key_added=key_added, random_state=random_state
    )
    return adata if copy else None


def binary_column(adata: AnnData, name: str, layer: str | None = None) -> np.ndarray:
    """A column of 0 and 1, or of false and true, as floats. An imputed outcome is no outcome."""
    values = column(adata, name, layer)
    if not values.dropna().isin([0, 1, False, True]).all():
        raise InputError(f"{name!r} must hold only 0 and 1, or false and true. Derive such a column first.")
    known = values.astype("Float64").to_numpy(float, na_value=np.nan)
    return np.where(was_missing(adata, name, layer), np.nan, known)


def _predictors(adata: AnnData, outcome: str, features: Names) -> list[str]:
    origin = pd.Series(origins(adata), adata.var_names)
    is_outcome = (origin == origin.get(outcome, outcome)).to_numpy()
    if features is None:
        is_later = np.asarray(adata.var.get("domain", "") == "outcome")
        names = list(adata.var_names[~is_outcome & ~is_later])
    else:
        names = [each for name in as_names(features) for each in list(origin.index[origin == name]) or [name]]
    if not names or set(names) & set(adata.var_names[is_outcome]):
        raise InputError(f"features must name at least one feature, and not the outcome {outcome!r}.")
    return names
