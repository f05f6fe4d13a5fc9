"""Servers to test. `target` and `scored` are databases, `serving` runs one, and `client` is its owner."""

import shutil
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient

import sequela as sq
from omop_adapter.database import Database
from sequela.demonstration import HOSPITAL
from sequela.server.app import SERVICES, running_app
from sequela.server.settings import read_settings
from tests.server_process import OWNER_TOKEN

ENGINES = ["duckdb", "postgres"]


@contextmanager
def _serving(target, services=SERVICES, **settings):
    with running_app(Database(target), read_settings(**settings), OWNER_TOKEN, services) as app:
        client = TestClient(app, headers={"Authorization": f"Bearer {OWNER_TOKEN}"})
        client.hospital = app.state.hospital
        with client:
            yield client


@pytest.fixture(scope="session")
def serving():
    """`with serving(target, services=[], limits={"nesting": 5}) as client`. It sends the owner's token."""
    return _serving


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The files and planted truth of the small hospital."""
    return sq.simulate(tmp_path_factory.mktemp("simulated"), 1500, 0, **HOSPITAL)


@pytest.fixture(scope="session", params=ENGINES)
def copy_scored(request, simulated, tmp_path_factory):
    """Makes a new copy of the small hospital after `run`, on each engine in turn, and returns its --db."""
    is_file = request.param == "duckdb"
    server = None if is_file else request.getfixturevalue("postgres_server")
    original = str(tmp_path_factory.mktemp("scored") / "scored.duckdb") if is_file else server.new_database()
    sq.connect(original).run(
        simulated.cdm, leaflets=simulated.leaflets, controls=simulated.controls, out=None
    )

    def copy():
        if is_file:
            return str(shutil.copy(original, tmp_path_factory.mktemp("copy")))
        return server.new_database(template=original)

    return copy


@pytest.fixture
def scored(copy_scored):
    """A copy of the scored hospital, for one test to change."""
    return copy_scored()


@pytest.fixture(scope="module")
def client(copy_scored):
    """A whole server on the scored hospital, shared by a module's tests. `client.hospital` is its state."""
    with _serving(copy_scored()) as running:
        yield running
