"""One study file at several sites: its `[reactions]`, and the effects that its steps estimate."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.meta_analysis import combine_effects

import sequela as sq
from sequela.studies.definition import read_study

STUDY = """
name = "trial"
data = { table = "patients.csv" }

[[steps]]
run = "tl.glm"
parameters = { formula = "died ~ treated + age + rare + C(ward)", family = "Binomial" }

[[steps]]
run = "tl.cox_ph"
parameters = { duration_col = "days", event_col = "died", formula = "treated + C(ward)" }

[[steps]]
run = "tl.aipw"
parameters = { treatment = "treated", outcome = "died", covariates = ["age"] }

[[steps]]
run = "tl.weibull_aft"
parameters = { duration_col = "days", event_col = "died" }
"""


def patients(seed, wards):
    rng, size = np.random.default_rng(seed), 500
    rows = pd.DataFrame({"treated": rng.integers(2, size=size), "age": rng.normal(60, 10, size).round(1)})
    rows["died"] = (rng.random(size) < 0.25 + 0.2 * rows["treated"]).astype(int)
    rows["days"] = rng.exponential(100, size).round(2) + 1
    rows["ward"] = rng.choice(wards, size)
    rows["Seen by Dr Okafor"] = rng.integers(2, size=size)
    # Two of those with this flag died.
    rows["rare"] = (
        rows.index.isin([*rows.index[rows["died"] == 1][:2], *rows.index[rows["died"] == 0][:30]]) * 1
    )
    return rows


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """Each site's patients and export. The second has no ward a."""
    trials = []
    for seed, wards in enumerate((["a", "b", "c"], ["b", "c"])):
        folder, rows = tmp_path_factory.mktemp("trial"), patients(seed, wards)
        rows.to_csv(folder / "patients.csv", index=False)
        (folder / "study.toml").write_text(STUDY)
        site = sq.connect(folder / "site.duckdb")
        site.analyze(folder / "study.toml", out=folder)
        trials.append((rows, site.export(folder / "export", name="trial")))
    return trials


@pytest.fixture(scope="module")
def synthesis(trials, tmp_path_factory):
    return sq.synthesize(*(export.folder for _, export in trials), out=tmp_path_factory.mktemp("pooled"))


@pytest.mark.slow
def test_effects_are_pooled_as_statsmodels_does(trials, synthesis):
    fits = [smf.logit("died ~ treated + age + rare + C(ward)", rows).fit(disp=0) for rows, _ in trials]
    estimates, errors = np.array([(fit.params["treated"], fit.bse["treated"]) for fit in fits]).T
    expected = combine_effects(estimates, errors**2).summary_frame().loc["random effect"]
    treated = synthesis.effects[synthesis.effects["term"] == "treated"].set_index("measure")
    assert list(treated.index) == ["odds ratio", "hazard ratio", "difference", "time ratio"]
    assert treated.loc["odds ratio", ["estimate", "lower", "upper"]].tolist() == pytest.approx(
        np.exp(expected[["eff", "ci_low", "ci_upp"]]).tolist(), rel=1e-3
    )
    assert treated.loc["difference", "lower"] < 0.2 < treated.loc["difference", "upper"]
    assert treated.loc["time ratio", "upper"] < 1 < treated.loc["hazard ratio", "lower"]
    assert synthesis.report.read_text().count("<polygon") == len(synthesis.effects)


@pytest.mark.slow
def test_an_effect_that_would_reveal_a_small_cell_or_local_text_stays_behind(trials):
    for _, export in trials:
        text = (export.folder / "sq_effect.csv").read_text()
        assert "treated" in text
        assert "rare" not in text and "Okafor" not in text and "Intercept" not in text
        assert len(export.left_out) == 2


@pytest.mark.slow
def test_categories_are_pooled_only_against_the_same_reference(synthesis):
    wards = synthesis.effects[
        synthesis.effects["term"].str.contains("ward") & (synthesis.effects["step_number"] <= 2)
    ]
    assert set(wards["term"]) == {
        "C(ward)[T.b] against a",
        "C(ward)[T.c] against a",
        "C(ward)[T.c] against b",
    }
    assert (wards["sites"] == 1).all()


@pytest.mark.parametrize(
    ("reactions", "message"),
    [
        ("cohort = 17", "an id holds at one site only"),
        ("cohort = 'absent.json'", "There is no file"),
        ("leaflets = ['absent.csv']", "There is no file"),
        ("leaflet = 'a.csv'", "leaflets"),
        ("risk_days = 'long'", "risk_days must be a whole number"),
        ("risk_days = 0", "risk_days must lie in"),
    ],
)
def test_flawed_reaction_settings_are_refused(tmp_path, reactions, message):
    (tmp_path / "study.toml").write_text(f"name = 'a'\n[reactions]\n{reactions}")
    with pytest.raises(sq.InputError, match=rf"(?s)\[reactions\]: .*{message}"):
        read_study(tmp_path / "study.toml")


def women(least_age):
    criteria = {
        "Age": {"Value": least_age, "Op": "gte"},
        "Gender": [{"CONCEPT_ID": 8532, "CONCEPT_NAME": "FEMALE"}],
    }
    return {
        "ConceptSets": [],
        "PrimaryCriteria": {
            "CriteriaList": [{"VisitOccurrence": criteria}],
            "ObservationWindow": {"PriorDays": 0, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": "First"},
        },
    }


def test_a_study_is_known_by_its_cohort_and_not_by_its_layout(tmp_path):
    protocols = []
    for title, definition in (
        ("A", json.dumps(women(0))),
        ("B", json.dumps(women(0), indent=2)),
        ("A", json.dumps(women(50))),
    ):
        (tmp_path / "women.json").write_text(definition)
        (tmp_path / "study.toml").write_text(
            f"name = 'a'\ntitle = '{title}'\n[reactions]\ncohort = 'women.json'"
        )
        protocols.append(read_study(tmp_path / "study.toml").protocol)
    assert protocols[0] == protocols[1] != protocols[2]


@pytest.mark.slow
def test_a_study_runs_steps_and_reactions_on_its_cohort(site_files, exports, tmp_path):
    (tmp_path / "women.json").write_text(json.dumps(women(0)))
    steps = """
        name = "women"
        [data]
        build = { cohort = "women.json", domains = ["demographic", "visit"] }
        [[steps]]
        run = "tl.ols"
        parameters = { formula = "`Age (years)` ~ `Visits: Inpatient Visit, up to day 0`" }
    """
    (tmp_path / "study.toml").write_text(steps + '[reactions]\ncohort = "women.json"\nbaselines = false')
    site = sq.connect(tmp_path / "site.duckdb")
    site.load(site_files[1])
    site.analyze(tmp_path / "study.toml", out=tmp_path)
    persons = site.table("cdm.person").set_index("person_id")
    assert set(persons["gender_concept_id"][site.table("adr_episode", "women")["person_id"]]) == {8532}
    export = site.export(tmp_path / "export", name="women")
    assert export.pairs and export.effects
    with pytest.raises(sq.InputError, match="one study at a time"):
        sq.synthesize(export.folder, exports[0], out=None)

    (tmp_path / "study.toml").write_text(steps)
    site.analyze(tmp_path / "study.toml", out=tmp_path)
    assert site.export(tmp_path / "export", name="women").pairs == 0
