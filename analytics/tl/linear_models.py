"""Linear and generalised linear models, and their comparison."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import linalg, special
from statsmodels.genmod import families

from analytics.data import (
    CATEGORICAL,
    feature_types,
    record_step,
    require_among,
    unknown_name,
)
from analytics.data.columns import Names, as_names
from analytics.data.patients import PatientKey
from analytics.modelling.checks import require_covariates
from analytics.modelling.formulas import parse_formula
from analytics.modelling.regression import FAMILIES, GLM, OLS, build, has_fixed_scale
from analytics.modelling.rows import model_rows, numbers
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def ols(
    adata: AnnData,
    var_names: Names = None,
    formula: str | None = None,
    *,
    missing: str = "raise",
    use_feature_types: bool = False,
    layer: str | None = None,
    patient_key: PatientKey = None,
) -> OLS:
    """A statsmodels least-squares model of `formula`, such as "y ~ age + C(ward)". Call `.fit()` on it.

    Text is categorical; with `use_feature_types`, so are numbers of that type. `var_names`, if given, limits
    the features that the formula may use. Only the step is recorded in `adata`.
    """
    categorical = _categorical(adata, layer) if use_feature_types else []
    return _model(OLS, adata, var_names, formula, categorical, layer, missing, patient_key)


def glm(
    adata: AnnData,
    var_names: Names = None,
    formula: str | None = None,
    *,
    family: str | families.Family = "Gaussian",
    use_feature_types: bool = False,
    missing: str = "raise",
    as_continuous: Names = None,
    layer: str | None = None,
    patient_key: PatientKey = None,
) -> GLM:
    """As `ols`, for a `family`: Gaussian, Binomial, Poisson, Gamma, InverseGaussian or one of statsmodels'.

    Features in `as_continuous` stay numbers under `use_feature_types`.
    Returns the result, and records only the step in `adata`.
    """
    if not isinstance(family, families.Family):
        require_among("family", family, FAMILIES)
        family = FAMILIES[family]()
    categorical = set(_categorical(adata, layer) if use_feature_types else []) - set(as_names(as_continuous))
    return _model(GLM, adata, var_names, formula, categorical, layer, missing, patient_key, family=family)


def _categorical(adata: AnnData, layer: str | None) -> list[str]:
    return list(adata.var_names[feature_types(adata, layer) == CATEGORICAL])


def _model(
    kind: Any,
    adata: AnnData,
    var_names: Names,
    text: Any,
    categorical: Iterable[str],
    layer: str | None,
    missing: str,
    patient_key: PatientKey,
    **options: Any,
) -> Any:
    if text is None and isinstance(var_names, str):
        var_names, text = None, var_names
    formula = parse_formula(text, with_outcome=True)
    names = [*formula.outcomes, *formula.covariates]
    for name in names:
        if var_names is not None and name not in [*as_names(var_names), *adata.obs]:
            raise unknown_name("feature among var_names", name, as_names(var_names))
    rows = model_rows(
        adata, names, layer=layer, missing=missing, patient_key=patient_key, outcomes=formula.outcomes
    )
    table = rows.table
    require_covariates(table)
    for name in set(categorical) & set(formula.covariates):
        table[name] = table[name].astype("category")
    if formula.outcome and not formula.outcome.is_condition:
        numbers(table[formula.outcomes[0]], "outcome")
    model = build(kind, formula, table, **options)
    _require_outcome(model, formula.outcomes[0])
    model.patients = rows.patients
    family = {name: type(value).__name__ for name, value in options.items()}
    record_step(
        adata, kind.__name__.lower(), formula=text, patient_key=patient_key, dropped=rows.dropped, **family
    )
    return model


def _require_outcome(model: Any, name: str) -> None:
    outcome, family = model.endog, getattr(model, "family", None)
    if np.ptp(outcome) == 0:
        raise InputError(f"The outcome {name!r} is constant, so there is nothing to explain.")
    if isinstance(family, families.Binomial) and not ((outcome >= 0) & (outcome <= 1)).all():
        raise InputError(f"A Binomial outcome lies between 0 and 1, and {name!r} does not. Recode it.")
    if isinstance(family, families.Poisson) and (outcome < 0).any():
        raise InputError(f"A Poisson outcome cannot be negative, and {name!r} is. Choose another family.")
    if isinstance(family, families.Gamma | families.InverseGaussian) and (outcome <= 0).any():
        raise InputError(f"This family needs an outcome above 0, and {name!r} is not. Choose another family.")


def test_nested_f_statistic(small_model: Any, big_model: Any) -> float:
    """The p-value for the terms that one fitted `ols` or `glm` adds to another.

    It is an F test; a likelihood ratio test for Binomial and Poisson models; and a Wald test if the bigger
    model has clustered or robust errors, which those two would ignore.
    """
    constraints = _added_terms(small_model.model, big_model.model)
    if big_model.cov_type != "nonrobust":
        return float(big_model.wald_test(constraints, use_f=big_model.use_t, scalar=True).pvalue)
    gain, added = max(_deviance(small_model) - _deviance(big_model), 0), len(constraints)
    if has_fixed_scale(big_model.model):
        return float(special.chdtrc(added, gain))
    return float(special.fdtrc(added, big_model.df_resid, gain / added / big_model.scale))


# Its name is ehrapy's, and pytest would collect it from any test module that imports it.
test_nested_f_statistic.__test__ = False  # type: ignore[attr-defined]


def anova_glm(
    result_1: Any, result_2: Any, formula_1: str | None = None, formula_2: str | None = None
) -> pd.DataFrame:
    """The deviance table of two nested fits, the smaller first, with `test_nested_f_statistic`'s p-value."""
    return pd.DataFrame(
        {
            "Model": [1, 2],
            "formula": [formula_1 or result_1.model.formula, formula_2 or result_2.model.formula],
            "Df Resid.": [result_1.df_resid, result_2.df_resid],
            "Dev.": [_deviance(result_1), _deviance(result_2)],
            "Df_diff": [np.nan, result_2.df_model - result_1.df_model],
            "Pr(>Chi)": [np.nan, test_nested_f_statistic(result_1, result_2)],
        }
    )


def _deviance(result: Any) -> float:
    return float(result.deviance if hasattr(result.model, "family") else result.ssr)


def _added_terms(small: Any, big: Any) -> np.ndarray:
    """The combinations of the bigger model's coefficients that the smaller sets to zero, one per row."""
    if not np.array_equal(small.endog, big.endog):
        raise InputError(
            "The models differ in their rows or outcome. Drop incomplete rows before fitting either."
        )
    if _kind(small) != _kind(big):
        raise InputError("The models differ in family or link, so neither is nested in the other.")
    known = big.exog_names
    shared = [known.index(name) for name in small.exog_names if name in known]
    # A few rows spread through the data are enough to show that columns of one name are the same.
    sample = slice(None, None, len(big.exog) // 500 + 1)
    if np.array_equal(big.exog[sample][:, shared], small.exog[sample]):
        constraints: np.ndarray = np.delete(np.eye(len(known)), shared, axis=0)
    else:
        mixing = np.linalg.lstsq(big.exog, small.exog)[0]
        is_nested = np.allclose(big.exog @ mixing, small.exog, atol=1e-7 * np.abs(small.exog).max(axis=0))
        constraints = linalg.null_space(mixing.T).T if is_nested else np.empty(0)
    if not len(constraints):
        raise InputError("The second model must hold every term of the first, and at least one more.")
    return constraints


def _kind(model: Any) -> tuple[type, type]:
    family = model.family if hasattr(model, "family") else families.Gaussian()
    return type(family), type(family.link)
