"""Statements, transactions and the writer's lock over Parquet files."""

import os
import subprocess
import sys
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from omop_adapter.database import Database
from omop_adapter.database.engines.spark.commits import COMMITS_KEPT
from omop_adapter.database.engines.spark.lease import LAPSE_SECONDS
from omop_adapter.errors import DatabaseError, InputError, WriterBusy
from omop_adapter.ids import stable_id
from tests.support import query, rows_of

pytestmark = pytest.mark.slow


def do(db, *statements):
    for statement in statements:
        db.execute(query(statement))


def with_doses(target, **schemas):
    db = Database(target, **schemas)
    with db.transaction():
        do(db, "CREATE TABLE results.dose (id BIGINT, mg DOUBLE)")
        db.append("results.dose", pa.table({"id": [1, 2, 3], "mg": [10.0, None, 30.0]}))
        db.append("results.dose", pa.table({"id": [4]}))
    return db


def doses(db):
    with db.transaction(read_only=True):
        return rows_of(db, "results.dose")


DOSES = [(1, 10.0), (2, None), (3, 30.0), (4, None)]


def test_expressions_mean_what_they_do_on_duckdb(lake):
    text = query(
        """SELECT
            stable_id(name) AS id, rounded(big, 9) AS big, rounded(-2.5, 0) AS half, n / 3.0 AS third,
            n // 2 AS halved, CAST(n / 4 AS INTEGER) AS whole, days_between(day, day + 40) AS days,
            epoch(moment) AS seconds, moment, CAST(date_trunc('year', day) AS DATE) AS new_year,
            name || '\\n''${x}' AS quoted, ratio_text(n / 3) AS shown, concat(name, NULL) AS joined
        FROM work.given ORDER BY n"""
    )
    given = pa.table(
        {
            "name": ["naïve 😀", None],
            "n": [7, None],
            "big": [1.5e14, 0.1234567895],
            "day": [date(1800, 2, 1), date(2020, 2, 29)],
            "moment": [datetime(2021, 3, 14, 2, 30, 0, 250_000), datetime(1950, 1, 1)],
        }
    )
    found = []
    for db in (Database(lake), Database(":memory:")):
        with db.transaction():
            db.upload("work.given", given)
            found.append(db.fetch(text))
    assert found[0].to_pylist() == found[1].to_pylist()
    assert found[0]["id"][0].as_py() == stable_id("naïve 😀")


@pytest.mark.parametrize("options", ["", "&small_mb=0"])
def test_deletes_and_updates_spare_rows_whose_condition_is_null(lake, options):
    db = with_doses(lake + options)
    with db.transaction():
        db.upload("work.change", pa.table({"id": [2, 9], "mg": [5.0, 6.0]}))
        do(
            db,
            "DELETE FROM results.dose WHERE mg > 20",
            "UPDATE results.dose AS d SET mg = c.mg + d.id FROM work.change AS c WHERE c.id = d.id",
            "ALTER TABLE results.dose ADD COLUMN unit TEXT",
            "INSERT INTO results.dose (unit, id) VALUES ('g', 5)",
        )
    assert doses(db) == [(1, 10.0, None), (2, 7.0, None), (4, None, None), (5, None, "g")]


def test_a_few_rows_are_added_as_they_are(lake):
    rows = [{"note": "it's ${x}\\", "moment": datetime(2021, 3, 14, 2, 30, 0, 5), "mg": 0.1}, {"note": "b"}]
    with (db := Database(lake)).transaction():
        do(db, "CREATE TABLE results.given (note TEXT, moment TIMESTAMP, mg DOUBLE)")
        db.add_rows("results.given", rows)
        assert db.read("results.given").to_pylist() == [rows[0], rows[1] | {"moment": None, "mg": None}]


def test_a_stream_keeps_its_order_across_tasks(lake):
    db = Database(f"{lake}&small_mb=0&spark.sql.shuffle.partitions=3")
    with db.transaction():
        db.upload("work.number", pa.table({"n": range(1000)}))
        batches = db.stream(query("SELECT n FROM work.number ORDER BY n DESC"), batch_rows=300)
        assert [n for batch in batches for n in batch["n"].to_pylist()] == list(reversed(range(1000)))


