"""The examples on PhysioNet 2012, judged by what they were not shown."""

import pytest

from examples import icu_trajectory, patient_strata

pytestmark = pytest.mark.slow


def test_strata_differ_in_deaths_and_find_cardiac_surgery(shared_data, tmp_path):
    strata = patient_strata.main(shared_data / "tab-physionet-2012", tmp_path)
    assert strata["stays"].sum() == 4_000
    assert 4 <= len(strata) <= 12
    assert strata["died"].max() > 4 * strata["died"].min()
    # A fifth of all stays follow cardiac surgery.
    assert strata["cardiac surgery"].max() > 0.55
    renal = strata[strata["markers"].str.contains("high Creatinine")]
    assert renal["died"].max() > 554 / 4_000
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_deaths_rise_along_pseudotime_and_organs_drive_their_fates(shared_data, tmp_path):
    fifths, drivers = icu_trajectory.main(shared_data / "tab-physionet-2012", tmp_path)
    assert fifths["SOFA"].is_monotonic_increasing
    assert fifths["In-hospital_death"].is_monotonic_increasing
    assert fifths["In-hospital_death"].iloc[-1] > 5 * fifths["In-hospital_death"].iloc[0]
    leading = drivers.groupby("fate")["feature"].agg(set)
    assert leading["kidney failure"] & {"BUN", "Creatinine"}
    assert leading["liver injury"] >= {"AST", "ALT"}
    assert len(list(tmp_path.glob("*.png"))) == 4
