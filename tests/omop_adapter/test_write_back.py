import pytest

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.events import build_events
from omop_adapter.installation import install, writing
from omop_adapter.write_back import Retraction, retract, retract_orphans, write_back
from tests.scored_cases import CASE, DRUG, REACTION, RUN, SIGNAL, score
from tests.support import add_rows, day, query, rows_of

EXPOSURE = "drug_exposure_id person_id drug_concept_id drug_exposure_start_date"
WRITTEN = ("cdm.observation", "cdm.note", "cdm.fact_relationship")


@pytest.fixture
def db(db):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970), (2, 1980))
    add_rows(db, "cdm.drug_exposure", EXPOSURE, (70, 1, DRUG, day(0)))
    condition = "condition_occurrence_id person_id condition_concept_id condition_start_date"
    add_rows(db, "cdm.condition_occurrence", condition, (50, 1, REACTION, day(3)))
    return db


def test_a_probable_case_becomes_an_observation_a_note_and_two_way_links(db):
    score(db, [CASE])
    assert write_back(db, RUN) == (1, "cdm")
    columns = (
        "observation_concept_id observation_type_concept_id value_as_concept_id value_as_number"
        " observation_date"
    )
    assert rows_of(db, "cdm.observation", f"observation_id person_id {columns}") == [
        (-1, 1, 441207, 32880, REACTION, 0.9, day(3))
    ]
    ((note_id, event_id, text),) = rows_of(db, "cdm.note", "note_id note_event_id note_text")
    assert (note_id, event_id) == (-1, -1)
    assert text.startswith("Rash began on day 3 after the start of Zorbinib")
    assert rows_of(db, "cdm.fact_relationship") == [
        (13, 70, 27, -1, 44818866),
        (19, 50, 27, -1, 44818868),
        (27, -1, 13, 70, 44818768),
        (27, -1, 19, 50, 44818770),
        (27, -1, 5085, -1, 44818890),
        (5085, -1, 27, -1, 44818792),
    ]


@pytest.mark.parametrize(
    ("probability", "is_signal", "written"), [(0.8, True, 1), (0.79, True, 0), (0.99, False, 0)]
)
def test_only_probable_cases_of_signals_are_written(db, probability, is_signal, written):
    score(db, [CASE | {"probability": probability}], [SIGNAL | {"is_signal": is_signal}])
    write_back(db, RUN)
    assert db.count("cdm.observation") == db.count("cdm.note") == written


def test_a_link_is_left_out_if_its_id_is_also_another_patients(db):
    add_rows(db, "cdm.drug_exposure", EXPOSURE, (70, 2, DRUG, day(0)))
    score(db, [CASE])
    write_back(db, RUN)
    assert {domain for (domain,) in rows_of(db, "cdm.fact_relationship", "domain_concept_id_1")} == {
        19,
        27,
        5085,
    }
    assert "exposure is not linked" in rows_of(db, "cdm.note", "note_text")[0][0]


def test_ids_avoid_the_sites_and_a_rerun_or_retraction_leaves_no_trace(db):
    own = [(number, 1, 9, day(0)) for number in (-1, -3, -(2**40), 5)]
    add_rows(db, "cdm.observation", "observation_id person_id observation_concept_id observation_date", *own)
    link = "domain_concept_id_1 fact_id_1 domain_concept_id_2 fact_id_2 relationship_concept_id"
    add_rows(db, "cdm.fact_relationship", link, (13, 70, 19, 50, 44818866))
    before = [rows_of(db, table) for table in WRITTEN]
    score(db, [CASE, CASE | {"episode_id": 2}])
    write_back(db, RUN)
    first = [rows_of(db, table) for table in WRITTEN]
    assert [row[0] for row in first[0] if row[2] == 441207] == [-5, -4]
    write_back(db, RUN)
    assert [rows_of(db, table) for table in WRITTEN] == first
    assert retract(db) == Retraction(removed=16, changed=0)
    assert [rows_of(db, table) for table in WRITTEN] == before