def test_a_reader_keeps_its_snapshot_and_a_second_writer_is_refused(lake):
    writer, other = with_doses(lake), Database(lake)
    with other.transaction(read_only=True):
        with writer.transaction():
            do(writer, "DELETE FROM results.dose")
            assert rows_of(other, "results.dose") == DOSES
            with pytest.raises(WriterBusy), Database(lake).transaction():
                pass
        assert rows_of(other, "results.dose") == DOSES
    assert doses(other) == []


def test_a_killed_writer_changes_nothing_and_keeps_no_one_out(lake, tmp_path, connect_port):
    db = with_doses(lake)
    script = """if True:
        import os, sys, pyarrow as pa
        from omop_adapter.database import Database
        db = Database(sys.argv[1])
        with db.transaction():
            db.upload("work.left_behind", pa.table({"id": [1]}))
            db.append("results.dose", pa.table({"id": [5]}))
            os.kill(os.getpid(), 9)
    """
    killed = subprocess.run([sys.executable, "-c", script, f"sc://127.0.0.1:{connect_port}?lake={tmp_path}"])
    assert killed.returncode == -9
    assert doses(db) == DOSES
    with db.transaction():
        db.upload("work.anything", pa.table({"id": [1]}))
    # Two segments, and the file that gives the columns.
    assert len(list(tmp_path.rglob("*.parquet"))) == 3


def test_a_writer_taken_for_dead_cannot_commit(lake, tmp_path):
    stalled = with_doses(lake)
    with pytest.raises(DatabaseError, match="took over"), stalled.transaction():
        do(stalled, "DELETE FROM results.dose")
        (lease,) = (tmp_path / "results" / "sequela" / "writers").iterdir()
        os.utime(lease, (0, lease.stat().st_mtime - 2 * LAPSE_SECONDS))
        with Database(lake).transaction():
            pass
    assert doses(stalled) == DOSES


def test_a_writer_whose_rows_were_removed_cannot_commit(lake, tmp_path):
    db = with_doses(lake)
    committed = set(tmp_path.rglob("*.parquet"))
    with pytest.raises(DatabaseError, match="changed before it was committed"), db.transaction():
        do(db, "DELETE FROM results.dose")
        db.append("results.dose", pa.table({"id": [5]}))
        (new,) = set(tmp_path.rglob("*.parquet")) - committed
        new.unlink()
    assert doses(db) == DOSES


def test_a_writer_can_undo_and_go_on(lake):
    db = with_doses(lake)
    with db.transaction():
        do(db, "DELETE FROM results.dose")
        db.undo()
        db.append("results.dose", pa.table({"id": [5]}))
    assert doses(db) == [*DOSES, (5, None)]


def test_a_damaged_commit_is_named(lake, tmp_path):
    db = with_doses(lake)
    (tmp_path / "results" / "sequela" / "commits" / "0000000002.json").touch()
    with pytest.raises(DatabaseError, match=r"0000000002\.json is damaged"):
        doses(db)


def test_somebody_elses_folder_of_our_name_is_left_alone(lake, tmp_path):
    file = tmp_path / "results" / "sequela" / "README.md"
    file.parent.mkdir(parents=True)
    file.touch()
    with pytest.raises(InputError, match="not results"), Database(lake).transaction():
        pass
    assert list(file.parent.iterdir()) == [file]


def test_replaced_rows_leave_the_disk(lake, tmp_path):
    db = with_doses(lake)
    for number in range(COMMITS_KEPT + 2):
        with db.transaction():
            do(db, "DELETE FROM results.dose")
            db.append("results.dose", pa.table({"id": [number]}))
    assert len(list(tmp_path.rglob("*.parquet"))) == COMMITS_KEPT + 1


