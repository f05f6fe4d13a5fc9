import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from omop_adapter.database import Database
from omop_adapter.installation import install
from tests import postgres

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs PostgreSQL or the public data is slow."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        on_postgres = any(isinstance(each, str) and each == "postgres" for each in parameters)
        if on_postgres or {"postgres_server", "shared_data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI nothing may be missing, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which live beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres_installed():
    if postgres.find_binaries() is None:
        pytest.skip("PostgreSQL's initdb is not installed")


@pytest.fixture(scope="session")
def postgres_server(postgres_installed):
    with postgres.running_server() as server:
        yield server


@pytest.fixture(params=["duckdb", "postgres"])
def target(request, tmp_path):
    """What a user would give as --db: an empty database, on each engine in turn."""
    if request.param == "duckdb":
        return str(tmp_path / "test.duckdb")
    return request.getfixturevalue("postgres_server").new_database()


@pytest.fixture(scope="session")
def installed_file(tmp_path_factory):
    """Copying it is quicker than making a hundred tables for each test."""
    path = tmp_path_factory.mktemp("installed") / "installed.duckdb"
    with (database := Database(path)).transaction():
        install(database, create_cdm=True)
    return path


def _installed(target, installed_file):
    if "://" not in target:
        shutil.copy(installed_file, target)
    with (database := Database(target)).transaction():
        install(database, create_cdm=True)
        yield database


@pytest.fixture
def db(target, installed_file):
    """An empty CDM and results schema inside an open transaction, on each engine in turn."""
    yield from _installed(target, installed_file)


@pytest.fixture
def duck(tmp_path_factory, installed_file):
    """Like `db`, on DuckDB alone: for tests of logic that is not in SQL."""
    yield from _installed(str(tmp_path_factory.mktemp("duck") / "duck.duckdb"), installed_file)