def test_retract_spares_a_row_that_someone_edited(db):
    score(db, [CASE])
    write_back(db, RUN)
    db.execute(query("UPDATE cdm.note SET note_text = 'Reviewed and confirmed.'"))
    assert retract(db) == Retraction(removed=7, changed=1)
    assert rows_of(db, "cdm.note", "note_text") == [("Reviewed and confirmed.",)]


def test_written_rows_are_never_events(db):
    score(db, [CASE])
    before = rows_of(db, "work.event")
    write_back(db, RUN)
    build_events(db)
    assert rows_of(db, "work.event") == before


@pytest.mark.parametrize(("schema", "home"), [(None, "results"), ("site", "site")])
def test_a_sites_cdm_is_written_to_only_when_named(target, schema, home):
    db = Database(target, cdm_schema="site")
    with db.transaction():
        db.driver.execute(
            """
            CREATE SCHEMA site;
            CREATE TABLE site.person AS SELECT 1 AS person_id;
            CREATE TABLE site.observation (
                observation_id integer PRIMARY KEY, person_id integer, value_as_number numeric,
                value_as_string varchar(60), observation_source_value varchar(50)
            );
            CREATE TABLE site."NOTE" ("NOTE_ID" integer, "NOTE_TITLE" varchar(250), "NOTE_TEXT" text);
            CREATE TABLE site.fact_relationship (
                domain_concept_id_1 integer, fact_id_1 integer, domain_concept_id_2 integer,
                fact_id_2 integer, relationship_concept_id integer
            )
            """
        )
        install(db, create_cdm=False)
        score(db, [CASE | {"reaction_name": "Rash " * 80}])
        assert write_back(db, RUN, schema) == (1, home)
        assert db.count("cdm.observation") == db.count("cdm.note") == (1 if schema else 0)
        assert retract(db) == Retraction(removed=4, changed=0)
        assert db.count("cdm.observation") == db.count("cdm.note") == db.count("cdm.fact_relationship") == 0


@pytest.mark.parametrize("gone", ["person", "drug_exposure", "condition_occurrence"])
def test_a_finding_goes_when_a_row_that_it_rests_on_has_gone(db, gone):
    score(db, [CASE])
    write_back(db, RUN)
    assert retract_orphans(db) == 0
    db.execute(query(f"DELETE FROM cdm.{gone} WHERE person_id = 1"))
    assert retract_orphans(db) == 8
    assert [db.count(table) for table in (*WRITTEN, "results.written_row")] == [0, 0, 0, 0]


@pytest.mark.parametrize(("emptied", "left"), [("observation", 7), ("note", 7), ("fact_relationship", 2)])
def test_a_finding_goes_whole_when_a_table_of_its_own_is_emptied(db, emptied, left):
    score(db, [CASE])
    write_back(db, RUN)
    db.execute(query(f"DELETE FROM cdm.{emptied}"))
    assert retract_orphans(db) == left
    assert [db.count(table) for table in (*WRITTEN, "results.written_row")] == [0, 0, 0, 0]


def test_a_user_who_cannot_see_the_written_rows_does_not_lose_track_of_them(postgres_server):
    url = postgres_server.new_database()
    with writing(Database(url), create_cdm=True) as owner:
        score(owner, [CASE])
        write_back(owner, RUN, "elsewhere")
        owner.driver.execute(
            """CREATE ROLE colleague LOGIN; GRANT USAGE ON SCHEMA results TO colleague;
            GRANT ALL ON ALL TABLES IN SCHEMA results TO colleague"""
        )
    colleague = Database(url.replace("sequela@", "colleague@"))
    with pytest.raises(InputError, match="which this user may not read"), writing(colleague):
        retract(colleague)
    with writing(owner):
        assert retract(owner) == Retraction(removed=4, changed=0)


def test_a_reaction_dated_only_to_a_stay_is_not_put_before_its_cause(db):
    score(db, [CASE | {"precision": "stay", "event_date": day(-1)}])
    write_back(db, RUN)
    assert rows_of(db, "cdm.observation", "observation_date") == [(day(0),)]
    assert rows_of(db, "cdm.note", "note_date") == [(day(0),)]
    (shown,) = db.fetch("views/probable_reaction", run_id=RUN).to_pylist()
    assert shown["days_since_start"] is shown["days_since_cycle_start"] is None
