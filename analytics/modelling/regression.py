"""statsmodels' linear models, with errors clustered by patient and a quicker start."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import patsy
from statsmodels.genmod import families, generalized_linear_model
from statsmodels.regression import linear_model

from analytics.data import require_complete
from analytics.modelling.checks import evaluating_formula, require_independent
from analytics.modelling.formulas import MATHS, Formula
from analytics.modelling.newton import Evaluation, Optimum, maximize, require_finite, solve
from analytics.modelling.rare_terms import wald_shortfall
from analytics.modelling.thin_evidence import (
    LEAST_EXPECTED,
    covariance_shortfall,
    effective_patients,
    event_share,
    pulls_of,
)
from omop_adapter.errors import InputError

FAMILIES = {
    "Gaussian": families.Gaussian,
    "Binomial": families.Binomial,
    "Poisson": families.Poisson,
    "Gamma": families.Gamma,
    "InverseGaussian": families.InverseGaussian,
}
_WELL_CONDITIONED = 1e6
_FUNCTIONS = patsy.EvalEnvironment([{"np": np, **{name: getattr(np, name) for name in MATHS}}])


def build(kind: Any, formula: Formula, table: pd.DataFrame, **options: Any) -> Any:
    """As statsmodels' `from_formula`, with the terms checked. patsy is quicker on plain arrays."""
    text, arrays = formula.for_patsy(), {name: values.values for name, values in table.items()}
    with evaluating_formula():
        outcome, design = patsy.dmatrices(text, arrays, _FUNCTIONS, patsy.NAAction(NA_types=[]))
    if outcome.shape[1] > 1:
        raise InputError(f"The outcome of {text!r} must be one column of numbers.")
    (outcome_name,), names = outcome.design_info.column_names, design.design_info.column_names
    require_complete(np.asarray(outcome), [outcome_name])
    values, first = np.asfortranarray(design), int(formula.has_intercept)
    require_independent(values[:, first:], names[first:], centre=formula.has_intercept)
    model = kind(
        pd.Series(np.asarray(outcome)[:, 0], table.index, name=outcome_name),
        pd.DataFrame(values, table.index, names, copy=False),
        formula=text,
        model_spec=design.design_info,
        missing_idx=None,
        **options,
    )
    model.formula, model.data.frame = text, table
    return model


def has_fixed_scale(model: Any) -> bool:
    return isinstance(getattr(model, "family", None), families.Binomial | families.Poisson)


def _is_linear(model: Any) -> bool:
    return not hasattr(model, "family") or isinstance(model.family.link, families.links.Identity)


def _clusters(model: Any, options: dict[str, Any]) -> np.ndarray | None:
    """Each row's patient, if the errors are to be robust: where patients repeat, or a flag is very rare."""
    if "cov_type" in options:
        return None
    if model.patients is None and _is_linear(model) and np.array_equal(model.endog, model.endog > 0):
        events = effective_patients(pulls_of(model.exog), None) * event_share(model.endog, None)
        return np.arange(len(model.endog)) if events.min() < LEAST_EXPECTED else None
    return model.patients


def _fitted(model: Any, fit: Callable[..., Any], options: dict[str, Any]) -> Any:
    """The results of `fit`, with honest errors for terms that few patients or events support."""
    if (clusters := _clusters(model, options)) is None:
        return fit(**options)
    results = fit(**{"cov_type": "cluster", "cov_kwds": {"groups": clusters}, "use_t": True, **options})
    if getattr(results, "cov_type", None) == "cluster":
        covariance, plain = (
            results.cov_params_default,
            np.asarray(results.normalized_cov_params) * results.scale,
        )
        outcome = model.endog if _is_linear(model) else None
        covariance += covariance_shortfall(covariance, plain, pulls_of(model.exog), clusters, outcome=outcome)
    return results


class OLS(linear_model.OLS):
    """Least squares, whose `fit` clusters by patient unless it is given a `cov_type`."""

    patients: np.ndarray | None = None

    def fit(self, *args: Any, **options: Any) -> Any:
        return _fitted(self, partial(self._solved, *args), options)

    def _solved(self, *args: Any, **options: Any) -> Any:
        products = self.wexog.T @ self.wexog
        scale = np.sqrt(np.outer(products.diagonal(), products.diagonal()))
        if args or "method" in options or np.linalg.cond(products / scale) > _WELL_CONDITIONED:
            return super().fit(*args, **options)
        # The normal equations are exact enough here, and spare statsmodels' decomposition of every row.
        self.normalized_cov_params, self.rank = np.linalg.inv(products / scale) / scale, len(products)
        self.pinv_wexog = self.normalized_cov_params @ self.wexog.T
        point = self.pinv_wexog @ self.wendog
        results = linear_model.OLSResults(self, point, self.normalized_cov_params, **options)
        return linear_model.RegressionResultsWrapper(results)


class GLM(generalized_linear_model.GLM):
    """A generalised linear model, whose `fit` clusters by patient unless it is given a `cov_type`."""

    patients: np.ndarray | None = None

    def fit(self, start_params: Any = None, *args: Any, **options: Any) -> Any:
        # statsmodels' penalised fits come through here too, with a method of their own.
        if start_params is not None or "method" in options:
            return _fitted(self, partial(super().fit, start_params, *args), options)
        optimum = self._optimum()
        results = _fitted(self, partial(super().fit, optimum.point, *args), options)
        if has_fixed_scale(self) and not options.keys() & {"cov_type", "scale"}:
            covariance = np.asarray(results.cov_params())
            shortfall = wald_shortfall(self._evaluate, optimum, self.exog, covariance)
            results._results.cov_params_default = covariance + shortfall
        return results

    def _evaluate(self, point: np.ndarray) -> Evaluation:
        design, outcome, family = self.exog, self.endog, self.family
        mean = family.fitted(design @ point)
        weights = family.weights(mean)
        gradient = design.T @ (weights * family.link.deriv(mean) * (outcome - mean))
        return -family.deviance(outcome, mean) / 2, gradient, (design.T * weights) @ design

    def _optimum(self) -> Optimum:
        """Solved on the normal equations, which leaves statsmodels' costly iterations only the polish."""
        design = self.exog
        start = solve(design.T @ design, design.sum(axis=0) * self.family.link(self.endog.mean()))
        optimum = maximize(self._evaluate, start)
        if has_fixed_scale(self):
            require_finite(optimum, design, self.exog_names)
        return optimum
