"""What commands say when a step was left out, or is aimed at the wrong place."""

import pytest
from typer.testing import CliRunner

import sequela as sq
from sequela.cli import app
from sequela.report.figures.reactions import masses
from sequela.summary import Summary

FILES = {
    "person": "person_id,gender_concept_id,year_of_birth,race_concept_id,ethnicity_concept_id\n"
    "1,8507,1970,0,0",
    "note": "note_id,person_id,note_date,note_type_concept_id,note_class_concept_id,note_text,"
    "encoding_concept_id,language_concept_id\n1,1,2020-01-01,0,0,Has a rash.,0,0\n2,1,2020-02-01,0,0,,0,0",
    "cohort": "cohort_definition_id,subject_id,cohort_start_date,cohort_end_date\n7,1,2020-01-01,2020-12-31",
}


@pytest.fixture
def loaded(target, tmp_path):
    (folder := tmp_path / "cdm").mkdir()
    for table, text in FILES.items():
        (folder / f"{table}.csv").write_text(text)
    site = sq.connect(target)
    site.load(folder)
    return site


@pytest.mark.slow
def test_unread_notes_are_told_of_until_they_are_read(loaded):
    def outcomes():
        return " ".join(step["outcome"] for step in loaded.build_store(analyses=False).steps)

    assert "1 note not read yet. Run `sequela notes`" in outcomes()
    loaded.notes()
    assert "not read" not in outcomes()


@pytest.mark.slow
def test_retract_installs_nothing(loaded, target):
    with pytest.raises(sq.InputError, match=r"no results in schema other.*--results-schema"):
        sq.connect(target, results_schema="other").retract()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["duckdb"], indirect=True)
def test_a_run_on_a_cohort_gives_its_name_and_spares_the_main_report(loaded, target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["run", "--db", str(target), "--cohort", "7"])
    assert "Kept under the name cohort-7." in result.output
    assert [each.parent.name for each in tmp_path.rglob("report.html")] == ["cohort-7"]


def test_the_summary_names_a_confounded_pairs_rival():
    pair = {"drug_name": "A", "reaction_name": "Rash", "cases": 9, "probability": 0.4, "rate_ratio": 8.0}
    summary = Summary(1, "main", nearest=[pair | {"inseparable_from": "Gout"}])
    assert "A and Rash: confounded by Gout." in repr(summary)


def test_mass_that_is_left_open_says_so():
    assert "90% left open" in masses([{"source": "leaflet", "m_causes": 0, "m_unknown": 0.9, "m_not": 0.1}])
