"""How well a prediction serves each group, and thresholds that even this out."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from analytics.data import column, patient_groups, record_step, require_among, require_numeric, working_copy
from analytics.data.checks import listed
from analytics.data.groups import group_name
from analytics.data.patients import PatientKey
from analytics.data.row_order import canonical_order
from analytics.modelling.thin_evidence import FEW_PATIENTS
from analytics.pp.splitting import TEST, TRAIN, rows_in
from analytics.tl.risk import binary_column
from omop_adapter.errors import InputError

OVERALL, UNKNOWN = "(all)", "(missing)"
CONSTRAINTS = (
    "demographic_parity",
    "equalized_odds",
    "false_negative_rate_parity",
    "false_positive_rate_parity",
    "true_negative_rate_parity",
    "true_positive_rate_parity",
)
_MOST_GROUPS = 200
_Z = ndtri(0.975)


def metrics_by_group(
    adata: AnnData,
    outcome: str,
    prediction: str,
    groupby: str,
    *,
    threshold: float = 0.5,
    split_key: str | None = None,
    patient_key: PatientKey = None,
) -> pd.DataFrame:
    """Error rates of a score or a 0/1 decision, for each group and for "(all)".

    A score of `threshold` or more is a positive call. With `split_key` only the test rows count. Rows without
    an outcome or prediction are counted in `left_out`; those without a group form "(missing)". Each rate has
    a 95% Wilson interval, widened for repeated rows of a patient.

    The table is also written to `uns["metrics_by_group"][prediction]`.
    """
    patients = patient_groups(adata, patient_key)
    rows = _rows(adata, outcome, prediction, groupby)
    rows["patient"] = np.arange(adata.n_obs) if patients is None else patients
    rows = rows[rows_in(adata, split_key, TEST)]
    parts = [*rows.groupby("group", observed=True), (OVERALL, rows)]
    table = pd.DataFrame([_metrics(part, threshold) for _, part in parts], [name for name, _ in parts])
    table = table.rename_axis("group")
    adata = working_copy(adata, False)
    adata.uns["metrics_by_group"] = {**adata.uns.get("metrics_by_group", {}), prediction: table.copy()}
    settings = {"outcome": outcome, "prediction": prediction, "groupby": groupby, "threshold": threshold}
    record_step(adata, "metrics_by_group", **settings, split_key=split_key, patient_key=patient_key)
    return table


def _rows(adata: AnnData, outcome: str, score: str, groupby: str) -> pd.DataFrame:
    scores, groups = column(adata, score), column(adata, groupby).astype("category")
    require_numeric(scores.to_frame())
    groups = groups.cat.remove_unused_categories()
    if len(groups.cat.categories) > _MOST_GROUPS:
        raise InputError(f"{groupby!r} has over {_MOST_GROUPS} groups. Merge or bin its values first.")
    names = [*map(group_name, groups.cat.categories), UNKNOWN]
    columns = {
        "truth": binary_column(adata, outcome),
        "score": scores.to_numpy(float, na_value=np.nan),
        "group": pd.Categorical(np.array(names, object)[groups.cat.codes], list(dict.fromkeys(names))),
    }
    return pd.DataFrame(columns)


def _metrics(given: pd.DataFrame, threshold: float) -> dict[str, float]:
    rows = given.dropna()
    truth, called, patients = rows["truth"] == 1, rows["score"] >= threshold, rows["patient"]
    metrics: dict[str, float] = {"rows": len(rows), "left_out": len(given) - len(rows), "cases": truth.sum()}
    rates = {
        "selection_rate": called,
        "false_negative_rate": ~called[truth],
        "false_positive_rate": called[~truth],
        "precision": truth[called],
    }
    for name, hits in rates.items():
        metrics |= dict(zip((name, f"{name}_lower", f"{name}_upper"), _rate(hits, patients), strict=True))
    metrics["balanced_accuracy"] = 1 - (metrics["false_negative_rate"] + metrics["false_positive_rate"]) / 2
    metrics["auc"] = roc_auc_score(truth, rows["score"]) if truth.nunique() == 2 else np.nan
    return metrics


def _rate(hits: pd.Series, patients: pd.Series) -> tuple[float, float, float]:
    """A share and its Wilson interval, on the number of independent rows that the patients are worth."""
    if hits.empty:
        return np.nan, np.nan, np.nan
    share, patients = hits.mean(), patients[hits.index]
    variance = ((hits - share).groupby(patients).sum() ** 2).sum() / len(hits) ** 2
    count = patients.nunique()
    if count >= FEW_PATIENTS and variance > 1e-18:
        count = min(len(hits), share * (1 - share) / variance)
    centre = share + _Z**2 / (2 * count)
    reach = _Z * np.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2)
    lower, upper = np.clip(np.array([centre - reach, centre + reach]) / (1 + _Z**2 / count), 0, 1)
    return share, lower, upper


class _GivenScores(BaseEstimator):
    """Lets fairlearn read scores that are already there."""

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, *_: Any) -> _GivenScores:
        return self

    def predict(self, scores: Any) -> np.ndarray:
        return np.asarray(scores)[:, 0]


def mitigate_thresholds(
    adata: AnnData,
    outcome: str,
    score: str,
    groupby: str,
    *,
    constraints: str = "false_negative_rate_parity",
    objective: str = "balanced_accuracy_score",
    split_key: str | None = "split",
    key_added: str = "decision",
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Choose each group's threshold on the training rows so that `constraints` holds (Hardt et al. 2016).

    Writes the 0/1 calls for all rows to `obs[key_added]` and the rules to `uns[key_added + "_thresholds"]`.
    Exact parity takes a lottery between two thresholds, which `random_state` fixes.
    """
    from fairlearn.postprocessing import ThresholdOptimizer

    require_among("constraints", constraints, CONSTRAINTS)
    require_among("objective", objective, ("balanced_accuracy_score", "accuracy_score"))
    rows = _rows(adata, outcome, score, groupby).astype({"group": str})
    rows, is_training = map(canonical_order(adata).arranged, (rows, rows_in(adata, split_key, TRAIN)))
    train, scored = rows[is_training].dropna(), rows.dropna(subset="score")
    outcomes = train.groupby("group")["truth"].nunique().reindex(scored["group"].unique(), fill_value=0)
    if len(thin := outcomes.index[outcomes < 2]):
        raise InputError(
            f"The training rows of {listed(thin)} in {groupby!r} lack one value of {outcome!r}, so no "
            "threshold can be chosen there. Merge the group with another, or drop its rows."
        )
    optimiser = ThresholdOptimizer(
        estimator=_GivenScores(),
        constraints=constraints,
        objective=objective,
        prefit=True,
        predict_method="predict",
    )
    optimiser.fit(
        train[["score"]].to_numpy(), train["truth"].to_numpy(), sensitive_features=train["group"].to_numpy()
    )
    calls = np.full(adata.n_obs, np.nan)
    calls[scored.index] = optimiser.predict(
        scored[["score"]].to_numpy(), sensitive_features=scored["group"].to_numpy(), random_state=random_state
    )
    adata = working_copy(adata, copy)
    adata.obs[key_added] = calls
    rules = optimiser.interpolated_thresholder_.interpolation_dict
    described = pd.DataFrame([_described(rule) for rule in rules.values()], list(map(str, rules)))
    adata.uns[f"{key_added}_thresholds"] = described.rename_axis("group")
    settings = {"outcome": outcome, "score": score, "groupby": groupby, "split_key": split_key}
    goal = {"constraints": constraints, "objective": objective}
    record_step(
        adata, "mitigate_thresholds", **settings, **goal, key_added=key_added, random_state=random_state
    )
    return adata if copy else None


def _described(rule: Any) -> dict[str, float]:
    return {
        "threshold": rule.operation0.threshold,
        "other_threshold": rule.operation1.threshold,
        "chance_of_other": rule.p1,
        "chance_of_ignoring_score": rule.get("p_ignore", 0.0),
    }
