import anndata
import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import proportional_hazard_test
from lifelines.utils import concordance_index
from statsmodels.duration.hazard_regression import PHReg

from analytics import tl
from analytics.modelling.rows import ModelWarning
from omop_adapter.errors import InputError


@pytest.mark.parametrize(
    ("time", "model", "options"),
    [
        ("time", {}, {"formula": "age + drug"}),
        ("time", {}, {"formula": "age + drug", "robust": True}),
        ("days", {}, {"formula": "age * drug + ward", "weights_col": "copies"}),
        ("days", {"strata": "ward"}, {"formula": "age + drug"}),
        ("days", {"strata": ["ward", "drug"]}, {"formula": "bs(age, df=3)"}),
        ("days", {"penalizer": 0.1}, {"formula": "age + drug"}),
        ("days", {"penalizer": 0.05, "l1_ratio": 0.5, "strata": "ward"}, {"formula": "age + drug"}),
    ],
)
def test_cox_equals_lifelines(cohort, as_adata, time, model, options):
    adata = as_adata(cohort)
    ours = tl.cox_ph(adata, time, "died", **model, **options)
    theirs = lifelines.CoxPHFitter(**model).fit(cohort, time, "died", **options)
    stored = adata.uns["cox_ph"].loc[theirs.summary.index]
    pd.testing.assert_frame_equal(stored.iloc[:, :7], theirs.summary.iloc[:, :7], rtol=1e-3, atol=1e-4)
    assert (stored["exp(coef) lower 95%"] < stored["exp(coef) upper 95%"]).all()
    assert ours.log_likelihood_ratio_test().p_value == pytest.approx(
        theirs.log_likelihood_ratio_test().p_value, rel=0.01
    )
    np.testing.assert_allclose(
        ours.predict_survival_function(cohort[:9]), theirs.predict_survival_function(cohort[:9]), atol=1e-4
    )
    if "weights_col" not in options:
        assert ours.concordance_index_ == pytest.approx(theirs.concordance_index_, abs=1e-4)


def test_late_entry_equals_statsmodels_and_reaches_the_baseline(cohort, as_adata):
    ours = tl.cox_ph(as_adata(cohort), "days", "died", formula="age + drug", entry_col="entry")
    theirs = PHReg(
        cohort["days"], cohort[["age", "drug"]], cohort["died"], cohort["entry"], ties="efron"
    ).fit()
    np.testing.assert_allclose([ours.params_, ours.standard_errors_], [theirs.params, theirs.bse], rtol=1e-5)
    at_risk = cohort[(cohort["entry"] < 3) & (cohort["days"] >= 3)]
    events = ((cohort["days"] == 3) & (cohort["died"] == 1)).sum()
    assert ours.baseline_hazard_.loc[3].item() == pytest.approx(
        events / ours.predict_partial_hazard(at_risk).sum()
    )


def test_splitting_follow_up_into_visits_changes_nothing(cohort, as_adata):
    cohort = cohort.assign(person_id=cohort.index, entry=0.0)
    halfway = cohort["days"] / 2
    split = pd.concat([cohort.assign(days=halfway, died=0), cohort.assign(entry=halfway)])
    fits = [
        tl.cox_ph(as_adata(each), "days", "died", formula="age + drug", entry_col="entry", robust=True)
        for each in (cohort, split)
    ]
    pd.testing.assert_frame_equal(fits[0].summary, fits[1].summary)


@pytest.mark.parametrize("model", [tl.cox_ph, tl.weibull_aft, tl.log_normal_aft])
def test_repeated_visits_add_no_evidence(cohort, as_adata, repeated, model):
    single = model(as_adata(cohort), "time", "died", formula="age + ward", robust=True)
    thrice = model(as_adata(repeated(cohort)), "time", "died", formula="age + ward")
    np.testing.assert_allclose(thrice.standard_errors_, single.standard_errors_, rtol=0.02)


def test_cox_takes_every_other_feature_by_default(cohort, as_adata):
    fit = tl.cox_ph(as_adata(cohort[["time", "died", "age", "drug", "ward"]]), "time", "died")
    assert fit.params_.to_dict() == pytest.approx({"age": 0.5, "drug": -0.7}, abs=0.2)


