"""Servers to test. `target` and `scored` are databases, `serving` runs one, and `client` is its owner."""

import shutil
from contextlib import contextmanager
from functools import cache, partial

import pytest
from fastapi.testclient import TestClient

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.installation import install
from sequela.demonstration import HOSPITAL
from sequela.server.app import SERVICES, running_app
from sequela.server.settings import read_settings
from tests.server_process import OWNER_TOKEN

ENGINES = ["duckdb", "postgres"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whichever test first needs the scored hospital, or a server's process, waits for it."""
    for item in items:
        if {"copy_scored", "own_process"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)


def _install(target):
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)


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


@pytest.fixture(scope="session")
def copy_of(request, tmp_path_factory):
    """`copy_of(engine, build)` gives the --db of a new copy of what `build(target)` made once."""

    @cache
    def original(engine, build):
        if engine == "duckdb":
            target = str(tmp_path_factory.mktemp("original") / "hospital.duckdb")
        else:
            target = request.getfixturevalue("postgres_server").new_database()
        build(target)
        return target

    def copy(engine, build=_install):
        if engine == "duckdb":
            return str(shutil.copy(original(engine, build), tmp_path_factory.mktemp("copy")))
        return request.getfixturevalue("postgres_server").new_database(template=original(engine, build))

    return copy


@pytest.fixture(scope="session")
def new_file(copy_of):
    """Makes a DuckDB file that has every table and no rows."""
    return partial(copy_of, "duckdb")


@pytest.fixture(params=ENGINES)
def target(request, copy_of):
    """A database that has every table and no rows, on each engine in turn."""
    return copy_of(request.param)


@pytest.fixture(scope="session")
def score(simulated):
    def run(target):
        sq.connect(target).run(
            simulated.cdm, leaflets=simulated.leaflets, controls=simulated.controls, out=None
        )

    return run


@pytest.fixture(scope="module", params=ENGINES)
def copy_scored(request, copy_of, score):
    """Makes a new copy of the small hospital after `run`, on each engine in turn, and returns its --db."""
    return partial(copy_of, request.param, score)


@pytest.fixture
def scored(copy_scored):
    """A copy of the scored hospital, for one test to change."""
    return copy_scored()


@pytest.fixture(scope="module")
def client(copy_scored):
    """A whole server on the scored hospital, shared by a module's tests. `client.hospital` is its state."""
    with _serving(copy_scored()) as running:
        yield running
