"""Two commands at once, a command beside a server, and a command after one that died in a long statement."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.database.engines.base import LOCK_WAIT_SECONDS
from omop_adapter.errors import WriterBusy
from tests.reliability import states
from tests.reliability.commands import FORKING, Command
from tests.sequela.comparison import assert_same
from tests.server_process import ServerProcess
from tests.support import query

pytestmark = pytest.mark.slow


def test_of_two_first_loads_at_least_one_is_kept_whole(hospital, undisturbed, target, tmp_path):
    together = FORKING.Barrier(2)
    commands = [Command(["load", hospital.cdm], target, tmp_path, barrier=together) for _ in range(2)]
    refusals = [message for command in commands for message in command.finish().messages]
    assert all("Another Sequela command" in each or "another process" in each for each in refusals)
    assert len(sq.connect(target).table("run")) == 2 - len(refusals) > 0
    assert_same(undisturbed.loaded, states.loaded(target))


def test_a_second_command_in_the_same_process_is_refused(target):
    with Database(target).transaction(), pytest.raises(WriterBusy), Database(target).transaction():
        pass


def test_a_command_outwaits_a_server_and_readers_do_not_wait(postgres_server):
    url = postgres_server.new_database()

    def command():
        with Database(url).transaction():
            return "had its turn"

    with ThreadPoolExecutor() as threads:
        with Database(url).twin().transaction():
            waiting = threads.submit(command)
            time.sleep(LOCK_WAIT_SECONDS + 0.5)
            with Database(url).transaction(read_only=True):
                assert not waiting.done()
        assert waiting.result() == "had its turn"


def test_a_killed_commands_statement_does_not_keep_the_next_one_out(postgres_server):
    url = postgres_server.new_database()
    killed = FORKING.Process(target=states.execute, args=[url, "SELECT pg_sleep(60)"])
    killed.start()
    asleep = (
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    )
    with psycopg.connect(url, autocommit=True) as watcher:
        while killed.is_alive() and watcher.execute(asleep).fetchone() == (0,):
            time.sleep(0.05)
    killed.kill()
    killed.join()
    assert killed.exitcode == -signal.SIGKILL
    db = Database(url)
    with db.transaction():
        assert db.scalar(query("SELECT 1 AS answer")) == 1


def test_a_run_beside_a_server_is_published_and_served(after_a_run, hospital, undisturbed, tmp_path):
    target = after_a_run("postgres")
    with ServerProcess(target) as server, server.client() as client:
        Command(["run", hospital.cdm, "--leaflets", hospital.leaflets], target, tmp_path).succeed()
        assert_same(undisturbed.published, states.published(target))
        (run_id,) = set(sq.connect(target).table("adr_signal")["run_id"])
        served = client.get("/api/signals", params={"every_pair": True}).raise_for_status().json()["rows"]
    assert {int(row["run_id"]) for row in served} == {run_id}
