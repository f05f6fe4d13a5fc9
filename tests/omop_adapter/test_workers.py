import os
import signal
import subprocess
import sys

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
    assert os.getpid() not in {pid for _, pid in results[1:]}
    assert sum(advanced) == 50


def test_an_error_reaches_the_caller():
    def refuse(number):
        if number:
            raise InputError("as it was raised")

    with pytest.raises(InputError, match="as it was raised"):
        workers.map_on_cores(refuse, range(5))


BUSY_WORKERS = """
import time
from omop_adapter.workers import share_out

def work(number, tasks, emit):
    emit("started", number)
    time.sleep(60)

try:
    share_out(work, 3, 3, lambda *_: print(flush=True))
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize(("send", "sent"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_busy_workers_end_quietly_with_their_parent(send, sent):
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_WORKERS],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        assert parent.stdout.read(3) == b"\n\n\n"
        send(parent.pid, sent)
        # The pipe closes only when the last worker has ended.
        assert parent.communicate(timeout=20)[0] == b""


def test_a_death_is_no_missing_result():
    with pytest.raises(SequelaError, match="died"):
        workers.map_on_cores(lambda number: number and os._exit(0), range(4))
