"""What DuckDB spills beside its file holds patients' rows."""

import subprocess
import sys

import pytest

from omop_adapter.database import Database
from tests.support import query

pytestmark = pytest.mark.slow

SPILL = """SET memory_limit = '30MB'; SET threads = 1;
    CREATE TEMP TABLE spilled AS SELECT md5(range::TEXT) AS secret FROM range(1500000)"""
SPILLING_READER = f"""
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
connection.execute({SPILL!r})
print(flush=True)
input()
"""


@pytest.fixture
def file(tmp_path):
    with Database(tmp_path / "test.duckdb").transaction():
        return tmp_path / "test.duckdb"


def spilled(file):
    return set(file.parent.glob("*.tmp/*"))


@pytest.mark.parametrize("read_only", [False, True])
def test_the_next_command_removes_a_killed_ones_files_and_spares_a_live_ones(file, read_only):
    command = [sys.executable, "-c", SPILLING_READER, file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        before = spilled(file)
        with Database(file).transaction(read_only=True):
            assert spilled(file) == before != set()
        other.kill()
    assert spilled(file) == before
    with Database(file).transaction(read_only):
        assert list(file.parent.iterdir()) == [file]


def test_another_connection_of_this_process_keeps_its_files(file):
    with (db := Database(file)).transaction():
        db.driver.execute(SPILL)
        before = spilled(file)
        with db.twin().transaction(exclusive=False):
            assert spilled(file) == before != set()
        assert db.scalar(query("SELECT sum(length(secret)) FROM work.spilled")) == 32 * 1_500_000
