"""lifelines' Cox model on our partial likelihood.

lifelines loops over rows in Python. Its robust errors take quadratic time and ignore ties and late entry, and
its baseline hazard ignores late entry. Those parts are replaced; its summaries and predictions are kept.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import lifelines
import numpy as np
import pandas as pd
from lifelines.fitters import coxph_fitter

from analytics.modelling.checks import require_independent
from analytics.modelling.newton import maximize, require_finite
from analytics.modelling.rare_terms import wald_shortfall
from analytics.modelling.resampling import sandwich
from analytics.modelling.thin_evidence import covariance_shortfall, pulls_of
from analytics.survival.lifetimes import Lifetimes
from analytics.survival.partial_likelihood import PartialLikelihood


class CoxPHFitter(lifelines.CoxPHFitter):
    def _fit_model_breslow(self, *args: Any, **options: Any) -> SemiParametricPHFitter:
        model = SemiParametricPHFitter(
            penalizer=self.penalizer,
            l1_ratio=self.l1_ratio,
            strata=self.strata,
            alpha=self.alpha,
            label=self._label,
        )
        return model.fit(*args, **options)


class SemiParametricPHFitter(coxph_fitter.SemiParametricPHFitter):
    """`likelihood`, `standard_coefficients` and `information` are for covariates scaled to unit variance."""

    stratum_labels: Any

    def _check_values_pre_fitting(self, X: pd.DataFrame, *_: Any) -> None:
        if not np.any(self.penalizer):
            require_independent(X.to_numpy(), X.columns)

    def _newton_raphson_for_efron_model(
        self, X: pd.DataFrame, T: Any, E: Any, weights: Any, entries: Any, **options: Any
    ) -> tuple[np.ndarray, float, np.ndarray]:
        strata, self.stratum_labels = X.index.factorize() if self.strata else (None, ["baseline hazard"])
        self.likelihood = PartialLikelihood(
            X.to_numpy(), _lifetimes(T, E, weights, entries, self._clusters), strata
        )
        if np.any(self.penalizer):
            point, value, hessian = super()._newton_raphson_for_efron_model(
                X, T, E, weights, entries, **options
            )
        else:
            self._optimum = optimum = maximize(self.likelihood.evaluate, np.zeros(X.shape[1]))
            require_finite(optimum, self.likelihood.design, X.columns)
            point, value, hessian = optimum.point, optimum.log_likelihood, -optimum.information
        self.standard_coefficients, self.information = point, -hessian
        return point, value, hessian

    def _choose_gradient_calculator(self, *_: Any) -> Any:
        def derivatives(X: pd.DataFrame, T: Any, E: Any, weights: Any, entries: Any, beta: np.ndarray) -> Any:
            part = (
                PartialLikelihood(X.to_numpy(), _lifetimes(T, E, weights, entries)) if self.strata else None
            )
            value, gradient, information = (part or self.likelihood).evaluate(beta)
            return -information, gradient, value

        return derivatives

    def _compute_baseline_hazards(self, _: pd.DataFrame) -> pd.DataFrame:
        likelihood = self.likelihood
        times = np.unique(likelihood.lives.time)
        hazards = np.zeros((len(times), len(self.stratum_labels)))
        cells = np.searchsorted(times, likelihood.slot_time), likelihood.slot_stratum
        hazards[cells] = likelihood.baseline_steps(self.standard_coefficients)
        return pd.DataFrame(hazards, times, list(self.stratum_labels))

    def influence(self) -> np.ndarray:
        """How far each row moves the `standard_coefficients`."""
        return self.likelihood.score_residuals(self.standard_coefficients) @ np.linalg.inv(self.information)

    def shortfall(self, robust: np.ndarray) -> np.ndarray:
        """What the `robust` covariance of the `standard_coefficients` misses where evidence is thin."""
        lives, pulls = self.likelihood.lives, pulls_of(self.likelihood.design)
        plain = np.linalg.inv(self.information) * lives.weight.mean()
        return covariance_shortfall(
            robust, plain, pulls, lives.patients, is_penalised=bool(np.any(self.penalizer))
        )

    def _compute_standard_errors(self, *_: Any) -> pd.Series:
        """Also replaces `variance_matrix_`, so that contrasts agree with the standard errors."""
        likelihood, covariance = self.likelihood, np.linalg.inv(self.information)
        if self.robust or self.cluster_col:
            covariance = sandwich(self.influence(), likelihood.lives.patients)
            covariance += self.shortfall(covariance)
        if not np.any(self.penalizer):
            covariance += wald_shortfall(likelihood.evaluate, self._optimum, likelihood.design, covariance)
        covariance /= np.outer(self._norm_std, self._norm_std)
        self.variance_matrix_ = pd.DataFrame(covariance, self.params_.index, self.params_.index)
        return pd.Series(np.sqrt(covariance.diagonal()), self.params_.index, name="se")

    @cached_property
    def _ll_null_(self) -> float:
        return self.likelihood.evaluate(np.zeros(len(self.params_)))[0]

    @cached_property
    def concordance_index_(self) -> float:
        from analytics.survival.concordance import Concordance

        likelihood = self.likelihood
        risk = likelihood.design @ self.standard_coefficients
        return Concordance(likelihood.lives, risk, likelihood.strata).index(likelihood.lives.weight)


def _lifetimes(T: Any, E: Any, weights: Any, entries: Any, patients: np.ndarray | None = None) -> Lifetimes:
    entry = None if entries is None else entries.to_numpy(float)
    return Lifetimes(T.to_numpy(float), E.to_numpy(bool), weights.to_numpy(float), entry, patients)