def test_views_in_the_catalog_switch_with_the_commit(spark):
    db = with_doses(spark.sparkContext.master, results_schema="shown")
    with db.transaction():
        do(
            db,
            "CREATE VIEW results.high AS SELECT id FROM results.dose WHERE mg > 20",
            "COMMENT ON COLUMN shown.dose.mg IS 'A day''s dose'",
        )
    with db.transaction():
        do(db, "UPDATE results.dose SET mg = 50 WHERE id = 1")
        assert [row.id for row in spark.table("shown.high").collect()] == [3]
    assert sorted(row.id for row in spark.table("shown.high").collect()) == [1, 3]
    assert spark.table("shown.dose").schema["mg"].metadata["comment"] == "A day's dose"


def test_notes_in_a_catalog_are_read_through_spark_connect(spark, connect_port, tmp_path):
    spark.sql("CREATE DATABASE site")
    spark.sql("CREATE TABLE site.PERSON USING orc AS SELECT 1 AS PERSON_ID")
    spark.sql(
        "CREATE VIEW site.note AS "
        "SELECT 7 AS note_id, 1 AS person_id, DATE '2020-01-01' AS note_date, 'Rash. No nausea.' AS note_text"
    )
    spark.sql("CREATE TABLE site.gone USING orc AS SELECT 1 AS n")
    spark.sql("CREATE VIEW site.broken AS SELECT n FROM site.gone")
    spark.sql("DROP TABLE site.gone")
    schemas = ["--cdm-schema", "site", "--results-schema", tmp_path]
    command = [sys.executable, "-m", "sequela", "notes", "--db", f"sc://127.0.0.1:{connect_port}", *schemas]
    subprocess.run(command, check=True)
    db = Database(spark.sparkContext.master, "site", str(tmp_path))
    with db.transaction(read_only=True):
        assert rows_of(db, "results.mention", "lexical_variant negated") == [
            ("Rash", False),
            ("nausea", True),
        ]


def test_a_failure_quotes_no_value(lake, capfd):
    db = Database(lake)
    with pytest.raises(DatabaseError, match="CAST_INVALID_INPUT") as failure, db.transaction():
        db.upload("work.note", pa.table({"text": ["Ada Lovelace"]}))
        db.materialize("work.number", query("SELECT CAST(text AS BIGINT) AS n FROM work.note"))
    assert "Lovelace" not in f"{failure.value}{capfd.readouterr()}"


def test_a_partitioned_table_as_pandas_writes_it_is_read(lake, tmp_path):
    born = pa.array([datetime(1970, 1, 2, 3), datetime(1980, 1, 1)], pa.timestamp("ns"))
    persons = pa.table({"Person_ID": [1, 2], "year_of_birth": [1970, 1980], "birth_datetime": born})
    # pandas gives a column with no values no type.
    persons = persons.append_column("person_source_value", pa.nulls(2)).append_column(
        "location_id", pa.nulls(2)
    )
    pq.write_to_dataset(persons, tmp_path / "cdm" / "PERSON", partition_cols=["year_of_birth"])
    db = Database(lake)
    with db.transaction(read_only=True):
        assert rows_of(db, "cdm.person", "person_id year_of_birth birth_datetime") == [
            (1, 1970, datetime(1970, 1, 2, 3)),
            (2, 1980, datetime(1980, 1, 1)),
        ]


def write_persons(lake, files):
    for number, name in enumerate(files):
        (lake / "cdm" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"person_id": [number]}), lake / "cdm" / name)


def test_a_tables_subfolders_are_read_unless_hidden(lake, tmp_path):
    write_persons(tmp_path, ["person/a.parquet", "person/2020/b.parquet", "person/_temporary/0/c.parquet"])
    db = Database(lake)
    with db.transaction(read_only=True):
        assert rows_of(db, "cdm.person", "person_id") == [(0,), (1,)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["person.csv"], "person.csv is not Parquet"),
        (["person/a.parquet", "person/_delta_log/0.json"], "is a Delta table"),
        (["person/a.parquet", "person.parquet"], "holds the table person twice"),
        (["person/a.parquet", "person/year=2020/b.parquet"], "folders named column=value"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(lake, tmp_path, files, message):
    write_persons(tmp_path, files)
    db = Database(lake)
    with pytest.raises(InputError, match=message), db.transaction(read_only=True):
        db.count("cdm.person")
