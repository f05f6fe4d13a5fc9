"""Passwords and patients' data reach no log, error, terminal, report or record of a run."""

import json
import logging
import shutil

import duckdb
import pyarrow as pa
import pytest

import sequela as sq
from omop_adapter.database import Database
from tests.reliability import states
from tests.support import query

SECRET = "Zqsecret"
# No server listens in a folder that does not exist.
NOWHERE = "host=/nonexistent"


def everything_in(error):
    """What a crash reporter would find, which follows even the links that a traceback hides."""
    return f"{error!r} {everything_in(error.__cause__)} {everything_in(error.__context__)}" if error else ""


@pytest.fixture(autouse=True)
def _log_everything(caplog):
    caplog.set_level(logging.DEBUG)


@pytest.mark.parametrize(
    "target",
    [
        f"postgresql://me:{SECRET}@/db?{NOWHERE}",
        f"postgresql://me:a%40%2F%{SECRET}#?/:@/db?{NOWHERE}",
        f"postgresql://me@/db?{NOWHERE}&password={SECRET}&sslpassword={SECRET}",
        f"postgresql://me@/db?{NOWHERE}",
        f"postgresql://me:a@/{SECRET}@/db?{NOWHERE}",
        f"postgresql://me@:5432/db?{NOWHERE}&password=a@/{SECRET}?{NOWHERE}",
        f"postgresql:/me:{SECRET}@host/db",
        f"{NOWHERE} password={SECRET}",
        f"jdbc:postgresql://host/db?password={SECRET}",
        f"mysql://me:{SECRET}@host/db",
    ],
)
def test_a_password_is_not_shown(target, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    monkeypatch.chdir(tmp_path)
    shown = ""
    with pytest.raises(sq.SequelaError) as caught:
        connection = sq.connect(target)
        shown = f"{connection!r} {connection.check()!r}"
        connection.add_token("name")
    assert SECRET not in shown + everything_in(caught.value) + caplog.text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT CAST(name AS BIGINT) AS id FROM work.names",
        "SELECT CAST(name AS DATE) AS day FROM work.names WHERE name = :name",
        "SELECT strptime(name, '%Y-%m-%d') AS day FROM work.names",
        "INSERT INTO keyed SELECT name, 1 FROM work.names",
        "INSERT INTO keyed SELECT name, NULL FROM work.names",
    ],
)
def test_a_row_that_the_database_quotes_is_not_shown(target, statement, caplog):
    db = Database(target)
    with pytest.raises(sq.DatabaseError) as caught, db.transaction():
        db.driver.execute("CREATE TABLE keyed (name text PRIMARY KEY, age integer NOT NULL)")
        db.upload("work.names", pa.table({"name": [SECRET, SECRET]}))
        db.execute(query(statement), name=SECRET)
    assert statement.split()[0] in caplog.text
    assert SECRET not in everything_in(caught.value) + caplog.text


def test_a_row_that_a_sites_trigger_quotes_is_not_shown(postgres_server):
    with pytest.raises(sq.DatabaseError) as caught:
        states.execute(postgres_server.new_database(), f"DO $$ BEGIN RAISE 'no patient {SECRET}'; END $$")
    assert SECRET not in everything_in(caught.value)


def marked_fhir():
    subject = {"subject": {"reference": f"Patient/{SECRET}"}}
    patient = {"name": [{"family": SECRET}], "identifier": [{"value": SECRET}], "birthDate": "1970-01-01"}
    resources = [
        {"resourceType": "Patient", "id": SECRET} | patient,
        {"resourceType": "Patient", "id": f"{SECRET}2", "birthDate": SECRET, "gender": SECRET},
        {"resourceType": "Patient", "id": f"{SECRET}3", "name": SECRET, SECRET: 1},
        {"resourceType": "Condition", "id": SECRET, "onsetDateTime": SECRET, "code": {"text": "Rash"}}
        | subject,
        {"resourceType": "Observation", "id": SECRET, "valueQuantity": {"value": SECRET}} | subject,
        {"resourceType": "Encounter", "id": SECRET, "subject": {"reference": f"Patient/{SECRET}9"}},
        {
            "resourceType": "DocumentReference",
            "id": SECRET,
            "content": [{"attachment": {"data": f"!{SECRET}"}}],
        }
        | subject,
    ]
    return "\n".join([*map(json.dumps, resources), f'{{"resourceType": "Patient", "id": {SECRET}'])


@pytest.mark.slow
def test_a_run_on_marked_records_shows_none_of_the_marks(hospital, tmp_path, caplog, capfd, recwarn):
    cdm = shutil.copytree(hospital.cdm, tmp_path / "cdm")
    marked = {
        "person": f"'{SECRET}' || person_id AS person_source_value",
        "note": f"'Mr {SECRET} says: ' || note_text AS note_text",
        "drug_exposure": f"if(drug_exposure_id % 50 = 0, '{SECRET}', drug_exposure_start_date::text) "
        "AS drug_exposure_start_date",
        "measurement": f"if(measurement_id % 50 = 0, '{SECRET}', value_as_number::text) AS value_as_number",
    }
    with duckdb.connect() as engine:
        for table, column in marked.items():
            others = f"COLUMNS(lambda name: name <> '{column.split()[-1]}')"
            engine.sql(f"SELECT {others}, {column} FROM '{cdm / table}.parquet'").to_csv(f"{cdm / table}.csv")
            (cdm / f"{table}.parquet").unlink()
    with (cdm / "person.csv").open("a") as persons:
        persons.write(f"{SECRET}\n{SECRET},{SECRET},{SECRET}\n")
    (cdm / "export.ndjson").write_text(marked_fhir())

    connection = sq.connect(tmp_path / "marked.duckdb")
    summary = connection.run(cdm, out=tmp_path, baselines=False)
    validated = connection.load(cdm / "export.ndjson", validate=True)

    assert len(summary.reasons) > 3
    assert SECRET in connection.table("cdm.note").to_csv()
    shown = {table: connection.table(table).to_csv() for table in ("run", "run_step", "integrity_finding")}
    shown |= {
        "reasons": connection.table("rejected_record")["reason"].to_csv(),
        "summary": repr(summary) + repr(validated),
        "report": summary.report.read_text(),
        "log": caplog.text,
        "terminal": "".join(capfd.readouterr()) + str([str(each.message) for each in recwarn]),
    }
    assert [place for place, text in shown.items() if SECRET.lower() in text.lower()] == []
