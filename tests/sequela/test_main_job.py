"""The main job on the demo's hospital, from the Python API to the page in a browser."""

import shutil

import numpy as np
import pytest

import sequela as sq
from sequela.simulator import Hospital
from tests.sequela.comparison import WRITTEN_BACK, assert_same, snapshot

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hospital(demo, demo_folder):
    return Hospital(demo_folder / "hospital")


@pytest.fixture(scope="module")
def knowledge(hospital):
    return {"leaflets": hospital.leaflets, "controls": hospital.controls}


@pytest.fixture(scope="module")
def published(demo):
    return snapshot(demo.connection)


def test_the_demo_finds_its_planted_reactions(demo):
    assert demo.marks.recall >= 0.8
    assert demo.marks.false <= 1


def test_probability_lies_between_belief_and_plausibility(published):
    for scored in (published["adr_signal"], published["adr_case"]):
        steps = np.diff(scored[["belief", "probability", "plausibility"]], prepend=0, append=1)
        assert steps.min() > -1e-9


def test_each_episodes_causes_sum_to_one(published):
    episodes = published["adr_episode"].set_index("episode_id")
    drugs = published["adr_case"].groupby("episode_id")["probability"].sum()
    total = (episodes["probability_disease"] + episodes["probability_other"]).add(drugs, fill_value=0)
    assert total.to_numpy() == pytest.approx(1, abs=1e-4)


def test_every_case_explains_itself(published):
    assert published["adr_explanation"]["explanation"].count() == len(published["adr_case"]) > 0


def test_exactly_the_probable_cases_of_signals_are_written_back(published):
    signals = published["adr_signal"].query("is_signal")[["drug_concept_id", "reaction_concept_id"]]
    probable = published["adr_case"].merge(signals).query("probability >= 0.8")
    probable["event_date"] = probable[["event_date", "exposure_start_date"]].max(axis=1)
    written = published["cdm.observation"].query("observation_concept_id == 441207")
    assert len(probable) > 0
    assert sorted(
        written[["person_id", "observation_date", "value_as_concept_id"]].values.tolist()
    ) == sorted(probable[["person_id", "event_date", "reaction_concept_id"]].values.tolist())


def test_a_rerun_gives_the_same_answer(demo_copy, hospital, knowledge, published):
    demo_copy.run(hospital.cdm, out=None, **knowledge)
    assert_same(published, snapshot(demo_copy))


def test_step_by_step_on_postgresql_gives_the_same_answer(postgres_server, hospital, knowledge, published):
    connection = sq.connect(postgres_server.new_database())
    connection.load(hospital.cdm)
    connection.notes()
    connection.build_store()
    connection.adr(**knowledge)
    assert_same(published, snapshot(connection))


def test_retract_leaves_the_cdm_as_it_was_loaded(demo_copy, hospital, tmp_path):
    untouched = sq.connect(tmp_path / "loaded.duckdb")
    untouched.load(hospital.cdm)
    reactions = len(demo_copy.table("probable_reaction").query("probability >= 0.8"))
    assert demo_copy.retract().steps[0]["outcome"].startswith(f"{reactions:,} highly probable reactions")
    tables = [*WRITTEN_BACK, "cdm.note_nlp", "cdm.drug_era", "cdm.concept", "cdm.observation_period"]
    assert_same(snapshot(untouched, tables), snapshot(demo_copy, tables))


def test_other_settings_never_replace_the_main_results(demo_copy, knowledge, published):
    per_person = demo_copy.store(per="person", domains=["demographic"])
    demo_copy.adr(method="paper", **knowledge)
    assert per_person.n_obs == len(demo_copy.table("cdm.person"))
    assert len(demo_copy.table("adr_explanation", "paper")) > 0
    assert_same(published, snapshot(demo_copy))
    with pytest.raises(sq.InputError, match="never replace"):
        demo_copy.adr(method="paper", name="main")


def test_a_run_that_fails_leaves_the_published_one(demo_copy, published, tmp_path):
    leaflets = tmp_path / "leaflets.csv"
    leaflets.write_text("colour,shape\nred,round\n")
    with pytest.raises(sq.InputError, match=r"leaflets\.csv"):
        demo_copy.run(leaflets=leaflets, out=None)
    assert_same(published, snapshot(demo_copy))


def test_the_report_in_a_browser(demo, published):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    requested = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.goto(demo.summary.report.resolve().as_uri())
        headings = page.locator("h2").all_inner_texts()
        widths = page.eval_on_selector_all(
            "svg.chart", "charts => charts.map(chart => chart.getBBox().width)"
        )
        text = page.inner_text("body")
    assert headings == ["Signals", "Top cases", "Models", "Strata", "Data quality", "Steps"]
    assert len(widths) == 8
    assert all(widths)
    assert len(requested) == 1
    assert all(name in text for name in published["adr_signal"].query("is_signal")["drug_name"])


def test_the_report_names_patients_only_when_asked(demo, tmp_path):
    assert ", person " not in demo.summary.report.read_text()
    assert ", person " in demo.connection.report(tmp_path, identifiers=True).read_text()


def test_cases_of_infusions_carry_their_latest_cycle(published):
    cases = published["adr_case"].dropna(subset="cycle_start_date")
    infused = cases.query("drug_name == 'Wendovaskev'")
    assert len(infused) > 0
    assert (cases["exposure_start_date"] < cases["cycle_start_date"]).all()
    assert (cases["cycle_start_date"] <= cases["event_date"]).all()
    # The simulator infuses every three weeks.
    during = infused.query("event_date <= exposure_end_date")
    assert (during["event_date"] - during["cycle_start_date"]).map(lambda gap: gap.days).median() < 21


def test_the_papers_run_names_slips_and_has_a_report_of_its_own(demo_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.csv").write_text("drug,reaction\nElmebrex,Edema\nElmebrx,Edema\n")
    summary = demo_copy.adr(method="paper", leaflets="ours.csv")
    assert 'Not recognised: "Elmebrx"' in repr(summary)
    report = demo_copy.report(name="paper")
    assert report.parts == ("sequela-out", "paper", "report.html")
    page = report.read_text()
    assert "Elmebrx" in page
    assert "its arc is in the Bayesian network" in page
    assert "passed every check" not in page
