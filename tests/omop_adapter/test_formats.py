"""Each file in formats/ lists the tables that one format stored: `table column:type ...`."""

import inspect
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pytest

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.database.definitions import create_table
from omop_adapter.installation import FORMAT_VERSION, install, layout
from omop_adapter.schema.all_results import RUN_TABLES
from tests.fhir_servers import running_scripted
from tests.support import query

FORMATS = Path(__file__).parent / "formats"
VALUES = {
    "int64": 7,
    "double": 0.25,
    "bool": True,
    "string": "text",
    "date32": date(2020, 1, 2),
    "timestamp": datetime(2020, 1, 2, 3, 4),
}


def tables_of(version):
    """A format that changed only views has no file, and the tables of the one before."""
    if not (file := FORMATS / f"{version}.txt").exists():
        return tables_of(version - 1)
    lines = (line.split() for line in file.read_text().splitlines())
    return {table: dict(column.split(":") for column in columns) for table, *columns in lines}


def store_as(version, target):
    """A database of an earlier format, with a row in each table and run 7 published."""
    rows = {
        table: [{column: VALUES[kind] for column, kind in columns.items()}]
        for table, columns in tables_of(version).items()
    }
    rows["installation"] = [{"format_version": version, "cdm_schema": "cdm", "owns_cdm": False}]
    rows["publication"] = [{"name": "main", "step": "adr", "run_id": 7}]
    db = Database(target)
    with db.transaction():
        db.create_schema("results")
        for table, content in rows.items():
            stored = pa.Table.from_pylist(content)
            db.execute(create_table(db.table_in("results", table), stored.schema))
            db.append(f"results.{table}", stored)
        for name in RUN_TABLES:
            if f"all_{name}" in rows:
                db.execute(query(f"CREATE VIEW results.{name} AS SELECT * FROM results.all_{name}"))
    return rows


def test_the_declared_tables_are_those_of_the_current_format():
    declared = {
        name: {column.name: str(column.type).split("[")[0] for column in model.arrow_schema()}
        for name, model in layout.STORED.items()
    }
    assert declared == tables_of(FORMAT_VERSION), (
        "a change needs a new FORMAT_VERSION and its file in formats/"
    )


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_an_earlier_format_opens_whole(version, target):
    stored = store_as(version, target)
    assert sq.connect(target).table("adr_signal")["drug_name"].tolist() == ["text"]

    stored["installation"][0]["format_version"] = FORMAT_VERSION
    db = Database(target)
    with db.transaction(read_only=True):
        for table, rows in stored.items():
            assert db.read(f"results.{table}").select(list(rows[0])).to_pylist() == rows, table
        present = {name: set(columns) for name, (_, columns) in db.catalog("results").items()}
    assert present == {
        name: set(model.model_fields) for name, model in (layout.STORED | layout.VIEWS).items()
    }


@pytest.fixture
def fhir_server():
    with running_scripted() as server:
        server.offer("Patient")
        yield server


@pytest.mark.slow
def test_every_method_refuses_a_newer_format_and_writes_nothing(tmp_path, monkeypatch, fhir_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEQUELA_TOKEN", "a-token-that-is-long-enough-for-the-owner")
    db, file = Database("newer.duckdb"), Path("newer.duckdb")
    with db.transaction():
        install(db, create_cdm=True)
        db.execute("runs/set_format", format_version=99)
    Path("person.csv").write_text("person_id\n1\n")
    Path("study.toml").write_text(
        'name = "study"\n[data]\ntable = "person.csv"\n[[steps]]\nrun = "pp.qc_metrics"\n'
    )
    before = file.read_bytes(), set(tmp_path.iterdir())
    needed = {"load": ["person.csv"], "analyze": ["study.toml"], "export_store": ["store.h5ad"]}
    needed |= {"pull": [fhir_server.url], "send_findings": [fhir_server.url]}
    connection = sq.connect(file)

    for name, method in inspect.getmembers(connection, inspect.ismethod):
        # These open nothing yet, or report and do not raise.
        if name.startswith("_") or name in ("stored", "check"):
            continue
        required = [
            "name"
            for each in inspect.signature(method).parameters.values()
            if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
        ]
        with pytest.raises(sq.InputError, match=r"format 99.*Upgrade Sequela"):
            method(*needed.get(name, required))
    assert "format 99" in connection.check().findings[-1].found
    assert (file.read_bytes(), set(tmp_path.iterdir())) == before
    assert {request.path for request in fhir_server.seen} == {"/fhir/metadata"}


def test_a_sites_table_named_installation_is_not_taken_for_ours(duck):
    duck.execute(query("CREATE SCHEMA theirs"))
    duck.execute(query("CREATE TABLE theirs.installation AS SELECT 'ward 3' AS place"))
    duck.results_schema = "theirs"
    with pytest.raises(sq.InputError, match="already has tables named installation"):
        install(duck, create_cdm=False)


def test_a_sites_table_is_not_taken_for_a_new_one_of_ours(target):
    store_as(1, target)
    new_table = min(layout.STORED.keys() - tables_of(1).keys())
    db = Database(target)
    with db.transaction():
        db.execute(query(f"CREATE TABLE results.{new_table} AS SELECT 1 AS theirs"))
    with pytest.raises(sq.InputError, match=f"already has tables named {new_table}"):
        sq.connect(target).table("run")
