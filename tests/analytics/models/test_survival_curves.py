import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines import statistics

from analytics import tl
from analytics.survival.counts import logrank_from_counts, median_survival, survival_from_counts
from omop_adapter.errors import InputError


@pytest.mark.parametrize("time", ["time", "days"])
@pytest.mark.parametrize("extra", [{}, {"weights": "copies"}, {"entry": "entry"}])
def test_kaplan_meier_equals_lifelines(cohort, as_adata, time, extra):
    ours = tl.kaplan_meier(as_adata(cohort), time, "died", **extra)
    arrays = {role: cohort[name] for role, name in extra.items()}
    theirs = lifelines.KaplanMeierFitter().fit(cohort[time], cohort["died"], **arrays)
    for name in (
        "survival_function_",
        "confidence_interval_",
        "confidence_interval_cumulative_density_",
        "event_table",
    ):
        pd.testing.assert_frame_equal(
            getattr(ours, name), getattr(theirs, name), check_dtype=False, check_names=False
        )
    assert ours.median_survival_time_ == theirs.median_survival_time_
    assert ours.predict(12.5) == pytest.approx(theirs.predict(12.5))
    assert tl.kaplan_meier(as_adata(cohort), time, "died", **arrays).table.equals(ours.table)


@pytest.mark.parametrize("time", ["time", "days"])
def test_nelson_aalen_equals_lifelines(cohort, as_adata, time):
    ours = tl.nelson_aalen(as_adata(cohort), time, "died", timeline=[0, 3, 10.5, 99])
    theirs = lifelines.NelsonAalenFitter().fit(cohort[time], cohort["died"], timeline=[0, 3, 10.5, 99])
    np.testing.assert_allclose(ours.cumulative_hazard_, theirs.cumulative_hazard_)
    np.testing.assert_allclose(ours.confidence_interval_, theirs.confidence_interval_)


def test_left_censoring_equals_lifelines(cohort, as_adata):
    ours = tl.kaplan_meier(as_adata(cohort), "days", "died", censoring="left")
    theirs = lifelines.KaplanMeierFitter().fit_left_censoring(cohort["days"], cohort["died"])
    np.testing.assert_allclose(ours.survival_function_, theirs.survival_function_)


def test_counts_in_any_order_give_the_curve_by_hand():
    curve = survival_from_counts(
        pd.DataFrame({"time": [5, 0, 2, 2], "events": [1, 1, 1, 0], "censored": [0, 0, 0, 1]})
    )
    assert curve["at_risk"].tolist() == [4, 3, 1]
    assert curve["survival"].tolist() == pytest.approx([3 / 4, 1 / 2, 0])
    assert median_survival(curve) == 2


@pytest.mark.parametrize("weightings", [None, "wilcoxon", "tarone-ware", "peto"])
def test_logrank_equals_lifelines(cohort, as_adata, weightings):
    adata, outcome = as_adata(cohort), (cohort["days"], cohort["ward"], cohort["died"].copy())
    ours = tl.logrank_test(adata, "days", "died", groupby="ward", weightings=weightings, t_0=30)
    theirs = statistics.multivariate_logrank_test(*outcome, weightings=weightings, t_0=30)
    assert (ours.test_statistic, ours.p_value) == pytest.approx((theirs.test_statistic, theirs.p_value))
    curves = tl.kaplan_meier(adata, "days", "died", groupby="drug")
    theirs = statistics.multivariate_logrank_test(
        cohort["days"], cohort["drug"], cohort["died"], weightings=weightings
    )
    assert tl.test_kmf_logrank(curves["0"], curves["1"], weightings=weightings).p_value == pytest.approx(
        theirs.p_value
    )


def test_groups_without_events_give_no_evidence():
    counts = pd.DataFrame({"time": [1, 2], "events": 0, "censored": 3})
    assert logrank_from_counts({"a": counts, "b": counts}).p_value == 1


