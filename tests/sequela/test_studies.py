import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
import pytest
import statsmodels.formula.api as smf

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.events import build_events
from omop_adapter.installation import install
from omop_adapter.write_back import write_back
from sequela.demonstration import HOSPITAL
from sequela.studies.definition import read_study
from tests.scored_cases import CASE, RUN, score
from tests.support import add_rows, day, rows_of

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "hospital_stays.toml"
HEAD = 'name = "trial"\n[data]\nstore = "main"\n'
STEP = '[[steps]]\nrun = "pp.qc_metrics"\n'
LABELS = """
name = "{name}"
[data]
build = {{ domains = ["demographic", "visit", "outcome"] }}
[[steps]]
run = "pp.qc_metrics"
[[outputs]]
column = "Inpatient Visit"
cohorts = true
[[outputs]]
column = "Length of stay (days)"
name = "Days, as it's 100% known"
observations = true
"""


@pytest.fixture
def study(tmp_path):
    def write(text):
        path = tmp_path / "study.toml"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def ward(target):
    """Person 1 has two stays that overlap, one within them, and one later."""
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)
        add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970), (2, 1980))
        spans = [(1, 0, 10), (1, 2, 3), (1, 10, 14), (1, 40, 42), (2, 1, 6)]
        visits = [
            (at, person, 9201, day(first), day(last)) for at, (person, first, last) in enumerate(spans, 1)
        ]
        add_rows(
            db,
            "cdm.visit_occurrence",
            "visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date",
            *visits,
        )
        add_rows(db, "cdm.concept", "concept_id concept_name", (9201, "Inpatient Visit"))
    return db


def test_a_study_writes_cohorts_and_observations_and_owns_only_those(ward, target, study, tmp_path):
    hospital = sq.connect(target)

    def analyze(name):
        hospital.analyze(study(LABELS.format(name=name)), out=tmp_path / name)

    def written():
        with ward.transaction(read_only=True):
            return {
                name: rows_of(ward, name)
                for name in ("cdm.observation", "cdm.note", "cdm.fact_relationship", "results.cohort")
            }

    analyze("first")
    (cohort_id,) = hospital.table("study_cohort")["cohort_definition_id"]
    assert written()["results.cohort"] == [
        (cohort_id, 1, day(0), day(14)),
        (cohort_id, 1, day(40), day(42)),
        (cohort_id, 2, day(1), day(6)),
    ]
    observations, notes = hospital.table("cdm.observation"), hospital.table("cdm.note")
    both = observations.merge(notes, left_on="observation_id", right_on="note_event_id").sort_values(
        "visit_occurrence_id_x"
    )
    assert both["value_as_number"].tolist() == [10, 1, 4, 2, 5]
    assert both["note_text"].iloc[0].startswith("Days, as it's 100% known: 10.0000. From the study")

    analyze("second")
    before = written()
    analyze("first")
    assert written() == before
    assert hospital.table("study")["study"].sort_values().tolist() == ["first", "second"]

    hospital.run(out=None)
    assert written() == before
    with ward.transaction():
        build_events(ward)
        assert ward.count("work.event") == 0
    assert hospital.table("mention").empty

    hospital.retract()
    assert not any(written().values())


def test_a_study_and_the_reactions_leave_each_others_rows(ward, target, study, tmp_path):
    hospital, path = sq.connect(target), study(LABELS.format(name="first"))
    hospital.build_store(analyses=False)
    with ward.transaction():
        score(ward, [CASE])
        write_back(ward, RUN)
    for _ in range(2):
        hospital.analyze(path, out=tmp_path)
    markers = hospital.table("cdm.observation")["observation_source_value"].value_counts().to_dict()
    assert markers == {"sequela:study": 5, "sequela:adverse-reaction": 1}


def test_a_load_that_removes_a_person_takes_back_their_rows_alone(ward, target, study, tmp_path):
    hospital = sq.connect(target)
    hospital.analyze(study(LABELS.format(name="first")), out=tmp_path)
    (tmp_path / "person.csv").write_text("person_id,gender_concept_id,year_of_birth\n2,8532,1980\n")
    hospital.load(tmp_path / "person.csv", replace=True)
    assert hospital.table("results.cohort")["subject_id"].tolist() == [2]
    assert hospital.table("cdm.note")["person_id"].tolist() == [2]
    assert len(hospital.table("cdm.fact_relationship")) == 2
    assert len(hospital.table("written_row")) == 5


