import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from statsmodels.sandbox.regression.gmm import IV2SLS

from analytics import tl
from analytics.causal.sample import CovariateMirrorsTreatment
from analytics.data import recorded_steps
from analytics.modelling.rows import ModelWarning
from analytics.reading import datasets
from omop_adapter.errors import InputError

# Hernan and Robins, Causal Inference: What If, chapters 12 and 13.
BOOK_TERMS = (
    "sex + race + age + I(age**2) + C(education) + smokeintensity + I(smokeintensity**2)"
    " + smokeyrs + I(smokeyrs**2) + C(exercise) + C(active) + wt71 + I(wt71**2)"
)
LALONDE_TERMS = (
    "age + I(age**2) + educ + black + hisp + marr + nodegree + re74 + re75 + I(re74 == 0) + I(re75 == 0)"
)
ESTIMATORS = [
    "iptw",
    "g_computation",
    "aipw",
    "propensity_score_matching",
    "s_learner",
    "t_learner",
    "x_learner",
]


@pytest.fixture(scope="module")
def nhefs(shared_data):
    return datasets.nhefs(shared_data / "tab-causal")


def test_quitting_smoking_adds_the_published_weight(nhefs):
    weighted = tl.iptw(nhefs, "qsmk", "wt82_71", covariates=BOOK_TERMS)
    assert round(weighted.value, 1) == 3.4
    assert (weighted.ci_lower, weighted.ci_upper) == pytest.approx((2.4, 4.5), abs=0.15)
    assert (
        round(tl.g_computation(nhefs, "qsmk", "wt82_71", covariates=BOOK_TERMS, n_bootstrap=0).value, 1)
        == 3.5
    )
    assert tl.aipw(nhefs, "qsmk", "wt82_71", covariates=BOOK_TERMS).value == pytest.approx(3.4, abs=0.1)
    balance = tl.covariate_balance(nhefs, "qsmk", covariates=BOOK_TERMS, weights=weighted).abs()
    assert balance["smd_weighted"].max() < 0.1 < balance.loc["age", "smd_unweighted"]


def test_job_training_adds_the_published_earnings(shared_data):
    trial, survey = (
        datasets.lalonde(shared_data / "tab-causal", controls=each) for each in ("experiment", "cps")
    )
    assert round(tl.aipw(trial, "treat", "re78", covariates=[]).value) == 1794
    for estimator in (tl.propensity_score_matching, tl.iptw):
        effect = estimator(survey, "treat", "re78", covariates=LALONDE_TERMS, target="att", n_bootstrap=0)
        assert effect.value == pytest.approx(1794, abs=700)
    assert tl.positivity_check(survey, "treat", covariates=LALONDE_TERMS)["support_fraction"] < 0.1
    with pytest.warns(ModelWarning):
        assert "Poor overlap" in tl.aipw(survey, "treat", "re78", covariates=LALONDE_TERMS).cautions[0]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_planted_effect_is_found_and_the_input_left_alone(confounded, as_adata, name):
    adata = as_adata(confounded())
    values, obs = adata.X.copy(), adata.obs.copy()
    effect, again = (
        getattr(tl, name)(adata, "drug", "stay", covariates=["severity", "ward"], n_bootstrap=30)
        for _ in range(2)
    )
    assert effect.value == pytest.approx(2, abs=3 * effect.se)
    assert effect.se < 0.2
    assert effect.to_frame().equals(again.to_frame())
    row = effect.to_frame().iloc[0]
    assert [row["ci_lower"], row["ci_upper"]] == pytest.approx(
        effect.value + np.array([-1.96, 1.96]) * effect.se, abs=1e-4
    )
    assert np.array_equal(adata.X, values)
    assert adata.obs.equals(obs)
    assert recorded_steps(adata)[-1]["settings"]["seed"] == 0


@pytest.mark.parametrize(
    ("name", "n_bootstrap"), [("iptw", 30), ("aipw", 0), ("propensity_score_matching", 0)]
)
def test_repeated_visits_add_no_evidence(confounded, as_adata, repeated, name, n_bootstrap):
    single, thrice = (
        getattr(tl, name)(as_adata(each), "drug", "stay", covariates="severity", n_bootstrap=n_bootstrap)
        for each in (confounded(), repeated(confounded()))
    )
    assert (thrice.value, thrice.se) == pytest.approx((single.value, single.se), rel=0.01)


