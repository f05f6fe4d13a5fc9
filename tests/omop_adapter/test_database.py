from datetime import date, datetime
from hashlib import md5

import pyarrow as pa
import pytest

from omop_adapter.database import Database, Name
from omop_adapter.errors import DatabaseError, InputError, SequelaError
from omop_adapter.ids import local_concept_id
from omop_adapter.installation import install
from omop_adapter.local_concepts import register
from tests.support import add_rows, query, rows_of

AWKWARD = pa.table(
    {
        "id": [-(2**63) + 1, 2**63 - 1, None],
        "number": [0.1 + 0.2, None, -1e300],
        "offset": ['it\'s "a"\n\\ 100% :b, é\r\n\\.\n', "", None],
        "day": [date(2188, 2, 29), None, date(1900, 1, 1)],
        "moment": [datetime(2020, 1, 1, 1, 2, 3, 4), None, datetime(2200, 1, 1)],
        "flag": [True, False, None],
    }
)


def test_values_survive_the_round_trip(db):
    db.upload("work.awkward", AWKWARD)
    assert db.read("work.awkward") == AWKWARD
    assert pa.Table.from_batches(db.stream(query("SELECT * FROM work.awkward"), batch_rows=2)) == AWKWARD


def test_a_few_rows_are_added_as_they_are(db):
    db.upload("work.awkward", AWKWARD.slice(0, 0))
    db.add_rows("work.awkward", AWKWARD.to_pylist())
    assert db.read("work.awkward") == AWKWARD


def test_a_lone_null_column_keeps_its_rows(db):
    db.upload("work.gaps", pa.table({"id": [None, 1, None]}))
    assert db.read("work.gaps")["id"].to_pylist() == [None, 1, None]


def test_statements_can_run_between_streamed_batches(db):
    db.upload("work.numbers", pa.table({"person_id": range(1000)}))
    for batch in db.stream(query("SELECT * FROM work.numbers ORDER BY person_id DESC"), batch_rows=300):
        db.append("cdm.person", batch)
    assert db.read("cdm.person")["person_id"].to_pylist() == list(range(999, -1, -1))


def test_parameters_stay_values(db):
    text = "'; DROP TABLE cdm.person; -- \\' %s"
    assert db.scalar(query("SELECT :text AS echoed"), text=text) == text


@pytest.mark.parametrize(
    "value", [date.min, date.max, datetime.min, datetime(2020, 1, 2, 3, 4, 5, 6), -1e-300]
)
def test_extreme_parameters_keep_their_value(target, value):
    db = Database(target)
    with db.transaction():
        assert db.scalar(query("SELECT :value AS echoed"), value=value) == value


def test_names_and_lists_as_parameters(db):
    add_rows(db, "cdm.person", "person_id", (1,), (2,), (3,))
    counting = query("SELECT count(*) FROM :source AS s WHERE :key IN :ids AND s.:key > 0")
    names = {"source": Name("cdm.person"), "key": Name("person_id")}
    assert db.scalar(counting, ids=[1, 3], **names) == 2
    assert db.scalar(counting, ids=[], **names) == 0


def test_a_parameter_inside_the_left_side_of_a_list(duck):
    tested = query("SELECT coalesce(NULL, 1 + :more) IN :listed AS found")
    assert [duck.scalar(tested, more=2, listed=listed) for listed in ([3], [1], [])] == [True, False, False]


def test_a_time_with_a_zone_falls_on_its_day_in_utc(db):
    late = query("SELECT CAST(CAST('2020-01-01 23:30:00-05' AS TIMESTAMPTZ) AS DATE) AS day")
    assert db.scalar(late) == date(2020, 1, 2)


def test_portable_functions(db):
    functions = query(
        "SELECT stable_id('é' || 1) AS id, local_concept_id('ICD10', 'K92.2') AS local, "
        "rounded(2 / 3, 2) AS r, days_between(DATE '2020-02-01', DATE '2020-03-01' + 1) AS days"
    )
    assert db.fetch(functions).to_pylist() == [
        {
            "id": int(md5("é1".encode()).hexdigest()[:15], 16),
            "local": local_concept_id("ICD10", "K92.2"),
            "r": 0.67,
            "days": 30,
        }
    ]


def test_halves_round_up_on_every_engine(db):
    halves = query("SELECT rounded(2.5, 0) AS a, percent_text(0.125) AS b, ratio_text(0.25) AS c")
    assert db.fetch(halves).to_pylist() == [{"a": 3.0, "b": "13%", "c": "0.3"}]