@pytest.mark.parametrize("target", ["postgres"], indirect=True)
def test_postgresql_is_told_of_a_studys_labels(ward, target, study, tmp_path):
    """It plans for an empty table otherwise, and then takes minutes to place a large study's."""
    sq.connect(target).analyze(study(LABELS.format(name="trial")), out=tmp_path)
    with psycopg.connect(target) as connection:
        planned, stored = connection.execute(
            """SELECT reltuples, (SELECT count(*) FROM results.all_study_label)
            FROM pg_class WHERE relname = 'all_study_label'"""
        ).fetchone()
    assert planned == stored > 0


def test_a_failed_rerun_leaves_the_last_results(ward, target, study, tmp_path):
    hospital, text = sq.connect(target), LABELS.format(name="first")
    hospital.analyze(study(text), out=tmp_path)
    with pytest.raises(sq.InputError, match=r"study\.toml, output 2: .*'Length of stay \(days\)'"):
        hospital.analyze(study(text.replace("stay (days)", "stay")), out=tmp_path)
    assert len(hospital.table("cdm.observation")) == 5
    assert hospital.table("study", "first")["run_id"].tolist() == [1]


def test_a_table_is_analysed_from_the_command_line(study, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"dose": random.normal(size=80), "age": random.integers(5, 90, 80)})
    table = table.assign(
        effect=2 * table["dose"] + random.normal(size=80), key=[f"secret{at}" for at in range(80)]
    )
    table.to_csv(tmp_path / "trial.csv", index=False)
    path = study("""
        name = "trial"
        title = "<script>alert(1)</script>"
        save_data = true
        [data]
        table = "trial.csv"
        read = { index_column = "key" }
        where = { age = { min = 18 } }
        [[steps]]
        run = "pp.qc_metrics"
        [[steps]]
        run = "tl.ols"
        id = "small"
        parameters = { formula = "effect ~ dose" }
        [[steps]]
        run = "tl.ols"
        id = "big"
        parameters = { formula = "effect ~ dose + age" }
        [[steps]]
        run = "tl.test_nested_f_statistic"
        parameters = { small_model = { step = "small" }, big_model = { step = "big" } }
        [[steps]]
        run = "pl.scatter"
        parameters = { x = "dose", y = "effect" }
        [[steps]]
        run = "pp.detect_bias"
        parameters = { sensitive_features = "all" }
        [[steps]]
        run = "pp.sample"
        parameters = { fraction = 1.0 }
        [[outputs]]
        column = "effect"
    """)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    subprocess.run(
        [sys.executable, "-m", "sequela", "analyze", path, "--out", "out"], cwd=elsewhere, check=True
    )
    assert {each.name for each in elsewhere.rglob("*")} == {
        "sequela.duckdb",
        "out",
        "report.html",
        "data.h5ad",
    }

    results, adults = sq.connect(elsewhere / "sequela.duckdb"), table[table["age"] >= 18]
    small, big = (smf.ols(formula, adults).fit() for formula in ("effect ~ dose", "effect ~ dose + age"))
    values = results.table("study_value")
    dose = values.query("step_number == 2 and row_name == 'dose'").set_index("column_name")["value_as_number"]
    assert dose[["coef", "ci_lower", "ci_upper"]].tolist() == pytest.approx(
        [small.params["dose"], *small.conf_int().loc["dose"]]
    )
    assert values.query("step_number == 4")["value_as_number"].item() == pytest.approx(
        big.compare_f_test(small)[1]
    )
    assert set(values["step_number"]) == {1, 2, 3, 4, 6}
    labels = results.table("study_label").set_index("row_name")["value_as_number"]
    assert labels.to_dict() == pytest.approx(adults.set_index("key")["effect"].to_dict())
    page = (elsewhere / "out" / "report.html").read_text()
    assert "data:image/png" in page
    assert "<script" not in page
    assert "secret" not in page + values.to_csv()


