"""Robust errors are estimated from the data, so a small group without events can look certain."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter, WeibullAFTFitter
from lifelines.statistics import logrank_test
from scipy import stats

from analytics import tl


@pytest.fixture
def rare_bleeds():
    """2% of the untreated bleed, and none of the 30 treated, which chance gives more often than not."""
    random, rows = np.random.default_rng(0), np.arange(1_030)
    bled = (rows % 50 == 0) & (rows < 1_000)
    days = np.where(bled, random.uniform(1, 30, len(rows)), 30)
    table = {"drug": rows >= 1_000, "bled": bled, "days": days, "age": random.normal(size=len(rows))}
    return pd.DataFrame(table).astype(float).assign(person_id=rows.clip(1))


@pytest.mark.parametrize("weights", [None, np.full(1_030, 0.3)])
def test_logrank_does_not_call_a_small_group_without_events_protected(rare_bleeds, as_adata, weights):
    treated, others = (rare_bleeds[rare_bleeds["drug"] == arm] for arm in (1, 0))
    expected = logrank_test(treated["days"], others["days"], treated["bled"], others["bled"])
    found = tl.logrank_test(as_adata(rare_bleeds), "days", "bled", groupby="drug", weights=weights)
    assert found.p_value == pytest.approx(expected.p_value, rel=0.01)


@pytest.mark.parametrize("method", [tl.iptw, tl.aipw, tl.propensity_score_matching])
def test_effects_do_not_call_a_small_arm_without_events_protected(rare_bleeds, as_adata, method):
    options = {"n_bootstrap": 20} if method is tl.iptw else {}
    found = method(as_adata(rare_bleeds), "drug", "bled", covariates=["age"], **options)
    pooled_test = stats.chi2_contingency([[0, 30], [20, 980]], correction=False)
    assert found.se == pytest.approx(0.02 / np.sqrt(pooled_test.statistic), rel=0.02)
    assert found.ci_lower < 0 < found.ci_upper


def test_table_one_does_not_call_a_small_group_of_zeros_different(rare_bleeds, as_adata):
    table = rare_bleeds.assign(bleeds=2 * rare_bleeds["bled"])
    found = tl.table_one(as_adata(table.drop(columns="person_id")), ["bleeds"], groupby="drug")
    expected = stats.ttest_ind(table["bleeds"][:1_000], table["bleeds"][1_000:])
    assert found["p_value"][0] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("model", ["ols", "glm", "cox", "aft"])
def test_a_drug_that_one_patient_took_is_no_surer_for_being_repeated(cohort, as_adata, repeated, model):
    once = cohort.assign(
        rare=(cohort.index == (cohort["time"] - 15).abs().where(cohort["died"] == 1).idxmin()).astype(int)
    )
    adata, terms = as_adata(repeated(once)), "age + rare"
    if model == "ols":
        found = tl.ols(adata, formula=f"days ~ {terms}").fit().bse
        expected = smf.ols(f"days ~ {terms}", once).fit().bse
    elif model == "glm":
        found = tl.glm(adata, formula=f"days ~ {terms}", family="Poisson").fit().bse
        expected = smf.poisson(f"days ~ {terms}", once).fit(disp=False).bse
    elif model == "cox":
        found = tl.cox_ph(adata, "time", "died", formula=terms).standard_errors_
        # With one event, the error is the one that gives the likelihood ratio's p.
        full, null = (CoxPHFitter().fit(once, "time", "died", formula=each) for each in (terms, "age"))
        expected = full.params_.abs() / np.sqrt(2 * (full.log_likelihood_ - null.log_likelihood_))
    else:
        fitter = tl.weibull_aft(adata, "time", "died", formula=terms, model_ancillary=False)
        found = fitter.standard_errors_["lambda_"]
        expected = WeibullAFTFitter().fit(once, "time", "died", formula=terms).standard_errors_["lambda_"]
    assert found["rare"] == pytest.approx(expected["rare"], rel=0.03)


@pytest.mark.parametrize("make", [tl.ols, tl.glm])
def test_a_linear_model_does_not_call_a_small_group_without_events_protected(rare_bleeds, as_adata, make):
    found = make(as_adata(rare_bleeds), "bled ~ drug").fit()
    assert found.bse["drug"] == pytest.approx(smf.ols("bled ~ drug", rare_bleeds).fit().bse["drug"], rel=0.01)


def test_repeated_visits_of_a_group_without_events_add_no_evidence(rare_bleeds, as_adata, repeated):
    found = tl.ols(as_adata(repeated(rare_bleeds)), "bled ~ drug").fit()
    assert found.bse["drug"] == pytest.approx(smf.ols("bled ~ drug", rare_bleeds).fit().bse["drug"], rel=0.01)


def test_a_thin_reference_group_counts_once_in_a_joint_test(rare_bleeds, as_adata):
    table = rare_bleeds.assign(ward=np.repeat(list("bcdefa"), 200)[:1_030])
    fits = [tl.ols(as_adata(table), f"bled ~ {terms}").fit() for terms in ("1", "ward")]
    expected = smf.ols("bled ~ ward", table).fit().f_pvalue
    assert tl.test_nested_f_statistic(*fits) == pytest.approx(expected, abs=0.05)


def test_a_dose_that_few_took_without_events_is_not_protective(rare_bleeds, as_adata):
    table = rare_bleeds.assign(dose=2.5 * rare_bleeds["drug"])
    found = tl.instrumental_variable(as_adata(table), "dose", "bled", instruments="drug")
    assert found.se == pytest.approx(smf.ols("bled ~ dose", table).fit().bse["dose"], rel=0.01)


def test_a_penalty_does_not_make_a_group_without_events_certain(rare_bleeds, as_adata):
    found = tl.cox_ph(as_adata(rare_bleeds), "days", "bled", formula=["drug"], penalizer=0.01)
    expected = CoxPHFitter(penalizer=0.01).fit(rare_bleeds, "days", "bled", formula="drug")
    assert found.standard_errors_["drug"] == pytest.approx(expected.standard_errors_["drug"], rel=0.01)


@pytest.fixture
def one_bleed():
    """One of 10 treated bleeds, and 5 of 1,000 others. By Fisher's exact test, p is 0.058."""
    rows = np.arange(1_010)
    bled = (rows < 5) | (rows == 1_000)
    table = pd.DataFrame({"drug": rows >= 1_000, "bled": bled, "days": np.where(bled, 1 + rows % 7, 30)})
    return table.astype(float).assign(bleeds=2.0 * bled + 3, ward=np.where(rows >= 1_000, 2, rows % 2))


