"""The command as users run it, in its own process."""

import re
import subprocess
import sys

import duckdb
import pytest
import typer

import sequela as sq
from dst.adr.settings import AdrSettings
from omop_adapter.store import StoreSettings
from sequela.cli import app
from sequela.server.settings import ServerSettings
from sequela.simulator.settings import HospitalSettings

PERSONS = "person_id,gender_concept_id,year_of_birth\n1,8507,1970\n2,8532,1980\n"
CONDITIONS = (
    "condition_occurrence_id,person_id,condition_concept_id,condition_start_date,condition_source_value\n"
)


@pytest.fixture
def sequela(tmp_path):
    def call(*arguments):
        command = [sys.executable, "-m", "sequela", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return call


@pytest.fixture
def export(tmp_path):
    folder = tmp_path / "export"
    folder.mkdir()
    (folder / "person.csv").write_text(PERSONS)
    return folder


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "sequela", "run", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaflets" in result.stdout
    assert not re.findall(r"\| +(numpy|pyarrow|sqlalchemy|duckdb)$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("run", AdrSettings),
        ("store", StoreSettings),
        ("simulate", HospitalSettings),
        ("serve", ServerSettings),
    ],
)
def test_the_defaults_that_help_shows_are_those_in_force(command, settings):
    options = typer.main.get_command(app).commands[command].params
    shown = {each.name: each.show_default for each in options if isinstance(each.show_default, str)}
    in_force = {"seed": 0} | vars(settings())
    assert shown
    assert shown == {name: str(in_force[name]) for name in shown}


@pytest.mark.slow
def test_an_unusable_export_name_is_refused_before_any_work(sequela):
    assert ".h5ad" in sequela("store", "--export", "visits.csv").stderr


@pytest.mark.slow
def test_a_mistyped_name_is_answered_with_those_that_exist(export, tmp_path):
    hospital = sq.connect(tmp_path / "x.duckdb")
    hospital.run(export, out=None)
    with pytest.raises(sq.InputError, match="Choose from main"):
        hospital.report(tmp_path, name="mian")


@pytest.mark.slow
def test_thin_data_still_give_a_report_that_says_so(sequela, export, tmp_path):
    (export / "condition_occurrence.csv").write_text(
        CONDITIONS + "1,1,0,2020-01-01,rash\n2,1,0,someday,rash\n"
    )
    result = sequela("run", export)
    assert result.returncode == 0, result.stderr
    assert re.search(r"All +4 +3 +1", result.stdout)
    page = (tmp_path / "sequela-out/report.html").read_text()
    assert page.count("The data are too thin for this step.") == 2


@pytest.mark.slow
def test_users_text_stays_text_in_the_report(export, tmp_path):
    (export / "condition_occurrence.csv").write_text(CONDITIONS + "1,1,0,2020-01-01,<script>$x^$</script>\n")
    page = sq.connect(tmp_path / "x.duckdb").run(export, out=tmp_path).report.read_text()
    plots = "".join(re.findall(r"<svg.*?</svg>", page))
    assert "&lt;script&gt;$x^$" in plots
    assert "<script" not in page


@pytest.mark.slow
def test_an_unreadable_file_changes_nothing(sequela, export, tmp_path):
    assert sequela("load", export).returncode == 0
    (export / "person.csv").write_text(PERSONS + "3,8507,1990\n")
    (export / "patients.json").write_text('{"resourceType": "Bundle", "entry": [')
    result = sequela("load", export)
    assert result.returncode == 1
    assert "patients.json" in result.stderr
    assert "Traceback" not in result.stderr
    connection = sq.connect(tmp_path / "sequela.duckdb")
    assert (len(connection.table("person")), len(connection.table("run"))) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "There is no database at sequela.duckdb"),
        (["report"], "There is no database at sequela.duckdb"),
        (["run", "absent"], "absent: there is no such file"),
        (["run", "export", "--leaflets", "absent.csv"], "absent.csv: there is no such file"),
        (["run", "export", "--method", "best"], "There is no method 'best'"),
        (["load", "letter.txt"], "letter.txt holds no OMOP table"),
        (["retract", "--db", "mysql://localhost/x"], "mysql is not supported"),
    ],
)
@pytest.mark.slow
def test_a_slip_gets_one_message_and_leaves_no_database(sequela, export, tmp_path, arguments, message):
    (tmp_path / "letter.txt").write_text("Dear colleague")
    result = sequela(*arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.glob("*.duckdb"))


@pytest.mark.slow
def test_a_sites_cdm_is_used_in_place_and_never_loaded_into(sequela, export, tmp_path):
    with duckdb.connect(tmp_path / "site.duckdb") as site:
        site.execute(f"CREATE TABLE PERSON AS FROM '{export}/person.csv'")
    assert "--cdm-schema main" in sequela("run", "--db", "site.duckdb").stderr
    in_place = ("--db", "site.duckdb", "--cdm-schema", "main")
    assert "never written to" in sequela("load", export, *in_place).stderr
    assert sequela("run", *in_place).returncode == 0
    with duckdb.connect(tmp_path / "site.duckdb") as site:
        assert site.sql("SHOW TABLES").fetchall() == [("PERSON",)]
        assert site.sql("SELECT count(*) FROM results.observation").fetchall() == [(0,)]


@pytest.mark.slow
def test_a_file_in_use_is_named_as_such(sequela, tmp_path):
    with duckdb.connect(tmp_path / "sequela.duckdb"):
        assert "has the file open" in sequela("run").stderr