@pytest.mark.filterwarnings("ignore::analytics.modelling.rows.ModelWarning")
@pytest.mark.parametrize("name", ["aipw", "propensity_score_matching"])
def test_errors_by_formula_match_the_spread_over_studies(confounded, as_adata, name):
    effects = [
        getattr(tl, name)(as_adata(confounded(500, seed)), "drug", "stay", covariates="severity + ward")
        for seed in range(60)
    ]
    assert np.mean([each.ci_lower < 2 < each.ci_upper for each in effects]) >= 0.88
    assert np.mean([each.se for each in effects]) == pytest.approx(
        np.std([each.value for each in effects]), rel=0.3
    )


def test_working_models_equal_statsmodels_and_may_be_scikit_learns(confounded, as_adata):
    table, terms = confounded(), "severity + ward"
    adata = as_adata(table)
    scores = tl.positivity_check(adata, "drug", covariates=terms)["propensity_scores"]
    np.testing.assert_allclose(scores, smf.logit(f"drug ~ {terms}", table).fit(disp=0).predict(), atol=1e-5)
    standardised = tl.g_computation(adata, "drug", "stay", covariates=terms, n_bootstrap=0)
    assert standardised.value == pytest.approx(smf.ols(f"stay ~ drug + {terms}", table).fit().params["drug"])
    models = {"propensity_model": LogisticRegression(), "outcome_model": LinearRegression()}
    assert tl.aipw(adata, "drug", "stay", covariates=terms, **models).value == pytest.approx(2, abs=0.15)
    assert not hasattr(models["outcome_model"], "coef_")


def test_a_rare_treatment_is_still_adjusted(as_adata):
    random = np.random.default_rng(0)
    severity = random.normal(size=60_000)
    drug = random.binomial(1, expit(0.6 * severity - 5.5))
    adata = as_adata(pd.DataFrame({"severity": severity, "drug": drug, "stay": severity}))
    assert tl.iptw(adata, "drug", "stay", covariates="severity", n_bootstrap=0).value == pytest.approx(
        0, abs=0.15
    )


@pytest.mark.parametrize("model", ["auto", "gradient_boosting", "random_forest"])
def test_learners_find_who_benefits(confounded, as_adata, model):
    table = confounded(1000)
    table["stay"] += table["drug"] * table["severity"] * 2
    adata = as_adata(table.assign(severity=table["severity"].where(table.index > 0)))
    for learner in (tl.t_learner, tl.x_learner):
        learner(
            adata,
            "drug",
            "stay",
            covariates="severity + ward",
            outcome_model=model,
            key_added="gain",
            missing="drop",
        )
        assert adata.obs["gain"].isna().tolist() == [True] + [False] * 999
        assert np.corrcoef(adata.obs["gain"][1:], table["severity"][1:])[0, 1] > 0.8


@pytest.mark.filterwarnings("ignore::analytics.modelling.rows.ModelWarning")
def test_matching_by_hand(as_adata):
    table = pd.DataFrame(
        {
            "age": [1, 5, 0.9, 1.3, 5.2, 5.2, 9],
            "drug": [1, 1, 0, 0, 0, 0, 0],
            "stay": [10, 20, 1, 2, 3, 5, 99],
        }
    )

    def matched(**options):
        return tl.propensity_score_matching(as_adata(table), "drug", "stay", covariates="age", **options)

    assert matched().value == pytest.approx((10 - 1 + 20 - (3 + 5) / 2) / 2)
    for replacement in (True, False):
        assert matched(k=2, replacement=replacement).value == pytest.approx((10 - 1.5 + 20 - 4) / 2)
        narrow = matched(caliper=0.05, replacement=replacement)
        assert (narrow.value, narrow.params["matches"]["n_dropped"]) == (9, 1)