def test_a_spline_baseline_is_lifelines_own(cohort, as_adata):
    options = {"baseline_estimation_method": "spline", "n_baseline_knots": 2}
    ours = tl.cox_ph(as_adata(cohort), "time", "died", formula="age", **options)
    theirs = lifelines.CoxPHFitter(**options).fit(cohort[["time", "died", "age"]], "time", "died")
    np.testing.assert_allclose(ours.params_, theirs.params_, atol=1e-4)


def test_the_assumption_check_finds_an_effect_that_fades(cohort, as_adata, repeated):
    def check(table):
        adata = as_adata(table)
        return tl.cox_ph_assumptions(
            adata, tl.cox_ph(adata, "time", "died", formula="age + drug"), time_transform="rank"
        )

    assert not check(cohort)["violated"].any()
    fading = cohort.assign(time=np.where(cohort["drug"], np.sqrt(20 * cohort["time"]), cohort["time"]))
    table, rows = check(fading), fading[["time", "died", "age", "drug"]]
    assert table["violated"].to_dict() == {"age": False, "drug": True, "GLOBAL": True}
    assert table.loc["drug", "trend"] == 1
    # lifelines has the earlier, approximate form of this test.
    theirs = proportional_hazard_test(lifelines.CoxPHFitter().fit(rows, "time", "died"), rows)
    assert table.loc["drug", "statistic"] == pytest.approx(
        theirs.summary.loc["drug", "test_statistic"], rel=0.2
    )
    assert check(repeated(fading)).loc["drug", "statistic"] == pytest.approx(
        table.loc["drug", "statistic"], rel=0.25
    )


@pytest.mark.parametrize(
    "model", [{"formula": "age + drug + ward"}, {"formula": "age + drug", "strata": "ward"}]
)
def test_adjusted_curves_average_the_predictions(cohort, as_adata, model):
    adata, times = as_adata(cohort), [5.0, 10.0, 20.0]
    fit = tl.cox_ph(adata, "days", "died", **model)
    for name, value, key in (("drug", 1, "1"), ("ward", "west", "west")):
        tl.cox_ph_adjusted_curves(adata, fit, name, times=times, n_bootstrap=20)
        expected = fit.predict_survival_function(cohort.assign(**{name: value}), times).mean(axis=1)
        np.testing.assert_allclose(adata.uns["cox_ph_adjusted_curves"][key]["survival"], expected, atol=1e-4)
    chosen = {"age": 1.5, "ward": "east"}
    tl.cox_ph_adjusted_curves(adata, fit, "drug", method="conditional", reference_values=chosen, times=times)
    expected = fit.predict_survival_function(pd.DataFrame([{**chosen, "drug": 0}]), times).squeeze()
    np.testing.assert_allclose(adata.uns["cox_ph_adjusted_curves"]["0"]["survival"], expected)


def test_the_adjusted_interval_holds_the_uncertainty_of_the_model(cohort, as_adata, repeated):
    adata = as_adata(repeated(cohort))
    fit = tl.cox_ph(adata, "time", "died", formula="age", strata="drug")
    tl.cox_ph_adjusted_curves(adata, fit, "drug", times=[15])
    curve = adata.uns["cox_ph_adjusted_curves"]["1"]
    plain = tl.kaplan_meier(as_adata(cohort), "time", "died", groupby="drug", timeline=[15])["1"]
    width = np.ptp(plain.confidence_interval_.to_numpy())
    assert curve["ci_upper"] - curve["ci_lower"] == pytest.approx(width, rel=0.2)


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        ("weibull_aft", lifelines.WeibullAFTFitter(model_ancillary=True), {"formula": "age + ward"}),
        (
            "log_logistic_aft",
            lifelines.LogLogisticAFTFitter(),
            {"formula": "age + drug", "entry_col": "entry"},
        ),
        (
            "log_normal_aft",
            lifelines.LogNormalAFTFitter(),
            {"formula": "age", "ancillary": "drug", "weights_col": "copies"},
        ),
    ],
)
def test_aft_models_equal_lifelines(cohort, as_adata, ours, theirs, options):
    fit = getattr(tl, ours)(as_adata(cohort), "time", "died", **options)
    theirs.fit(cohort, "time", "died", **options)
    columns = ["coef", "se(coef)"]
    np.testing.assert_allclose(
        fit.summary.loc[theirs.summary.index, columns], theirs.summary[columns], atol=1e-3
    )
    assert fit.log_likelihood_ == pytest.approx(theirs.log_likelihood_)
    assert fit.log_likelihood_ratio_test().test_statistic == pytest.approx(
        theirs.log_likelihood_ratio_test().test_statistic, abs=1e-3
    )
    assert fit.score(cohort) == pytest.approx(theirs.score(cohort))


