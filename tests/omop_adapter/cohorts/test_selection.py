import pytest

from omop_adapter.cohorts import Cohort, select_cohort
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from tests.support import day, rows_of

ENTRY = """SELECT 5 AS "COHORT_DEFINITION_ID", {person} AS subject_id,
    DATE '2020-01-01' AS cohort_start_date, DATE '2020-01-03' AS cohort_end_date"""


@pytest.fixture
def site(target):
    db = Database(target, cdm_schema="site", results_schema="sequela")
    with db.transaction():
        db.driver.execute(
            f"""CREATE SCHEMA site; CREATE SCHEMA sequela; CREATE SCHEMA results; CREATE SCHEMA work;
            CREATE TABLE site.person AS SELECT * FROM (VALUES (1), (2), (3), (4), (5)) AS ids (person_id);
            CREATE TABLE site.my_cohorts AS {ENTRY.format(person=1)};
            CREATE TABLE results.cohort AS {ENTRY.format(person=2)};
            CREATE TABLE work.cohort AS {ENTRY.format(person=3)};
            CREATE TABLE sequela.cohort AS {ENTRY.format(person=4)};
            CREATE TABLE sequela.only_ours AS {ENTRY.format(person=5)}"""
        )
        yield db


def test_a_cohort_table_is_found_in_a_schema_of_any_name(site):
    tables = ["cdm.my_cohorts", "results.cohort", "work.COHORT", "sequela.cohort", "results.only_ours"]
    for person, table in enumerate(tables, start=1):
        assert select_cohort(site, Cohort(5, table)) == 1
        assert rows_of(site, "work.cohort") == [(person, day(0), day(2))], table


def test_another_kind_of_table_is_refused(site):
    with pytest.raises(
        InputError, match=r"site\.person is not a COHORT table: it lacks cohort_definition_id"
    ):
        select_cohort(site, Cohort(5, "site.person"))
