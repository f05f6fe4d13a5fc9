import logging

import pytest

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.installation import install
from omop_adapter.write_back.access import require_writable

SITE = """
    CREATE SCHEMA cdm; CREATE SCHEMA ours;
    CREATE TABLE cdm.person AS SELECT 1 AS person_id;
    CREATE TABLE cdm.observation AS SELECT 7 AS observation_id;
    CREATE TABLE cdm.note (note_id integer);
    CREATE TABLE cdm.fact_relationship (fact_id_1 integer);
"""


def prepare(target, statements):
    db = Database(target)
    with db.transaction():
        db.driver.execute(statements)


@pytest.mark.parametrize(
    ("command", "rights", "schema"),
    [("run", "SELECT", "cdm"), ("adr", "SELECT, INSERT", "cdm"), ("adr", "SELECT", "elsewhere")],
)
def test_a_closed_schema_is_refused_before_any_work(
    postgres_server, command, rights, schema, tmp_path, monkeypatch, caplog
):
    url, role = postgres_server.new_database(), f"reader_{command}_{schema}"
    prepare(
        url,
        f"""{SITE} CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA ours TO {role};
        GRANT USAGE ON SCHEMA cdm TO {role}; GRANT {rights} ON ALL TABLES IN SCHEMA cdm TO {role}""",
    )
    site = sq.connect(url.replace("sequela@", f"{role}@"), results_schema="ours", write_schema=schema)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG, "sequela.sql")
    with pytest.raises(sq.DatabaseError, match=f"Schema {schema} cannot be written to.*permission denied"):
        getattr(site, command)()
    assert caplog.messages
    assert not any("CREATE TEMPORARY TABLE" in statement for statement in caplog.messages)


def test_foreign_keys_that_the_rows_would_break_are_found_first(postgres_server):
    url = postgres_server.new_database()
    keys = """CREATE TABLE cdm.concept (concept_id integer PRIMARY KEY); INSERT INTO cdm.concept VALUES (0);
        ALTER TABLE cdm.observation ADD observation_concept_id integer REFERENCES cdm.concept"""
    prepare(url, SITE + keys)
    with pytest.raises(sq.InputError, match=r"CONCEPT lacks 13, .*441207"):
        sq.connect(url, write_schema="cdm").adr()


def test_trying_an_open_schema_changes_no_row(target):
    prepare(target, SITE)
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=False)
        require_writable(db, "cdm")
        assert db.read("cdm.observation")["observation_id"].to_pylist() == [7]
