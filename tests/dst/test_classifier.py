import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from dst import EvidenceClassifier, EvidenceError


def two_normals(rows=2000, share=0.5):
    """Two independent readings, each shifted by 1.5 in the positive class."""
    rng = np.random.default_rng(0)
    labels = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, 2)) + 1.5 * labels[:, None], labels


@pytest.mark.slow
def test_follows_scikit_learns_conventions():
    results = check_estimator(EvidenceClassifier(folds=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_probabilities_are_near_the_true_posterior(share):
    readings, labels = two_normals(share=share)
    truth = expit(1.5 * (readings - 0.75).sum(axis=1) + np.log(share / (1 - share)))
    found = EvidenceClassifier().fit(readings, labels).predict_proba(readings)[:, 1]
    assert np.abs(found - truth).mean() < 0.05


def test_missing_evidence_is_ignorance():
    readings, labels = two_normals(share=0.2)
    readings[::7, 0] = np.nan
    model = EvidenceClassifier().fit(readings, labels)
    rows = [[2, 2], [2, np.nan], [np.nan, np.nan]]
    both, one, none = model.predict_mass(rows).mass(...)
    assert both < one < none == pytest.approx(1)
    assert model.predict_proba(rows)[2, 1] == pytest.approx(labels.mean())


def test_a_repeated_column_makes_it_no_surer_than_one_reading_allows():
    readings, labels = two_normals()
    repeated = readings[:, [0] * 5]
    confidence = EvidenceClassifier().fit(repeated, labels).predict_proba(repeated).max(axis=1).mean()
    assert confidence == pytest.approx(ndtr(0.75), abs=0.02)


def test_a_source_that_only_memorises_is_found_unreliable():
    readings, labels = two_normals(600)
    frame = pd.DataFrame({"reading": readings[:, 0], "noise": np.random.default_rng(1).normal(size=600)})
    forest = RandomForestClassifier(10, random_state=0)
    useful, useless = EvidenceClassifier(forest, [["reading"], ["noise"]]).fit(frame, labels).reliabilities_
    assert useless < 0.15 < 0.4 < useful


def test_three_classes():
    assert cross_val_score(EvidenceClassifier(), *load_iris(return_X_y=True), cv=3).mean() > 0.9


@pytest.mark.parametrize("sources", [[[0], [5]], [0, 1], [[]], [["absent"]]])
def test_unknown_columns_are_refused(sources):
    with pytest.raises(EvidenceError, match="A source must be"):
        EvidenceClassifier(sources=sources).fit(*two_normals(20))