def test_an_instrument_overcomes_a_hidden_confounder(confounded, as_adata):
    table = confounded().assign(noise=np.random.default_rng(9).normal(size=2000))
    effect = tl.instrumental_variable(
        as_adata(table), "drug", "stay", instruments="habit", covariates="noise"
    )
    table["one"] = 1
    theirs = IV2SLS(table["stay"], table[["drug", "noise", "one"]], table[["habit", "noise", "one"]]).fit()
    assert effect.value == pytest.approx(theirs.params["drug"])
    assert effect.se == pytest.approx(theirs.bse["drug"], rel=0.1)
    assert effect.ci_lower < 2 < effect.ci_upper
    first_stage = smf.ols("drug ~ habit + noise", table).fit(cov_type="HC0")
    assert effect.params["first_stage_f"] == pytest.approx(first_stage.tvalues["habit"] ** 2)
    with pytest.warns(ModelWarning, match="instruments are weak"):
        tl.instrumental_variable(as_adata(table), "drug", "stay", instruments="noise")


def test_balance_by_its_definition(confounded, as_adata):
    table = confounded()
    balance = tl.covariate_balance(
        as_adata(table), "drug", covariates=["severity", "ward"], weights=np.ones(2000)
    )
    arms = table.groupby("drug")["severity"]
    assert balance.loc["severity", "smd_weighted"] == pytest.approx(
        arms.mean().diff()[1] / np.sqrt(arms.var().mean())
    )
    assert balance.loc["severity", "var_ratio_unweighted"] == pytest.approx(arms.var()[1] / arms.var()[0])
    assert list(balance.index) == ["severity", "ward: east", "ward: west"]


def test_covariates_that_nearly_equal_the_treatment(confounded, as_adata):
    table = confounded()
    table["drug, count"] = table["drug"] * 2
    table["infusion set"] = table["drug"].where(table.index > 20, 0)
    adata, names = as_adata(table), ["severity", "drug, count", "infusion set"]
    adata.var["concept_id"] = np.where(adata.var_names.str.startswith("drug"), 1118084, 0)
    with pytest.warns(ModelWarning, match="'drug, count' is of the treatment's own concept"):
        assert tl.aipw(adata, "drug", "stay", covariates=names[:2]).params["excluded"] == ["drug, count"]
    with pytest.raises(CovariateMirrorsTreatment, match="'infusion set' nearly equals") as caught:
        tl.iptw(adata, "drug", "stay", covariates=names[::2])
    expected = {"infusion set": table["drug"].corr(table["infusion set"])}
    assert caught.value.offenders["correlation"].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_arms_that_never_overlap_are_not_compared_in_silence(confounded, as_adata, name):
    table = confounded(300)
    adata = as_adata(table.assign(drug=(table["severity"] > 0).astype(int)))
    with pytest.raises(InputError, match="positivity_check"):
        getattr(tl, name)(adata, "drug", "stay", covariates="severity", n_bootstrap=0)


@pytest.mark.parametrize(
    ("change", "covariates", "message"),
    [
        ({"drug": 1}, ["severity"], "'drug' is constant"),
        ({"severity": 3.0}, ["severity"], "'severity' is constant"),
        ({"drug": lambda table: table["drug"] + 1}, ["severity"], "only 0 and 1"),
        ({"stay": lambda table: table["stay"].shift()}, ["severity"], "no value for 'stay'"),
        ({}, ["severity", "stay"], "'stay' can be only one of"),
    ],
)
def test_unusable_columns_are_named(confounded, as_adata, change, covariates, message):
    with pytest.raises(InputError, match=message):
        tl.iptw(as_adata(confounded().assign(**change)), "drug", "stay", covariates=covariates)


def test_one_treated_patient_gets_no_interval(as_adata):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 2)), columns=["age", "stay"]).assign(
        drug=np.arange(200) < 8
    )
    adata = as_adata(table.astype(float))
    adata.obs["person_id"] = np.arange(200) // 8
    with pytest.warns(ModelWarning, match=r"too few patients \(1\)"):
        effect = tl.aipw(adata, "drug", "stay", covariates=["age"])
    assert (effect.se, effect.ci_lower, effect.ci_upper) == (None, None, None)
