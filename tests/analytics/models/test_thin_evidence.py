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
        expected = CoxPHFitter().fit(once, "time", "died", formula=terms).standard_errors_
    else:
        fitter = tl.weibull_aft(adata, "time", "died", formula=terms, model_ancillary=False)
        found = fitter.standard_errors_["lambda_"]
        expected = WeibullAFTFitter().fit(once, "time", "died", formula=terms).standard_errors_["lambda_"]
    assert found["rare"] == pytest.approx(expected["rare"], rel=0.03)