def ranked_p(adata, method):
    tl.rank_features_groups(adata, "drug", num_cols_method=method)
    return tl.rank_features_groups_df(adata, 1).set_index("names").loc["bleeds", "pvals"]


@pytest.mark.parametrize(
    "test",
    [
        lambda adata: tl.logrank_test(adata, "days", "bled", groupby="drug").p_value,
        lambda adata: (
            tl.logrank_test(adata, "days", "bled", groupby="drug", weights=np.full(1_010, 0.3)).p_value
        ),
        lambda adata: tl.ols(adata, "bled ~ drug").fit().pvalues["drug"],
        lambda adata: ranked_p(adata, "wilcoxon"),
        lambda adata: tl.table_one(adata, ["bleeds"], groupby="drug", nonnormal="bleeds")["p_value"][0],
        lambda adata: tl.table_one(adata, ["bled"], groupby="ward")["p_value"][0],
    ],
)
def test_one_event_in_a_small_group_is_no_proof(one_bleed, as_adata, test):
    assert test(as_adata(one_bleed)) > stats.fisher_exact([[1, 9], [5, 995]]).pvalue / 2


def test_a_rescaled_count_with_one_event_keeps_the_pooled_variance(as_adata):
    rows = np.arange(3_000)
    table = pd.DataFrame({"drug": 1.0 * (rows < 250), "bleeds": 3.0 + (rows % 50 == 0) * (rows >= 200)})
    expected = stats.ttest_ind(table["bleeds"][:250], table["bleeds"][250:])
    assert ranked_p(as_adata(table), "t-test") == pytest.approx(expected.pvalue, rel=0.02)


