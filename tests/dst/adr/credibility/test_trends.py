import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.linear_model import OLS

from dst.adr.credibility.links import BUILTIN_LINKS, load_lab_links
from dst.adr.credibility.trends import find_supporting_trends, learn_usual_trends, significant_fits
from omop_adapter.terms.lexicon import builtin_findings
from tests.dst.adr.credibility.planted import CULPRIT, PLATELETS, frame, plant, table


def supported_drugs(db):
    load_lab_links(db)
    learn_usual_trends(db)
    find_supporting_trends(db, "work.candidate")
    return frame(db, "work.supporting_trend")["drug_concept_id"]


def test_slopes_and_f_tests_are_statsmodels(db):
    plant(db, patients=100)
    assert CULPRIT in set(supported_drugs(db))
    labs = frame(db, "work.event").groupby(["person_id", "start_date"])["value_as_number"].mean()
    trends = frame(db, "work.course_trend")
    critical = significant_fits(trends["points"].max()).to_pandas().set_index("points")["r_squared"]
    verdicts = set()
    for trend in trends.itertuples():
        values = labs[trend.person_id][trend.start_date : trend.end_date]
        fit = OLS(values.to_numpy(), [(1, date.toordinal() - 737_000) for date in values.index]).fit()
        assert (trend.slope, trend.r_squared) == pytest.approx((fit.params[1], fit.rsquared), abs=1e-6)
        assert (trend.r_squared > critical[trend.points]) == (fit.f_pvalue < 0.05)
        verdicts.add(fit.f_pvalue < 0.05)
    assert verdicts == {True, False}


def test_the_usual_trend_is_that_of_patients_who_never_took_the_drug(db):
    plant(db, patients=100)
    supported_drugs(db)
    courses, trends = frame(db, "work.treatment"), frame(db, "work.course_trend")
    others = trends[~trends["person_id"].isin(courses["person_id"][courses["ingredient_id"] == CULPRIT])]
    weights = 1 / others.groupby("person_id")["change"].transform("size")
    usual = frame(db, "work.usual_trend").set_index("drug_concept_id").loc[CULPRIT]
    assert usual["mean_change"] == pytest.approx(np.average(others["change"], weights=weights))
    assert usual["sd_change"] ** 2 == pytest.approx(np.cov(others["change"], aweights=weights, ddof=0))


def test_a_fall_that_every_patient_shows_supports_no_drug(duck):
    plant(duck)
    specific = len(supported_drugs(duck))
    labs = frame(duck, "work.event")
    ramp = 250 - 5.0 * np.tile(np.arange(0, 21, 5), len(labs) // 5)
    values = ramp + np.random.default_rng(0).normal(0, 8, len(labs))
    events = duck.read("work.event")
    duck.upload(
        "work.event", events.drop_columns("value_as_number").append_column("value_as_number", [values])
    )

    assert len(supported_drugs(duck)) < specific / 10
    assert (frame(duck, "work.case_trend")["r_squared"] > 0.8).mean() > 0.7


def test_units_stay_apart_and_unusable_values_are_left_out(db):
    plant(db, patients=2)
    readings = [(0, 300, "K/uL"), (1, 0.3, "M/uL"), (2, 290, "K/uL"), (3, np.inf, "K/uL"), (4, 280, "K/uL")]
    columns = "start_date value_as_number unit_source_value"
    db.append(
        "work.event",
        table(readings, columns, person_id=9, domain="measurement", concept_id=PLATELETS, precision="day"),
    )
    db.append("work.treatment", table([(9, CULPRIT, 0, 4)], "person_id ingredient_id start_date end_date"))
    supported_drugs(db)
    trends = frame(db, "work.course_trend").query("person_id == 9")
    assert trends[["unit", "points", "slope", "change"]].to_numpy().tolist() == [["K/uL", 3, -5, -20]]


def test_builtin_links_name_builtin_reactions():
    assert set(pd.read_csv(BUILTIN_LINKS)["reaction"]) <= {entry.name for entry in builtin_findings()}
