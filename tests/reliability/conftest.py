import shutil
from functools import cache
from types import SimpleNamespace

import pytest

import sequela as sq
from sequela.demonstration import HOSPITAL
from tests.reliability import states
from tests.reliability.commands import Command


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """Just large enough for signals, and so for rows to write back."""
    effects = {"symptoms": 6, "causal_share": 0.15, "strength": 8.0}
    return sq.simulate(tmp_path_factory.mktemp("hospital"), 200, 3, **HOSPITAL | effects)


@pytest.fixture(scope="session")
def undisturbed(hospital, tmp_path_factory):
    """What each command does when nothing goes wrong, and how many statements it takes."""
    folder = tmp_path_factory.mktemp("undisturbed")
    target = str(folder / "test.duckdb")
    load = Command(["load", hospital.cdm], target, folder).succeed()
    loaded = states.loaded(target)
    run = Command(["run", "--leaflets", hospital.leaflets], target, folder).succeed()
    published = states.published(target)
    retract = Command(["retract"], target, folder).succeed()
    assert len(published["cdm.observation"]) > 10
    statements = {"load": load.statements, "run": run.statements, "retract": retract.statements}
    return SimpleNamespace(loaded=loaded, published=published, statements=statements)


@pytest.fixture(scope="session")
def after_a_run(request, hospital, tmp_path_factory):
    """Gives a new copy of a database on which a run without leaflets has finished."""

    @cache
    def original(engine):
        folder = tmp_path_factory.mktemp(engine)
        is_file = engine == "duckdb"
        target = str(folder / "test.duckdb") if is_file else server().new_database()
        Command(["run", hospital.cdm], target, folder).succeed()
        return target

    def server():
        return request.getfixturevalue("postgres_server")

    def copy(engine):
        if engine == "duckdb":
            return shutil.copy(original(engine), tmp_path_factory.mktemp("copy"))
        return server().new_database(original(engine))

    return copy
