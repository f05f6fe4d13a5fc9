import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse, stats

from analytics import tl
from analytics.data import recorded_steps
from omop_adapter.errors import InputError


@pytest.mark.parametrize(
    "formula",
    [
        "time ~ age * drug + ward",
        "np.log(time) ~ bs(age, df=4) + C(ward, Treatment('west'))",
        "time ~ 0 + ward",
        "time ~ I(age + 5000)",
    ],
)
def test_ols_equals_statsmodels(cohort, as_adata, formula):
    ours, theirs = tl.ols(as_adata(cohort), formula=formula).fit(), smf.ols(formula, cohort).fit()
    np.testing.assert_allclose(ours.params[theirs.params.index], theirs.params)
    np.testing.assert_allclose(ours.conf_int().loc[theirs.params.index], theirs.conf_int())
    np.testing.assert_allclose(ours.get_influence().cooks_distance, theirs.get_influence().cooks_distance)
    assert (ours.f_pvalue, ours.condition_number) == pytest.approx((theirs.f_pvalue, theirs.condition_number))
    assert "R-squared" in str(ours.summary())
    np.testing.assert_allclose(ours.predict(cohort[:5]), theirs.predict(cohort[:5]))


@pytest.mark.filterwarnings("ignore:The Inverse")
@pytest.mark.parametrize(
    ("family", "outcome"),
    [
        ("Gaussian", "time"),
        ("Binomial", "died"),
        ("Poisson", "days"),
        ("Gamma", "copies"),
        ("InverseGaussian", "copies"),
    ],
)
def test_glm_equals_statsmodels(cohort, as_adata, family, outcome):
    formula = f"{outcome} ~ ward + age + drug"
    ours = tl.glm(as_adata(cohort), formula=formula, family=family).fit()
    theirs = smf.glm(formula, cohort, family=getattr(sm.families, family)()).fit()
    np.testing.assert_allclose(ours.params, theirs.params, atol=1e-6)
    np.testing.assert_allclose(ours.bse, theirs.bse, rtol=1e-4)


def test_a_condition_as_outcome_models_its_truth(cohort, as_adata):
    fit = tl.glm(as_adata(cohort), formula="I(ward == 'east') ~ 1", family="Binomial").fit()
    assert fit.predict()[0] == pytest.approx((cohort["ward"] == "east").mean())


def test_sparse_layers_and_feature_types(cohort, as_adata):
    adata = as_adata(cohort)
    adata.layers["kept"], adata.X = sparse.csr_matrix(adata.X), adata.X * 0
    adata.var["feature_type"] = np.where(adata.var_names == "copies", "categorical", "numeric")
    fit = tl.ols(adata, ["time", "copies"], "time ~ copies", layer="kept", use_feature_types=True).fit()
    np.testing.assert_allclose(fit.params, smf.ols("time ~ C(copies)", cohort).fit().params)


@pytest.mark.parametrize("make", [tl.ols, lambda *given: tl.glm(*given, family="Binomial")])
def test_repeated_visits_add_no_evidence(cohort, as_adata, repeated, make):
    once, thrice = as_adata(cohort), as_adata(repeated(cohort))
    single, clustered = (
        make(once, "died ~ age + drug").fit(cov_type="HC0"),
        make(thrice, "died ~ age + drug").fit(),
    )
    np.testing.assert_allclose(clustered.bse, single.bse, rtol=0.01)
    p_value = tl.test_nested_f_statistic(make(thrice, "died ~ age").fit(), clustered)
    assert p_value == pytest.approx(clustered.pvalues["drug"])


def test_nested_models_are_compared_by_f_or_likelihood_ratio(cohort, as_adata):
    adata = as_adata(cohort)
    small, big = (tl.ols(adata, each).fit() for each in ("time ~ age", "time ~ bs(age, df=4) + ward"))
    assert tl.test_nested_f_statistic(small, big) == pytest.approx(big.compare_f_test(small)[1])
    small, big = (
        tl.glm(adata, each, family="Binomial").fit() for each in ("died ~ age", "died ~ age + ward")
    )
    table = tl.anova_glm(small, big)
    assert table["Pr(>Chi)"][1] == pytest.approx(stats.chi2.sf(2 * (big.llf - small.llf), 2))
    assert table["Df_diff"][1] == 2


@pytest.mark.parametrize(("first", "second"), [("age + drug", "age"), ("age", "age"), ("age", "drug + ward")])
def test_models_that_are_not_nested_are_refused(cohort, as_adata, first, second):
    fits = [tl.ols(as_adata(cohort), f"time ~ {terms}").fit() for terms in (first, second)]
    with pytest.raises(InputError, match="every term of the first"):
        tl.anova_glm(*fits)


FITS = {
    "ols": lambda adata, **options: tl.ols(adata, "time ~ age + odd", **options).fit(),
    "glm": lambda adata, **options: tl.glm(adata, "died ~ age + odd", family="Binomial", **options).fit(),
    "cox": lambda adata, **options: tl.cox_ph(adata, "time", "died", formula="age + odd", **options),
    "aft": lambda adata, **options: tl.log_logistic_aft(
        adata, "time", "died", formula="age + odd", **options
    ),
}


@pytest.mark.parametrize("model", FITS)
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda table: 1.0, "'odd' is constant.*Leave it out"),
        (lambda table: "same", "'odd' is constant"),
        (lambda table: table["entry"].where(table.index > 2), "3 rows have no value for 'odd'.*Impute"),
        (lambda table: table["entry"].where(table.index > 2, np.inf), "infinite values in 'odd'"),
        (lambda table: 2 * table["age"] + 1, "'age', 'odd' determine one another"),
    ],
)
def test_unusable_columns_are_named(cohort, as_adata, model, values, message):
    with pytest.raises(InputError, match=message):
        FITS[model](as_adata(cohort.assign(odd=values)))


@pytest.mark.parametrize("model", ["glm", "cox", "aft"])
def test_a_label_without_events_has_no_estimate(cohort, as_adata, model):
    odd = ((cohort["died"] == 0) & (cohort.index < 40)).astype(int)
    with pytest.raises(InputError, match="'odd' has no finite estimate"):
        FITS[model](as_adata(cohort.assign(odd=odd)))


@pytest.mark.parametrize("model", FITS)
def test_dropped_rows_are_counted(cohort, as_adata, model):
    adata = as_adata(cohort.assign(odd=cohort["copies"].where(cohort.index > 2), unused=np.nan))
    FITS[model](adata, missing="drop")
    assert recorded_steps(adata)[-1]["settings"]["dropped"] == 3
