"""FHIR and OMOP in one database, and input with parts missing."""

import json

import pytest

import sequela as sq
from tests.fhir_adapter.support import condition, patient

pytestmark = pytest.mark.slow


@pytest.fixture
def fhir(tmp_path):
    path = tmp_path / "export.ndjson"
    path.write_text("\n".join(map(json.dumps, [patient(), condition("nausea")])))
    return path


def test_replacing_omop_tables_keeps_what_came_from_fhir(target, fhir, tmp_path):
    hospital = sq.connect(target)
    persons = tmp_path / "person.csv"
    persons.write_text("person_id,year_of_birth\n1,1901\n")
    hospital.load(fhir, persons)
    persons.write_text("person_id,year_of_birth\n2,1902\n")
    hospital.load(persons, replace=True)
    [from_fhir] = hospital.table("cdm.condition_occurrence").person_id
    assert set(hospital.table("cdm.person").person_id) == {2, from_fhir}


def test_replace_is_refused_where_it_would_do_nothing(fhir, tmp_path):
    with pytest.raises(sq.SequelaError, match="--replace is for OMOP tables"):
        sq.connect(tmp_path / "test.duckdb").load(fhir, replace=True)


def test_a_store_of_nobody_says_why(fhir, tmp_path):
    hospital = sq.connect(tmp_path / "test.duckdb")
    hospital.load(fhir)
    with pytest.raises(sq.SequelaError, match="There are no persons"):
        hospital.store(persons=[5])


def test_records_without_a_person_table_say_what_is_missing(tmp_path):
    deaths = tmp_path / "death.csv"
    deaths.write_text("person_id,death_date\n1,2020-01-01\n")
    summary = sq.connect(tmp_path / "test.duckdb").run(deaths, out=None)
    assert (
        "The PERSON table is empty" in {step["step"]: step["outcome"] for step in summary.steps}["reactions"]
    )