def test_robust_and_penalised_aft_equal_lifelines(cohort, as_adata):
    rows = cohort[["time", "died", "age"]][:60]
    for penalizer in (0, 0.1):
        ours = tl.log_logistic_aft(as_adata(rows), "time", "died", robust=True, penalizer=penalizer)
        theirs = lifelines.LogLogisticAFTFitter(penalizer=penalizer).fit(
            rows, "time", "died", robust=not penalizer
        )
        np.testing.assert_allclose(ours.params_, theirs.params_, atol=3e-3)
        np.testing.assert_allclose(
            ours.standard_errors_, theirs.standard_errors_, rtol=0.25 if penalizer else 1e-3
        )


def test_times_of_zero_do_not_bend_a_weibull_model(cohort, as_adata):
    with pytest.warns(ModelWarning, match="read as 0.5"):
        fit = tl.weibull_aft(
            as_adata(cohort.assign(days=cohort["time"].round())), "days", "died", formula="age + drug"
        )
    assert np.exp(fit.params_["rho_", "Intercept"]) == pytest.approx(1, abs=0.15)


def test_the_c_index_equals_lifelines_and_resamples_patients(cohort, as_adata, repeated):
    cohort["score"] = cohort["age"].round(1)
    single = tl.concordance_index(as_adata(cohort), "days", "died", risk="score")
    assert single.value == pytest.approx(concordance_index(cohort["days"], -cohort["score"], cohort["died"]))
    assert single.ci_lower < single.value < single.ci_upper
    assert tl.concordance_index(as_adata(repeated(cohort)), "days", "died", risk="score")[
        :3
    ] == pytest.approx(single[:3])
    for model in (tl.cox_ph, tl.log_normal_aft):
        fit = model(as_adata(cohort), "days", "died", formula="age + ward")
        index = tl.concordance_index(as_adata(cohort), "days", "died", risk=fit, n_bootstrap=0)
        assert index.value == pytest.approx(fit.concordance_index_)


def test_cross_validation_keeps_a_patient_in_one_fold(cohort, as_adata, repeated):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 30))).add_prefix("noise")
    adata = as_adata(repeated(noise.join(cohort[["time", "died"]]), 5))
    honest = tl.cox_ph_cross_validate(adata, "time", "died", n_bootstrap=100)
    assert honest.ci_lower < 0.5 < honest.ci_upper
    assert adata.obs.groupby("person_id")["cox_ph_risk"].std().max() < 1e-9
    assert tl.cox_ph_cross_validate(adata, "time", "died", n_bootstrap=0, patient_key=False).value > 0.6


def test_results_can_be_saved(cohort, as_adata, tmp_path):
    adata = as_adata(cohort)
    fit = tl.cox_ph(adata, "days", "died", formula="age + ward")
    tl.cox_ph_assumptions(adata, fit)
    tl.cox_ph_adjusted_curves(adata, fit, "ward", n_bootstrap=0)
    tl.concordance_index(adata, "days", "died", risk=fit, n_bootstrap=5)
    tl.weibull_aft(adata, "days", "died", formula="age")
    tl.weibull(adata, "days", "died")
    tl.nelson_aalen(adata, "days", "died")
    for by_group in (tl.kaplan_meier, tl.logrank_test):
        by_group(adata, "days", "died", groupby="ward")
    adata.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad").uns
    assert saved.keys() == adata.uns.keys()
    assert saved["cox_ph_adjusted_curves"].keys() == adata.uns["cox_ph_adjusted_curves"].keys()
    pd.testing.assert_frame_equal(saved["cox_ph"], fit.summary)


def test_a_model_needs_events(cohort, as_adata):
    with pytest.raises(InputError, match="'died' is always 0"):
        tl.cox_ph(as_adata(cohort.assign(died=0)), "time", "died", formula="age")
