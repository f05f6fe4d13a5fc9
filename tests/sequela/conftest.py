import shutil

import pytest

import sequela as sq


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="session")
def demo(demo_folder):
    """The demo, finished. Tests only read it."""
    return sq.demo(demo_folder)


@pytest.fixture
def demo_copy(demo, demo_folder, tmp_path):
    """A copy of the demo's database, to change."""
    return sq.connect(shutil.copy(demo_folder / "demo.duckdb", tmp_path))
