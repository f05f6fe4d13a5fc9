"""A scikit-learn classifier that treats groups of columns as sources of evidence."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dst.errors import EvidenceError
from dst.frame import Frame
from dst.mass import Array, Mass
from dst.rules import dempster

# Below 1, so that no two sources can be in total conflict.
MAX_RELIABILITY = 0.99


class EvidenceClassifier(ClassifierMixin, BaseEstimator):
    """Fits a model to each source, discounts its masses, and combines them by Dempster's rule.

    A source that is missing (NaN) in a row is ignorant there, so nothing is imputed. Reliabilities are
    fitted together, on out-of-fold predictions, so sources that repeat each other share one weight.

    Args:
        estimator: the classifier to clone for each source; by default logistic regression on splines.
        sources: lists of column positions or names; by default each column is a source.
        folds: how many folds give the predictions on which reliabilities are fitted.
        random_state: seeds the folds. `estimator` keeps its own seed.

    Attributes:
        classes_, prior_: the classes and their shares in the training data.
        sources_, estimators_, reliabilities_: each source's columns, model (None if it had too little
            data) and reliability.
    """

    def __init__(
        self,
        estimator: Any = None,
        sources: Sequence[Sequence[int | str]] | None = None,
        folds: int = 3,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.sources = sources
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, targets = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(targets)
        if self.folds < 2:
            raise EvidenceError(f"folds must be at least 2, not {self.folds}.")
        self.classes_, labels = np.unique(targets, return_inverse=True)
        self.prior_ = np.bincount(labels) / len(labels)
        self.sources_ = self._source_columns()
        self.estimators_ = [self._fit_source(values[:, columns], labels) for columns in self.sources_]

        fold = _stratified_folds(labels, self.folds, check_random_state(self.random_state))
        evidence = [self._held_out_evidence(values[:, columns], labels, fold) for columns in self.sources_]
        self.reliabilities_ = self._fit_reliabilities(evidence, labels)
        return self

    def predict_mass(self, X: ArrayLike) -> Mass:
        """A batch of mass functions on `classes_`, for belief, plausibility and ignorance."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        evidence = [
            self._as_mass(self._probabilities(model, values[:, columns]))
            for model, columns in zip(self.estimators_, self.sources_, strict=True)
        ]
        return _combine(evidence, self.reliabilities_)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Class probabilities, with ignorance split by the prior."""
        return self.predict_mass(X).probability(self.prior_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _source_columns(self) -> list[list[int]]:
        positions: dict[int | str, int] = {position: position for position in range(self.n_features_in_)}
        if self.sources is None:
            return [[position] for position in positions.values()]
        positions |= {name: position for position, name in enumerate(getattr(self, "feature_names_in_", ()))}
        for source in self.sources:
            if not isinstance(source, list | tuple | range) or not source or set(source) - positions.keys():
                raise EvidenceError(f"A source must be a list of column positions or names, not {source!r}.")
        return [[positions[column] for column in source] for source in self.sources]

    def _speaks(self, values: Array) -> np.ndarray:
        """The rows for which a source has something that its model can read."""
        reads_gaps = self.estimator is not None and get_tags(self.estimator).input_tags.allow_nan
        known = ~np.isnan(values)
        return known.sum(axis=1) >= (1 if reads_gaps else values.shape[1])

    def _fit_source(self, values: Array, labels: np.ndarray) -> Any:
        rows = self._speaks(values)
        if len(np.unique(labels[rows])) < 2 or len(np.unique(values[rows], axis=0)) < 2:
            return None
        if self.estimator is None:
            model = make_pipeline(SplineTransformer(n_knots=4, degree=2), LogisticRegression())
        else:
            model = clone(self.estimator)
        return model.fit(values[rows], labels[rows])

    def _probabilities(self, model: Any, values: Array) -> Array:
        """A source's class probabilities; the prior wherever it has nothing to say."""
        probabilities = np.tile(self.prior_, (len(values), 1))
        rows = self._speaks(values)
        if model is not None and rows.any():
            probabilities[rows] = 0
            probabilities[np.ix_(rows, model.classes_)] = model.predict_proba(values[rows])
        return probabilities

    def _held_out_evidence(self, values: Array, labels: np.ndarray, fold: np.ndarray) -> Mass:
        probabilities = np.empty((len(labels), len(self.classes_)))
        for held_out in (fold == number for number in range(self.folds)):
            model = self._fit_source(values[~held_out], labels[~held_out])
            probabilities[held_out] = self._probabilities(model, values[held_out])
        return self._as_mass(probabilities)

    def _as_mass(self, probabilities: Array) -> Mass:
        """Only what departs from the prior is evidence, or the prior would be counted once per source."""
        ignorance = (probabilities / self.prior_).min(axis=1)
        support = probabilities - ignorance[:, None] * self.prior_
        frame = Frame(self.classes_.tolist())
        return Mass(frame, {**dict(zip(frame.hypotheses, support.T, strict=True)), ...: ignorance})

    def _fit_reliabilities(self, evidence: list[Mass], labels: np.ndarray) -> Array:
        def log_loss(reliabilities: Array) -> float:
            probabilities = _combine(evidence, reliabilities).probability(self.prior_)
            return -np.log(probabilities[np.arange(len(labels)), labels] + 1e-12).mean()

        count = len(evidence)
        return minimize(log_loss, np.full(count, 0.5), bounds=[(0, MAX_RELIABILITY)] * count, tol=1e-6).x


def _combine(evidence: list[Mass], reliabilities: Array) -> Mass:
    pairs = zip(evidence, reliabilities, strict=True)
    return dempster(*(source.discount(reliability=reliability) for source, reliability in pairs))


def _stratified_folds(labels: np.ndarray, folds: int, rng: np.random.RandomState) -> np.ndarray:
    """Deal rows out class by class. Unlike StratifiedKFold, this accepts classes smaller than `folds`."""
    return np.lexsort((rng.random(len(labels)), labels)).argsort() % folds