def test_a_failed_transaction_leaves_nothing(target):
    db = Database(target)
    with pytest.raises(ZeroDivisionError), db.transaction():
        install(db, create_cdm=True)
        raise ZeroDivisionError
    with db.transaction():
        assert db.catalog("cdm") == {}


def test_a_file_named_like_a_schema(tmp_path):
    db = Database(tmp_path / "cdm.duckdb")
    with db.transaction():
        install(db, create_cdm=True)
        assert db.count("cdm.person") == db.count("results.run") == 0


@pytest.mark.parametrize("new_name", ["copy.duckdb", "results.duckdb"])
def test_views_survive_renaming_the_file(tmp_path, new_name):
    db = Database(tmp_path / "first.duckdb")
    with db.transaction():
        install(db, create_cdm=True)
    db = Database((tmp_path / "first.duckdb").rename(tmp_path / new_name))
    with db.transaction():
        assert db.count("results.adr_signal") == db.count("results.adr_explanation") == 0


def test_a_sites_cdm_reads_as_version_5_4(target):
    db = Database(target, cdm_schema="Site")
    with db.transaction():
        db.driver.execute('CREATE SCHEMA "Site"; CREATE TABLE "Site"."PERSON" ("PERSON_ID" integer)')
        db.driver.execute('CREATE TABLE "Site".visit_occurrence AS SELECT 7 AS discharge_to_concept_id')
        install(db, create_cdm=True)
        assert not db.owns_cdm
        assert rows_of(db, "cdm.visit_occurrence", "discharged_to_concept_id person_id") == [(7, None)]
        assert db.count("cdm.note") == db.count("cdm.person") == 0


def test_a_sites_materialized_views_are_read_and_its_closed_tables_named(postgres_server, caplog):
    url = postgres_server.new_database()
    owner = Database(url)
    with owner.transaction():
        owner.driver.execute(
            """CREATE SCHEMA cdm; CREATE SCHEMA ours; CREATE ROLE analyst LOGIN;
            CREATE TABLE cdm.person (person_id integer); CREATE TABLE cdm.note (note_id integer);
            CREATE MATERIALIZED VIEW cdm.death AS SELECT 7 AS person_id;
            GRANT USAGE ON SCHEMA cdm TO analyst; GRANT SELECT ON cdm.person, cdm.death TO analyst;
            GRANT ALL ON SCHEMA ours TO analyst"""
        )
    as_analyst = url.replace("sequela@", "analyst@")
    db = Database(as_analyst)
    with pytest.raises(DatabaseError, match="Schema results does not exist"), db.transaction():
        install(db, create_cdm=False)
    db = Database(as_analyst, results_schema="ours")
    with db.transaction():
        install(db, create_cdm=False)
        assert rows_of(db, "cdm.death", "person_id") == [(7,)]
    assert caplog.messages == ["Read as empty, for lack of the right to read: note in cdm."]


def test_a_mistyped_vocabulary_schema_is_refused():
    db = Database(":memory:", vocabulary_schema="vocabluary")
    with pytest.raises(InputError, match="CONCEPT table in schema vocabluary"), db.transaction():
        install(db, create_cdm=True)


def test_the_next_command_can_start_as_soon_as_one_ends(postgres_server):
    db = Database(postgres_server.new_database())
    for _ in range(3):
        with db.transaction():
            for number in range(100):
                db.materialize(f"work.table_{number}", query("SELECT 'text' AS cell"))
            assert db.count("work.table_99") == 1


@pytest.mark.parametrize("names", [[None, "Nausea", "Queasy"], ["Queasy", "Nausea", None]])
def test_a_local_concept_is_named_the_same_in_any_order(db, names):
    for name in names:
        code = {"vocabulary_id": "V", "concept_code": "1", "concept_name": name, "domain_id": "Condition"}
        (concept_id,) = register(db, pa.Table.from_pylist([code]))
    assert concept_id > 2_000_000_000
    assert rows_of(db, "results.local_concept", "concept_id concept_name") == [(concept_id, "Nausea")]


@pytest.mark.parametrize("read_only", [False, True])
def test_a_table_given_as_the_database_is_refused(tmp_path, read_only):
    (file := tmp_path / "person.csv").write_text("person_id,year_of_birth\n1,1970\n")
    with pytest.raises(SequelaError, match="a table, not a database"), Database(file).transaction(read_only):
        pass


def test_a_full_server_is_named_as_such(postgres_server):
    db = Database(postgres_server.new_database())
    with pytest.raises(DatabaseError, match="server's disk is full"), db.transaction():
        db.driver.execute("DO $$ BEGIN RAISE disk_full; END $$")
