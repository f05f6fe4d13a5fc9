import lifelines
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

from examples import cox_risk_model, drug_and_length_of_stay, survival_by_biomarker

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def test_survival_falls_as_urea_rises(shared_data, tmp_path):
    found = survival_by_biomarker.main(shared_data / "tab-physionet-2012", tmp_path)
    low, middle, high = (curve.predict(363) for curve in found["curves"].values())
    assert low > middle > high
    assert found["test"].p_value < 1e-6
    assert found["model"].summary.loc["Urea[T.Over 40 mg/dL]", "exp(coef) lower 95%"] > 1
    # Nobody is censored early, so the curves end at the plain share of survivors.
    days = pd.read_csv(min((shared_data / "tab-physionet-2012").rglob("Outcomes-a.txt")))["Survival"]
    sizes = [len(curve.durations) for curve in found["curves"].values()]
    expected = 1 - days.between(2, 365).mean()
    assert np.average([low, middle, high], weights=sizes) == pytest.approx(expected, abs=0.01)
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_diagnoses_improve_the_risk_model(shared_data, tmp_path):
    found = cox_risk_model.main(shared_data / "tab-mimic2-iac", tmp_path)
    basic, with_diagnoses, with_labs = (index.value for index in found["c_indices"].values())
    assert 0.5 < basic < with_diagnoses
    model, formula = found["model"], " + ".join(cox_risk_model.ADDED.values())
    theirs = lifelines.CoxPHFitter().fit(model.rows, "mort_day_censored", "died", formula=formula)
    np.testing.assert_allclose(model.params_, theirs.params_, atol=1e-4)
    assert theirs.concordance_index_ - 0.02 < with_labs < theirs.concordance_index_
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_drug_effects_are_regressions_clustered_by_patient(shared_data, tmp_path):
    folder = shared_data / "mimic-iv-demo-labs"
    stays = drug_and_length_of_stay.read_stays(folder).astype(float)
    for drug, effect in drug_and_length_of_stay.main(folder, tmp_path).items():
        terms = sm.add_constant(stays[[drug, *drug_and_length_of_stay.CONFOUNDERS]])
        clusters = {"groups": stays["person_id"].astype(int)}
        theirs = sm.OLS(stays["days in hospital"], terms).fit(cov_type="cluster", cov_kwds=clusters)
        assert effect.value == pytest.approx(theirs.params[drug])
        # A drug that under 20 patients carry gets Student's allowance, at most that for ten: 1.22.
        assert 0.99 < effect.se / theirs.bse[drug] < 1.23
        assert effect.refutations.loc["placebo_treatment_refuter", "new_effect"] == pytest.approx(0, abs=0.4)
    assert len(list(tmp_path.glob("*.png"))) == 4