@pytest.mark.parametrize("extra", [{}, {"entry": "entry"}])
def test_repeated_visits_leave_the_interval_as_it_was(cohort, as_adata, repeated, extra):
    once, thrice = as_adata(cohort), as_adata(repeated(cohort))
    single = tl.kaplan_meier(once, "days", "died", **extra).confidence_interval_
    np.testing.assert_allclose(
        tl.kaplan_meier(thrice, "days", "died", **extra).confidence_interval_, single, atol=0.003
    )
    naive = tl.kaplan_meier(thrice, "days", "died", patient_key=False, **extra).confidence_interval_
    assert np.ptp(naive.loc[10]) == pytest.approx(np.ptp(single.loc[10]) / np.sqrt(3), rel=0.02)
    widths = [
        np.ptp(tl.nelson_aalen(each, "days", "died", **extra).confidence_interval_.loc[20])
        for each in (once, thrice)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.06)


def test_the_clustered_interval_is_the_jackknife_over_patients(cohort, as_adata):
    cohort = cohort[:120].assign(person_id=np.arange(120) % 30)

    def log_survival(weights):
        fitter = lifelines.KaplanMeierFitter().fit(
            cohort["days"], cohort["died"], weights=np.round(weights * 10**6)
        )
        return np.log(fitter.predict(15))

    whole = log_survival(np.ones(120))
    slopes = [
        (log_survival((10**6 + (cohort["person_id"] == each)) / 10**6) - whole) * 10**6 for each in range(30)
    ]
    lower = np.exp(whole * np.exp(1.959964 * np.linalg.norm(slopes) / -whole))
    curve = tl.kaplan_meier(as_adata(cohort), "days", "died", timeline=[15])
    assert curve.confidence_interval_.iloc[0, 0] == pytest.approx(lower, rel=1e-4)


def test_logrank_respects_patients_even_across_curves(cohort, as_adata, repeated):
    single = tl.logrank_test(as_adata(cohort), "time", "died", groupby="ward")
    thrice = tl.logrank_test(as_adata(repeated(cohort)), "time", "died", groupby="ward")
    assert thrice.test_statistic == pytest.approx(single.test_statistic, rel=0.1)

    before = cohort.assign(person_id=cohort.index, period=0)
    paired = as_adata(pd.concat([before, before.assign(period=1, time=before["time"] * 1.05)]))
    curves = [
        tl.kaplan_meier(paired[paired[:, "period"].X.ravel() == each].copy(), "time", "died")
        for each in (0, 1)
    ]
    assert tl.test_kmf_logrank(*curves).p_value < 0.001
    assert tl.logrank_test(paired, "time", "died", groupby="period", patient_key=False).p_value > 0.3


def test_weibull_equals_lifelines_and_clusters(cohort, as_adata, repeated):
    ours = tl.weibull(as_adata(cohort), "time", "died", entry="entry")
    theirs = lifelines.WeibullFitter().fit(cohort["time"], cohort["died"], entry=cohort["entry"])
    np.testing.assert_allclose(ours.summary.iloc[:, :4], theirs.summary.iloc[:, :4], rtol=1e-3)
    thrice = tl.weibull(as_adata(repeated(cohort)), "time", "died", entry="entry")
    np.testing.assert_allclose(thrice.summary["se(coef)"], theirs.summary["se(coef)"], rtol=0.2)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"time": -1.0}, {}, "400 rows have a negative 'time'"),
        ({"died": 2}, {}, "'died' must hold only 0 and 1"),
        ({"time": "long"}, {}, "'time' holds text"),
        ({"entry": 999.0}, {"entry": "entry"}, "not before 'time'"),
        ({}, {"weights": [1, 2]}, "one value for each of the 400 rows"),
        ({}, {"groupby": "age"}, "Bin it"),
        ({}, {"alpha": 95}, "alpha must be between"),
    ],
)
def test_impossible_input_is_named(cohort, as_adata, change, options, message):
    with pytest.raises(InputError, match=message):
        tl.kaplan_meier(as_adata(cohort.assign(**change)), "time", "died", **options)


def test_a_series_of_weights_is_matched_by_row_name(cohort, as_adata):
    adata = as_adata(cohort)
    weights = pd.Series(cohort["copies"].to_numpy(), adata.obs_names).sort_values()
    ours = tl.kaplan_meier(adata, "days", "died", weights=weights)
    theirs = lifelines.KaplanMeierFitter().fit(cohort["days"], cohort["died"], weights=cohort["copies"])
    np.testing.assert_allclose(ours.survival_function_, theirs.survival_function_)
