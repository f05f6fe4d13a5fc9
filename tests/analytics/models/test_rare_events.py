"""A tiny group with one event, or a curve with none, must not look surer than it is."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter, datasets
from lifelines.statistics import multivariate_logrank_test
from scipy import stats

from analytics import tl


def ward(events, size=5):
    """2% of 1,000 untreated patients bleed, and `events` of the `size` treated."""
    rows, random = np.arange(1_000 + size), np.random.default_rng(0)
    bled = np.where(rows < 1_000, rows % 50 == 0, rows < 1_000 + events)
    days = np.where(bled, random.uniform(1, 30, len(rows)), 30)
    table = {"drug": rows >= 1_000, "bled": bled, "days": days, "age": random.normal(size=len(rows))}
    return pd.DataFrame(table).astype(float)


def our_p(model, adata):
    if model == "cox":
        return tl.cox_ph(adata, "days", "bled", formula="drug + age").summary.loc["drug", "p"]
    return tl.glm(adata, formula="bled ~ drug + age", family=model).fit().pvalues["drug"]


def likelihood_ratio_p(model, table):
    def likelihood(terms):
        if model == "cox":
            cox = sm.PHReg.from_formula(f"days ~ {terms}", table, status="bled", ties="efron")
            return cox.fit(method="bfgs").llf
        return smf.glm(f"bled ~ {terms}", table, family=getattr(sm.families, model)()).fit().llf

    return stats.chi2.sf(2 * (likelihood("drug + age") - likelihood("age")), 1)


@pytest.mark.parametrize("model", ["cox", "Binomial", "Poisson"])
@pytest.mark.parametrize("is_reference", [False, True])
def test_one_event_says_no_more_than_the_likelihood_ratio(as_adata, repeated, model, is_reference):
    table = ward(1)
    table["drug"] = 1 - table["drug"] if is_reference else table["drug"]
    expected = likelihood_ratio_p(model, table)
    assert our_p(model, as_adata(table)) == pytest.approx(expected, rel=1e-3)
    assert our_p(model, as_adata(repeated(table))) > 0.95 * expected


@pytest.mark.parametrize("model", ["cox", "Binomial"])
@pytest.mark.parametrize("size", [5, 7, 20])
def test_a_harmless_drug_is_seldom_blamed(as_adata, model, size):
    blamed = [events for events in range(1, 5) if our_p(model, as_adata(ward(events, size))) < 0.05]
    assert stats.binom.sf(min(blamed) - 1, size, 0.02) < 0.065


def test_textbook_models_keep_their_wald_errors(as_adata):
    for table, times in (
        (datasets.load_rossi(), ("week", "arrest")),
        (datasets.load_leukemia(), ("t", "status")),
    ):
        found = tl.cox_ph(as_adata(table), *times).standard_errors_
        expected = CoxPHFitter().fit(table, *times).standard_errors_
        np.testing.assert_allclose(found[expected.index], expected, rtol=1e-3)
    grades, formula = sm.datasets.spector.load_pandas().data, "GRADE ~ GPA + TUCE + PSI"
    found = tl.glm(as_adata(grades), formula=formula, family="Binomial").fit().bse
    np.testing.assert_allclose(found, smf.logit(formula, grades).fit(disp=0).bse, rtol=1e-4)
    np.testing.assert_allclose(
        tl.ols(as_adata(grades), formula).fit().bse, smf.ols(formula, grades).fit().bse
    )


def test_a_textbook_log_rank_test_is_not_discounted(as_adata):
    """In Klein and Moeschberger's larynx data, stage IV has 11 deaths where under 5 were expected."""
    table = datasets.load_larynx().eval("stage = Stage_II + 2 * Stage_III + 3 * Stage_IV")
    expected = multivariate_logrank_test(table["time"], table["stage"], table["death"])
    found = tl.logrank_test(as_adata(table), "time", "death", groupby="stage")
    assert found.test_statistic == pytest.approx(expected.test_statistic)


@pytest.mark.parametrize(("times", "weight"), [(1, 1), (5, 1), (1, 40.5), (3, 0.1)])
def test_the_bound_of_a_curve_without_events_counts_patients(as_adata, repeated, times, weight):
    adata = as_adata(repeated(pd.DataFrame({"days": [10.0] * 8 + [20.0] * 4, "bled": 0, "w": weight}), times))
    expected = [1 - stats.binomtest(0, patients).proportion_ci().high for patients in (12, 4)]
    survival = tl.kaplan_meier(adata, "days", "bled", weights="w").confidence_interval_
    hazard = tl.nelson_aalen(adata, "days", "bled", weights="w").confidence_interval_
    np.testing.assert_allclose(survival.iloc[-2:, 0], expected)
    np.testing.assert_allclose(np.exp(-hazard.iloc[-2:, 1]), expected)
