"""statsmodels' linear models, with errors clustered by patient and a quicker start."""

from __future__ import annotations

from typing import Any

import numpy as np
from statsmodels.genmod import families, generalized_linear_model
from statsmodels.regression import linear_model

from analytics.modelling.newton import Evaluation, maximize, require_finite, solve

FAMILIES = {
    "Gaussian": families.Gaussian,
    "Binomial": families.Binomial,
    "Poisson": families.Poisson,
    "Gamma": families.Gamma,
    "InverseGaussian": families.InverseGaussian,
}


def has_fixed_scale(model: Any) -> bool:
    return isinstance(getattr(model, "family", None), families.Binomial | families.Poisson)


def _clustered(patients: np.ndarray | None, options: dict[str, Any]) -> dict[str, Any]:
    if patients is None or "cov_type" in options:
        return options
    return {"cov_type": "cluster", "cov_kwds": {"groups": patients}, "use_t": True, **options}


class OLS(linear_model.OLS):
    """Least squares, whose `fit` clusters by patient unless it is given a `cov_type`."""

    patients: np.ndarray | None = None

    def fit(self, *args: Any, **options: Any) -> Any:
        return super().fit(*args, **_clustered(self.patients, options))


class GLM(generalized_linear_model.GLM):
    """A generalised linear model, whose `fit` clusters by patient unless it is given a `cov_type`."""

    patients: np.ndarray | None = None

    def fit(self, start_params: Any = None, *args: Any, **options: Any) -> Any:
        # statsmodels' penalised fits come through here too, with a method of their own.
        if start_params is None and "method" not in options:
            start_params = self._optimum()
        return super().fit(start_params, *args, **_clustered(self.patients, options))

    def _optimum(self) -> np.ndarray:
        """Solved on the normal equations, which leaves statsmodels' costly iterations only the polish."""
        design, outcome, family = np.ascontiguousarray(self.exog), self.endog, self.family

        def evaluate(point: np.ndarray) -> Evaluation:
            mean = family.fitted(design @ point)
            weights = family.weights(mean)
            gradient = design.T @ (weights * family.link.deriv(mean) * (outcome - mean))
            return -family.deviance(outcome, mean) / 2, gradient, (design.T * weights) @ design

        start = solve(design.T @ design, design.sum(axis=0) * family.link(outcome.mean()))
        optimum = maximize(evaluate, start)
        if has_fixed_scale(self):
            require_finite(optimum, design, self.exog_names)
        return optimum.point
