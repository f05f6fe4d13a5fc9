"""A server keeps its connections, and shares the database among threads."""

import psycopg
import pyarrow as pa
import pytest

from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError
from omop_adapter.installation import install
from omop_adapter.installation.indexes import create_indexes
from tests.support import query

ONE_PERSON = pa.table({"person_id": [1]})


def installed(target):
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)
    return db


def test_work_tables_outlive_a_transaction_and_a_failure_is_undone(target):
    db = installed(target)
    with db.connected():
        with db.transaction():
            db.upload("work.kept", ONE_PERSON)
        with pytest.raises(DatabaseError), db.transaction():
            db.append("cdm.person", ONE_PERSON)
            db.count("work.absent")
        with db.transaction(read_only=True):
            assert (db.count("work.kept"), db.count("cdm.person")) == (1, 0)


def test_a_twin_appends_beside_the_writer_and_sees_only_what_is_committed(target):
    writer = installed(target)
    other = writer.twin()
    with writer.connected(), other.connected():
        with writer.transaction():
            writer.append("cdm.person", ONE_PERSON)
            with other.transaction(exclusive=False):
                other.append("cdm.death", ONE_PERSON)
                assert other.count("cdm.person") == 0
        with other.transaction(read_only=True):
            assert (other.count("cdm.person"), other.count("cdm.death")) == (1, 1)


def test_remembered_statements_keep_equal_values_of_different_types_apart(target):
    db = installed(target)
    with db.connected(), db.transaction():
        values = [1, True, 1.0, "a", "A", 1]
        found = [db.scalar(query("SELECT :value AS v"), value=value) for value in values]
    assert list(map(repr, found)) == list(map(repr, values))


def test_a_lost_connection_is_opened_again(postgres_server):
    url = postgres_server.new_database()
    db = installed(url)
    with db.connected():
        with db.transaction():
            backend = db.scalar(query("SELECT pg_backend_pid() AS pid"))
        with psycopg.connect(url) as administrator:
            administrator.execute("SELECT pg_terminate_backend(%s, 5000)", [backend])
        with pytest.raises(DatabaseError), db.transaction():
            db.count("cdm.person")
        with db.transaction():
            assert db.count("cdm.person") == 0


def test_indexes_are_made_once(postgres_server):
    db = installed(postgres_server.new_database())
    with db.transaction():
        create_indexes(db)
        create_indexes(db)
        made = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'cdm' AND tablename = 'death'"
        (definition,) = db.fetch(query(made))["indexdef"].to_pylist()
    assert definition.endswith("(person_id)")
