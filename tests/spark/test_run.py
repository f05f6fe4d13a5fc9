"""The main job on real Spark, against the same job on DuckDB and PostgreSQL."""

import json
import shutil
import subprocess
import sys
from collections import Counter

import pandas as pd
import pyarrow.parquet as pq
import pytest

import sequela as sq
from omop_adapter.cohorts import Cohort, select_cohort
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.write_back.targets import WRITTEN_TABLES
from sequela.pipeline import Pipeline
from sequela.simulator.catalogue import FIRST_DRUG_ID
from tests.spark.conftest import MASTER
from tests.spark.hospitals import differences, in_order, load_as_site, published, run, small_hospital

pytestmark = pytest.mark.slow

# The only queries that may bring a column of ids to the driver: samples, each of a bounded size.
SAMPLES = {"adr/causes/episode_days", "adr/causes/period_days", "adr/causes/onset_days", "strata/sample"}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    return small_hospital(tmp_path_factory.mktemp("lake"))


@pytest.fixture(scope="module")
def fetched():
    """The columns that each query of the run brought to the driver."""
    return {}


@pytest.fixture(scope="module")
def finished(spark, hospital, fetched, tmp_path_factory):
    """The --db of a lake on which the job has run."""
    target, fetch = f"{MASTER}?lake={hospital.folder}", Database.fetch

    def noting_fetch(db, query, /, **parameters):
        rows = fetch(db, query, **parameters)
        if rows.num_rows:
            fetched[query if isinstance(query, str) else query.sql()] = set(rows.column_names)
        return rows

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "fetch", noting_fetch)
        run(target, hospital)
    return target


@pytest.fixture(scope="module")
def results(finished):
    return published(finished)


@pytest.fixture
def copy(finished, hospital, tmp_path):
    """The --db of a copy that a test may change."""
    return f"{MASTER}?lake={shutil.copytree(hospital.folder, tmp_path / 'lake')}"


def exported(target, folder):
    return {file.name: file.read_bytes() for file in sq.connect(target).export(folder).folder.iterdir()}


@pytest.fixture(scope="module")
def export(finished, tmp_path_factory):
    return exported(finished, tmp_path_factory.mktemp("export"))


def test_every_published_table_equals_the_other_engines(results, export, hospital, target, tmp_path):
    load_as_site(target, hospital)
    run(target, hospital)
    assert all(results[name] for name in ("mention", "visit_feature", "stratum", "adr_case", *WRITTEN_TABLES))
    assert differences(results, published(target)) == {}
    assert exported(target, tmp_path / "export") == export


def test_only_samples_of_patients_reach_the_driver(finished, fetched):
    private = {"person_id", "visit_occurrence_id", "row_id", "episode_id", "note_id", "note_text"}
    assert {query for query, columns in fetched.items() if columns & private} == SAMPLES


def test_plain_spark_sql_reads_the_results(spark, results, hospital):
    wanted = ("publication", "all_adr_signal", "adr_signal", "observation")
    plain = spark.newSession()
    for statement in (hospital.folder / "results" / "views.sql").read_text().split(";\n")[:-1]:
        if statement.split("`")[1] in wanted:
            plain.sql(statement)
    for name in ("adr_signal", "observation"):
        assert in_order(plain.table(name).toArrow()) == results[name]


def test_a_later_process_writes_the_report_through_spark_connect(results, hospital, connect_port, tmp_path):
    target = f"sc://127.0.0.1:{connect_port}?lake={hospital.folder}"
    subprocess.run([sys.executable, "-m", "sequela", "report", "--db", target, "--out", tmp_path], check=True)
    signal = next(row for row in results["adr_signal"] if row["is_signal"])
    assert signal["drug_name"] in (tmp_path / "report.html").read_text()


def test_an_interrupted_run_leaves_the_earlier_results(copy, results, hospital, monkeypatch):
    def publish_and_stop(pipeline, *_):
        pipeline.log.publish("adr")
        pipeline.retract()
        assert not pipeline.db.count("results.adr_signal") + pipeline.db.count("results.observation")
        assert published(copy, watched) == before
        raise KeyboardInterrupt

    watched = ("publication", "adr_signal", "adr_case", "mention", *WRITTEN_TABLES)
    before = {name: results[name] for name in watched}
    # In place of the long steps: the run drops the earlier results, as its end would, and stops there.
    monkeypatch.setattr(Pipeline, "date_events", publish_and_stop)
    with pytest.raises(KeyboardInterrupt):
        run(copy, hospital)
    assert published(copy, watched) == before


def test_retract_removes_the_written_rows_and_no_result(copy, results):
    site = sq.connect(copy)
    site.retract()
    assert [len(site.table(name)) for name in WRITTEN_TABLES] == [0, 0, 0]
    assert len(site.table("adr_signal")) == len(results["adr_signal"])


def test_only_changed_notes_are_read_again(copy, results, tmp_path):
    file = tmp_path / "lake" / "cdm" / "note.parquet"
    notes = pq.read_table(file)
    gone, mentions = Counter(row["note_id"] for row in results["mention"]).most_common(1)[0]
    pq.write_table(notes.filter(notes["note_id"].to_numpy() != gone), file)
    (step,) = sq.connect(copy).notes().steps
    assert step["outcome"].startswith(
        f"{len(results['mention']) - mentions:,} mentions in {len(notes) - 1:,} notes (0 newly read)"
    )


def test_an_atlas_definition_chooses_the_takers_of_an_ingredient(spark, hospital, tmp_path):
    items = [{"concept": {"CONCEPT_ID": FIRST_DRUG_ID}, "includeDescendants": True}]
    definition = {
        "ConceptSets": [{"id": 0, "name": "drug", "expression": {"items": items}}],
        "PrimaryCriteria": {
            "CriteriaList": [{"DrugExposure": {"CodesetId": 0}}],
            "ObservationWindow": {"PriorDays": 0, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": "First"},
        },
    }
    (tmp_path / "takers.json").write_text(json.dumps(definition))
    exposures, ancestors = (
        pd.read_parquet(hospital.cdm / f"{name}.parquet") for name in ("drug_exposure", "concept_ancestor")
    )
    products = ancestors["descendant_concept_id"][ancestors["ancestor_concept_id"] == FIRST_DRUG_ID]
    takers = set(exposures["person_id"][exposures["drug_concept_id"].isin(products)])
    db = Database(f"{MASTER}?lake={hospital.folder}", results_schema=str(tmp_path))
    with db.transaction():
        assert select_cohort(db, Cohort(tmp_path / "takers.json")) == len(takers)
        assert set(db.read("work.cohort")["person_id"].to_pylist()) == takers


def test_loading_and_writing_to_the_cdm_are_refused(finished, hospital):
    with pytest.raises(InputError, match="never written"):
        sq.connect(finished).load(hospital.cdm)
    with pytest.raises(InputError, match="writes only to the results schema"):
        sq.connect(finished, write_schema="elsewhere").adr()
