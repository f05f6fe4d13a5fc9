import pytest

from tests.fhir_adapter.support import Loader


@pytest.fixture
def load(db, tmp_path):
    """Loads resources into `db`, on each engine in turn."""
    return Loader(db, tmp_path)


@pytest.fixture
def load_duck(duck, tmp_path):
    """Like `load`, on DuckDB alone: for rules that are not in SQL."""
    return Loader(duck, tmp_path)