def test_a_curve_without_events_has_the_exact_interval(rare_bleeds, as_adata):
    adata, most = as_adata(rare_bleeds), stats.binomtest(0, 30).proportion_ci().high
    survival = tl.kaplan_meier(adata, "days", "bled", groupby="drug")["1"].table
    hazard = tl.nelson_aalen(adata, "days", "bled", groupby="drug")["1"].table
    assert (survival["ci_lower"][30], hazard["ci_upper"][30]) == pytest.approx((1 - most, -np.log(1 - most)))


def test_the_curve_of_one_patient_is_not_certain(cohort, as_adata):
    table = cohort.assign(person_id=cohort.index.to_numpy().clip(19), is_one=1 * (cohort.index < 20))
    found = tl.kaplan_meier(as_adata(table), "time", "died", groupby="is_one")["1"].table
    halfway = found[found["survival"] <= 0.5].iloc[0]
    assert halfway["ci_upper"] - halfway["ci_lower"] > 0.9


def test_an_adjusted_curve_that_rests_on_one_patient_is_not_certain(cohort, as_adata):
    one = (cohort["time"] - 15).abs().where(cohort["died"] == 1).idxmin()
    adata = as_adata(cohort.assign(rare=1 * (cohort.index == one)))
    tl.cox_ph_adjusted_curves(adata, tl.cox_ph(adata, "time", "died", formula="rare"), "rare", times=[15])
    curve = adata.uns["cox_ph_adjusted_curves"]["1"]
    assert curve["ci_upper"][0] - curve["ci_lower"][0] > 0.7


def test_a_c_index_of_two_events_has_no_interval(rare_bleeds, as_adata):
    with pytest.warns(UserWarning, match="Only 2 patients have an event"):
        found = tl.concordance_index(as_adata(rare_bleeds[:100]), "days", "bled", risk="age")
    assert np.isnan([found.ci_lower, found.ci_upper]).all()


def test_the_error_rates_of_two_patients_count_as_two(as_adata):
    calls = np.r_[np.arange(50) < 25, np.arange(50) < 26]
    table = pd.DataFrame({"person_id": np.repeat([1, 2], 50), "bled": 1, "call": 1 * calls, "ward": "east"})
    found = tl.metrics_by_group(as_adata(table), "bled", "call", "ward").loc["east"]
    expected = stats.binomtest(1, 2).proportion_ci(method="wilson")
    assert found["selection_rate_lower"] == pytest.approx(expected.low, abs=0.01)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("treated", "covariates"), [(6, 1), (30, 15)])
def test_the_doubly_robust_interval_covers_with_a_small_arm(as_adata, treated, covariates):
    random, names = np.random.default_rng(0), [f"x{at}" for at in range(covariates)]

    def covers():
        table = pd.DataFrame(random.normal(size=(300, covariates + 1)), columns=["stay", *names])
        found = tl.aipw(
            as_adata(table.assign(drug=1 * (table.index < treated))), "drug", "stay", covariates=names
        )
        return found.ci_lower < 0 < found.ci_upper

    assert np.mean([covers() for _ in range(100)]) >= 0.92


def test_table_one_compares_groups_of_which_one_is_constant(as_adata):
    table = pd.DataFrame({"ward": np.repeat(list("abc"), 20), "dose": np.r_[np.zeros(20), np.arange(40.0)]})
    table["is_a"] = 1 * (table["ward"] == "a")
    found = tl.table_one(as_adata(table), ["dose", "is_a"], groupby="ward").groupby("variable").first()
    assert found.loc["dose", "p_value"] < 1e-6
    assert found.loc["is_a", "smd"] == np.inf


def test_an_empty_cell_is_not_infinite_evidence(rare_bleeds, as_adata):
    adata = as_adata(
        rare_bleeds.assign(stage=np.where(rare_bleeds["bled"], "c", np.resize(["a", "b"], 1_030)))
    )
    columns = {"obs_names": ["stage"]}
    tl.rank_features_groups(
        adata, "drug", cat_cols_method="neyman", field_to_rank="obs", columns_to_rank=columns
    )
    assert tl.rank_features_groups_df(adata)["pvals"].isna().all()