def test_the_example_runs_on_a_simulated_hospital(tmp_path):
    hospital = sq.connect(tmp_path / "hospital.duckdb")
    hospital.load(sq.simulate(tmp_path / "files", 500, **HOSPITAL).cdm)
    adata = hospital.store(analyses=False)
    page = hospital.analyze(EXAMPLE, out=tmp_path).report.read_text()

    steps = hospital.table("study_step")
    assert page.count("<img") == steps["function_name"].str.startswith("pl.").sum() > 1
    assert json.loads(steps.set_index("function_name").loc["tl.leiden", "parameters"])["random_state"] == 0
    table = sq.to_frame(adata, ["visit_occurrence_id", "person_id"])
    stays = table[(table["Inpatient Visit"] == 1) & (table["Age (years)"] >= 18)]
    risks = hospital.table("cdm.observation")
    assert sorted(risks["visit_occurrence_id"]) == sorted(stays["visit_occurrence_id"])
    assert risks["value_as_number"].between(0, 1).all()
    assert set(hospital.table("results.cohort")["subject_id"]) == set(stays["person_id"])

    cohort = hospital.table("study_cohort").iloc[0]
    members = hospital.store(
        cohort=int(cohort["cohort_definition_id"]), cohort_table="results.cohort", per="person"
    )
    assert members.n_obs == cohort["entries"]


def step(function, parameters=""):
    return f'{HEAD}{STEP}[[steps]]\nrun = "{function}"\nparameters = {{ {parameters} }}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = ", "not TOML in UTF-8.*document"),
        ("#" * 300_000, "256 KB"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested 8 deep"),
        ("a." * 20 + "a = 1", "nested 8 deep"),
        (HEAD, "steps is missing"),
        (HEAD + STEP * 201, "1 to 200 steps"),
        (HEAD.replace("trial", "../trial") + STEP, "name must be"),
        (HEAD + 'table = "x.csv"\n' + STEP, r"\[data\]: Give one of"),
        (HEAD.replace("store", "table") + STEP, "There is no file"),
        (HEAD + "read = { domain = [] }\n" + STEP, "Did you mean 'domains'"),
        (HEAD.replace('store = "main"', 'build = { per = "day" }') + STEP, "per cannot be 'day'"),
        (HEAD + "where = { age = { from = 18 } }\n" + STEP, "min and max"),
        (HEAD + STEP + "n_comps = 2", r"step 1 \(pp.qc_metrics\): There is no setting named 'n_comps'"),
        (step("tl.leidn"), r"step 2 \(tl.leidn\).*Did you mean 'tl.leiden'"),
        (step("os.system"), "no function named"),
        (step("pp.__getattr__"), "no function named"),
        (step("pp.Preprocessor"), "is a class"),
        (step("tl.leiden", "resolutoin = 1"), "Did you mean 'resolution'"),
        (step("tl.leiden", 'resolution = "high"'), 'resolution must be a number, not "high"'),
        (step("pp.pca", "n_comps = true"), "n_comps must be a whole number"),
        (step("tl.rank_features_groups"), "needs the parameter groupby"),
        (step("pl.umap", 'save = "elsewhere.png"'), "cannot set save"),
        (step("pl.umap", 'options = { save = "elsewhere.png" }'), "no parameter named 'options'"),
        (step("pl.umap", 'color = ["person_id"]'), "would put persons"),
        (step("tl.ingest", 'reference = { step = "later" }'), "no earlier step named 'later'"),
        (HEAD + STEP + '[[outputs]]\ncolumn = "a"\n' * 2, "output 2: An earlier output"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_flawed_file_is_refused_before_anything_is_made(study, tmp_path, text, message):
    path = study(text)
    with pytest.raises(sq.InputError, match=f"^{re.escape(str(path))}.*{message}"):
        sq.connect(tmp_path / "none.duckdb").analyze(path, out=tmp_path / "out")
    assert list(tmp_path.iterdir()) == [path]


def test_every_flawed_step_is_listed(study):
    with pytest.raises(sq.InputError, match=r"step 2 .*\n.*step 3 "):
        read_study(study(step("tl.nothing") + '[[steps]]\nrun = "pl.nothing"'))
