"""A run in place, on a CDM with OHDSI's own types and keys, by a role that can write only its results."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import sequela as sq
from omop_adapter.installation import reading
from omop_adapter.installation.layout import STORED, VIEWS
from sequela.demonstration import HOSPITAL
from tests.sequela.comparison import assert_same, snapshot
from tests.sequela.site import (
    CDM,
    RESULTS,
    VOCABULARY,
    WRITTEN,
    build_site,
    fetch,
    fingerprint,
    quality_violations,
    read_fields,
)

pytestmark = pytest.mark.slow

SCHEMAS = {"cdm_schema": CDM, "results_schema": RESULTS, "vocabulary_schema": VOCABULARY}
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    return sq.simulate(tmp_path_factory.mktemp("site"), 1000, 3, **HOSPITAL | {"strength": 8.0})


@pytest.fixture(scope="module")
def knowledge(hospital):
    return {"leaflets": hospital.leaflets, "controls": hospital.controls}


@pytest.fixture(scope="module")
def on_files(hospital, knowledge, tmp_path_factory):
    connection = sq.connect(tmp_path_factory.mktemp("files") / "site.duckdb")
    connection.run(hospital.cdm, out=None, **knowledge)
    return connection


@pytest.fixture(scope="module", params=["5.3", "5.4"])
def site(request, postgres_server, shared_data, hospital, knowledge):
    fields, owner = read_fields(shared_data, request.param), postgres_server.new_database()
    role = f"analyst_{request.param[-1]}"
    url = build_site(owner, fields, hospital.cdm, role)
    before, connection = fingerprint(owner, fields), sq.connect(url, **SCHEMAS)
    readiness = connection.check()
    assert not fetch(owner, f"SELECT FROM pg_tables WHERE schemaname = '{RESULTS}'"), (
        "check left tables behind"
    )
    connection.run(out=None, **knowledge)
    return SimpleNamespace(
        fields=fields,
        owner=owner,
        role=role,
        url=url,
        before=before,
        readiness=readiness,
        connection=connection,
    )


def test_check_finds_the_site_ready(site):
    assert site.readiness.ready
    version = "5.4" if any(field.table == "episode" for field in site.fields) else "5.3"
    assert f"CDM {version}, with 1,000 persons" in site.readiness.findings[1].found


def test_the_results_are_those_of_the_files_and_the_cdm_is_untouched(site, on_files):
    tables = ("adr_signal", "adr_case", "visit_feature", "probable_reaction")
    assert_same(snapshot(on_files, tables), snapshot(site.connection, tables))
    assert fingerprint(site.owner, site.fields) == site.before


def test_rows_written_beside_the_cdm_pass_the_quality_checks(site):
    assert fetch(site.url, f"SELECT count(*) FROM {RESULTS}.observation") > [(10,)]
    assert quality_violations(site.owner, site.fields, RESULTS) == {}


def test_the_quality_checks_notice_a_bad_row(site):
    copies = "; ".join(f"CREATE TABLE spoilt.{table} AS TABLE {RESULTS}.{table} LIMIT 1" for table in WRITTEN)
    flaws = "person_id = -1, observation_type_concept_id = 8507, observation_date = '1940-01-01'"
    fetch(site.owner, f"CREATE SCHEMA spoilt; {copies}; UPDATE spoilt.observation SET {flaws}")
    assert set(quality_violations(site.owner, site.fields, "spoilt")) >= {
        "isForeignKey observation.person_id",
        "fkDomain observation.observation_type_concept_id",
        "plausibleValue observation",
    }


def test_every_table_and_column_has_a_comment(site):
    commented = fetch(
        site.url,
        f"""SELECT relname, count(*) FILTER (WHERE col_description(attrelid, attnum) IS NOT NULL)
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0
        WHERE relnamespace = '{RESULTS}'::regnamespace AND obj_description(pg_class.oid) IS NOT NULL
        GROUP BY relname""",
    )
    assert (
        dict(commented).items()
        >= {name: len(model.model_fields) for name, model in (STORED | VIEWS).items()}.items()
    )


def test_the_analysts_queries_find_rows_on_both_engines(site, on_files):
    queries = re.findall(r"```sql\n(.*?)```", (DOCS / "guides/sql-analyst.md").read_text(), re.DOTALL)
    assert len(queries) == 10
    for query in queries:
        on_site = fetch(site.url, query.replace("results.", f"{RESULTS}.").replace("cdm.", f"{CDM}."))
        with reading(on_files._db) as db:
            assert len(db.driver.execute(query).fetchall()) == len(on_site) > 0, query


def test_writing_into_the_cdm_keeps_its_keys_and_is_undone_exactly(site, knowledge):
    writer = sq.connect(site.url, write_schema=CDM, **SCHEMAS)
    (refusal,) = [each for each in writer.check().findings if each.verdict == "fails"]
    assert (refusal.subject, "permission denied" in refusal.found) == ("Write-back", True)

    fetch(
        site.owner,
        f"GRANT INSERT, DELETE ON {', '.join(f'{CDM}.{table}' for table in WRITTEN)} TO {site.role}",
    )
    expected = fetch(site.url, f"SELECT count(*) FROM {RESULTS}.observation")
    writer.adr(baselines=False, **knowledge)
    assert (
        fetch(site.url, f"SELECT count(*) FROM {CDM}.observation WHERE {WRITTEN['observation']}") == expected
    )
    assert quality_violations(site.owner, site.fields, CDM) == {}
    writer.retract()
    assert fingerprint(site.owner, site.fields) == site.before
