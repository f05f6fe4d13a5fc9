"""lifelines' parametric models, fitted with exact derivatives and able to cluster by patient."""

from __future__ import annotations

from functools import partial
from typing import Any

import lifelines
import numpy as np
import pandas as pd

from analytics.modelling.checks import require_independent
from analytics.modelling.newton import require_finite
from analytics.modelling.resampling import sandwich
from analytics.modelling.thin_evidence import covariance_shortfall, pulls_of
from analytics.survival import log_time
from analytics.survival.lifetimes import Lifetimes
from analytics.survival.log_time import LogTimeLikelihood


def _without_covariates(law: log_time.Law, lives: Lifetimes) -> LogTimeLikelihood:
    ones = np.ones((len(lives.time), 1))
    return LogTimeLikelihood(law, lives, ones, ones)


class _ExactAFTFitter(lifelines.fitters.ParametericAFTRegressionFitter):
    """Set `patients` before fitting with `robust=True` to cluster. A penalised fit is left to lifelines."""

    patients: np.ndarray | None = None
    _law: Any
    # -1 where lifelines' second parameter is a spread and not a shape.
    _shape_sign = 1

    def _check_values_pre_fitting(self, Xs: pd.DataFrame, *_: Any) -> None:
        if not np.any(self.penalizer):
            for name in self._fitted_parameter_names:
                terms = Xs[name].drop(columns="Intercept", errors="ignore")
                require_independent(terms.to_numpy(), terms.columns, centre=self.fit_intercept)

    def _likelihood(self, Ts: Any, E: Any, weights: Any, entries: Any, Xs: pd.DataFrame) -> LogTimeLikelihood:
        location, shape = (Xs[name].to_numpy() for name in self._fitted_parameter_names)
        return LogTimeLikelihood(
            self._law, Lifetimes(Ts[0], E, weights, entries), location, shape * self._shape_sign
        )

    def _fit_model(
        self, likelihood: Any, Ts: Any, Xs: Any, E: Any, weights: Any, entries: Any, **options: Any
    ) -> Any:
        if np.any(self.penalizer):
            return super()._fit_model(likelihood, Ts, Xs, E, weights, entries, **options)
        self._neg_likelihood = partial(
            self._create_neg_likelihood_with_penalty_function, likelihood=likelihood
        )
        self._ll_null_ = (
            _without_covariates(self._law, Lifetimes(Ts[0], E, weights, entries)).fit().log_likelihood
        )
        optimum = self._likelihood(Ts, E, weights, entries, Xs).fit()
        require_finite(optimum, Xs.to_numpy(), Xs.columns.get_level_values(1))
        names = Xs.columns.get_level_values(0)
        coefficients = {name: optimum.point[names == name] for name in self._fitted_parameter_names}
        self._initial_point_dicts = [coefficients]
        return coefficients, optimum.log_likelihood, optimum.information

    def _compute_sandwich_errors(
        self, Ts: Any, E: Any, weights: Any, entries: Any, Xs: pd.DataFrame
    ) -> np.ndarray:
        scores = self._likelihood(Ts, E, weights, entries, Xs).score_residuals(self.params_.to_numpy())
        covariance = sandwich(scores @ self.variance_matrix_.to_numpy(), self.patients)
        covariance += covariance_shortfall(
            covariance,
            self.variance_matrix_.to_numpy() * np.mean(weights),
            np.hstack([pulls_of(Xs[name].to_numpy()) for name in self._fitted_parameter_names]),
            self.patients,
            is_penalised=bool(np.any(self.penalizer)),
        )
        self.variance_matrix_: pd.DataFrame = pd.DataFrame(covariance, Xs.columns, Xs.columns)
        return covariance


class WeibullAFTFitter(_ExactAFTFitter, lifelines.WeibullAFTFitter):
    _law = staticmethod(log_time.extreme_value)


class LogLogisticAFTFitter(_ExactAFTFitter, lifelines.LogLogisticAFTFitter):
    _law = staticmethod(log_time.logistic)


class LogNormalAFTFitter(_ExactAFTFitter, lifelines.LogNormalAFTFitter):
    _law = staticmethod(log_time.normal)
    _shape_sign = -1


class WeibullFitter(lifelines.WeibullFitter):
    """Set `patients` before fitting to cluster."""

    patients: np.ndarray | None = None

    def _fit_model(self, Ts: Any, E: Any, entry: Any, weights: Any, **_: Any) -> Any:
        lives = Lifetimes(Ts[0], E, weights, entry, self.patients)
        likelihood = _without_covariates(log_time.extreme_value, lives)
        optimum = likelihood.fit()
        information, parameters = optimum.information, np.exp(optimum.point)
        if lives.needs_robust_errors:
            plain, pulls = np.linalg.inv(information), np.ones((len(lives.time), 2))
            robust = sandwich(likelihood.score_residuals(optimum.point) @ plain, lives.patients)
            robust += covariance_shortfall(robust, plain * lives.weight.mean(), pulls, lives.patients)
            information = np.linalg.inv(robust)
        return parameters, optimum.log_likelihood, information / np.outer(parameters, parameters)
