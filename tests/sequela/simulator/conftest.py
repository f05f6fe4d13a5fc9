import pytest

from sequela.simulator import simulate


@pytest.fixture(scope="package")
def hospital(tmp_path_factory):
    """Large enough for statistics, and for two groups of patients."""
    return simulate(tmp_path_factory.mktemp("hospital"), 6000, seed=3, world="mixed", strength=2)
