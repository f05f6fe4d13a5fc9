import os

import pytest

from omop_adapter import workers
from omop_adapter.errors import InputError, SequelaError


@pytest.fixture(autouse=True)
def _fork_at_once(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_ALONE", 0)
    monkeypatch.setattr(workers, "available_workers", lambda: 3)


def test_results_come_from_other_processes_in_order():
    advanced = []
    results = workers.map_on_cores(lambda number: (number**2, os.getpid()), range(50), advanced.append)
    assert [square for square, _ in results] == [number**2 for number in range(50)]
    assert os.getpid() not in {pid for _, pid in results}
    assert sum(advanced) == 50


def test_an_error_reaches_the_caller():
    def refuse(number):
        raise InputError("as it was raised")

    with pytest.raises(InputError, match="as it was raised"):
        workers.map_on_cores(refuse, range(5))


def test_a_death_is_no_missing_result():
    with pytest.raises(SequelaError, match="died"):
        workers.map_on_cores(os._exit, [0, 0, 0])
