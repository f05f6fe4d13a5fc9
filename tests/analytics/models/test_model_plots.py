import lifelines
import numpy as np
import pytest

from analytics import pl, tl
from omop_adapter.errors import InputError


def texts(axes):
    return [each.get_text() for each in axes.texts]


def row_names(axes):
    return [each.get_text() for each in axes.get_yticklabels()]


def test_the_regression_line_is_the_fit(cohort, as_adata):
    adata = as_adata(cohort)
    fit = tl.ols(adata, "time ~ age").fit()
    points, line, given = pl.ols(adata, x="age", y="time", ols_results=[fit], lines=[([0, 1], [2, 3])]).lines
    assert len(points.get_xdata()) == 400
    np.testing.assert_allclose(
        line.get_ydata(), np.polyval(np.polyfit(cohort["age"], cohort["time"], 1), line.get_xdata())
    )
    assert list(given.get_ydata()) == [2, 3]


def test_survival_curves_show_the_numbers_at_risk(cohort, as_adata):
    curves = tl.kaplan_meier(as_adata(cohort), "days", "died", groupby="drug")
    for given in (curves, {name: curve.table for name, curve in curves.items()}):
        axes = pl.kaplan_meier(given, xlim=(0, 40), display_survival_statistics=True)
        np.testing.assert_allclose(axes.lines[1].get_ydata(), curves["1"].survival_function_["1"])
        expected = [str((cohort["days"][cohort["drug"] == 0] >= day).sum()) for day in axes.get_xticks()]
        assert texts(axes)[: 2 + len(expected)] == ["At risk", "0", *expected]
    theirs = lifelines.KaplanMeierFitter().fit(cohort["days"], cohort["died"])
    assert pl.kaplan_meier([theirs]).lines[0].get_ydata()[-1] == theirs.predict(99)
    assert (
        pl.kaplan_meier(tl.nelson_aalen(as_adata(cohort), "days", "died")).get_ylabel() == "Cumulative hazard"
    )


def test_the_forest_has_both_bounds_of_each_ratio(cohort, as_adata):
    adata = as_adata(cohort)
    fit = tl.cox_ph(adata, "days", "died", formula="age + C(ward)")
    axes = pl.cox_ph_forestplot(adata, title="Death")
    assert row_names(axes) == ["age", "ward: north/south", "ward: west"]
    drawn = np.array(axes.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(drawn, np.exp(fit.confidence_intervals_))
    assert texts(axes)[0] == f"{fit.hazard_ratios_['age']:.2f} ({drawn[0, 0]:.2f} to {drawn[0, 1]:.2f})"
    tl.weibull_aft(adata, "days", "died", formula="age + drug")
    axes = pl.cox_ph_forestplot(adata, uns_key="weibull_aft")
    assert (row_names(axes), axes.get_xlabel()) == (["age", "drug"], "Time ratio, with 95% interval")


def test_adjusted_curves_and_the_assumption(cohort, as_adata):
    adata = as_adata(cohort)
    with pytest.raises(InputError, match=r"Run sq\.tl\.cox_ph_adjusted_curves first"):
        pl.cox_ph_adjusted_curves(adata)
    fit = tl.cox_ph(adata, "time", "died", formula="age + drug")
    tl.cox_ph_adjusted_curves(adata, fit, "drug", n_bootstrap=10)
    (line,) = pl.cox_ph_adjusted_curves(adata, groups=[1]).lines
    np.testing.assert_allclose(line.get_ydata(), adata.uns["cox_ph_adjusted_curves"]["1"]["survival"])
    by_period = pl.cox_ph_assumptions(fit, "drug").containers[0].lines[0].get_ydata()
    assert np.mean(by_period) == pytest.approx(fit.params_["drug"], abs=0.02)


def test_causal_plots(confounded, as_adata):
    adata, covariates = as_adata(confounded()), ["ward", "severity"]
    assert (
        row_names(pl.love_plot(tl.covariate_balance(adata, "drug", covariates=covariates)))[0] == "severity"
    )
    overlap = pl.propensity_overlap(tl.positivity_check(adata, "drug", covariates=covariates))
    assert [each.get_data().values.sum() for each in overlap.patches] == pytest.approx([1, -1])
    robust, learnt = (each(adata, "drug", "stay", covariates=covariates) for each in (tl.aipw, tl.t_learner))
    axes = pl.causal_effect(robust, other={"By arm": learnt})
    assert row_names(axes) == ["AIPW", "By arm"]
    assert texts(axes) == [
        f"{robust.value:.2f} ({robust.ci_lower:.2f} to {robust.ci_upper:.2f})",
        f"{learnt.value:.2f}",
    ]
    with pytest.raises(InputError, match="no refutations"):
        pl.causal_refutations(robust)
