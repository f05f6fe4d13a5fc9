"""The paper's experiment on the Cleveland heart disease data, by repeated cross-validation."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dst.classifier import EvidenceClassifier
from omop_adapter.errors import InputError
from omop_adapter.files.tabular import one_source
from omop_adapter.progress import step

FEATURES = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal".split()  # noqa: SIM905
CATEGORIES = [FEATURES.index(name) for name in ("cp", "restecg", "slope", "thal")]
METRICS = ["accuracy", "precision", "recall", "f1", "roc_auc"]
FOLDS = 5


def heart_experiment(path: str | Path, repeats: int = 5, seed: int = 0) -> pd.DataFrame:
    """One row per model: each metric's mean over the test folds, and the spread of accuracy among them.

    `path` is laid out like UCI's `processed.cleveland.data`.
    """
    if repeats < 1:
        raise InputError(f"repeats must be at least 1, not {repeats}")
    features, diseased = _read(path)
    splits = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=seed)
    models = _models(seed)
    rows = []
    with step("Cross-validating", total=len(models)) as advance:
        for name, model in models.items():
            scores = cross_validate(
                model, features, diseased, cv=splits, scoring=METRICS, error_score="raise"
            )
            means = {metric: scores[f"test_{metric}"].mean() for metric in METRICS}
            rows.append({"model": name, **means, "accuracy_sd": scores["test_accuracy"].std(ddof=1)})
            advance(1)
    return pd.DataFrame(rows)


def _models(seed: int) -> dict[str, object]:
    forest = RandomForestClassifier(min_samples_leaf=3, random_state=seed)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES), remainder=StandardScaler()
    )
    return {
        "evidence, a source per column": EvidenceClassifier(random_state=seed),
        "evidence, one random forest": EvidenceClassifier(forest, [range(len(FEATURES))], random_state=seed),
        "logistic regression": make_pipeline(
            SimpleImputer(strategy="most_frequent", keep_empty_features=True), encode, LogisticRegression()
        ),
    }


def _read(path: str | Path) -> tuple[np.ndarray, np.ndarray]:
    expected = f"{path}: expected no header, and {len(FEATURES) + 1} numbers a line with ? for a missing one"
    try:
        with one_source(path).open() as stream:
            cells = pd.read_csv(stream, header=None, dtype=str, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        raise InputError(f"{expected} ({str(error).strip()})") from None
    if cells.shape[1] != len(FEATURES) + 1:
        raise InputError(f"{expected}, but found {cells.shape[1]} columns")

    cells = cells[(cells != "").any(axis=1)]
    values = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    readable = (np.isfinite(values) | (cells == "?").to_numpy()).all(axis=1) & np.isfinite(values[:, -1])
    if not readable.all():
        raise InputError(f"{expected}, but line {cells.index[readable.argmin()] + 1} differs")
    diseased = (values[:, -1] > 0).astype(int)
    if np.bincount(diseased, minlength=2).min() < FOLDS:
        raise InputError(f"{path}: needs at least {FOLDS} patients with disease and {FOLDS} without")
    return values[:, :-1], diseased
