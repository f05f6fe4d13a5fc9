"""Kills the server and PostgreSQL under load, then looks for every acknowledged result in the CDM."""

from __future__ import annotations

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from functools import partial
from multiprocessing import get_context
from threading import Thread

import uvloop

import sequela as sq
from benchmarks.harness import show
from benchmarks.server.hospitals import FIRST_VALUE, admit_patients, scored_hospital, wait_until_applied
from benchmarks.server.senders import Senders
from tests import postgres
from tests.server_process import ServerProcess

# Paced, so that the load leaves the worker time to be killed in every part of its work.
_PAUSE_SECONDS = 0.05
_MOST_SECONDS_OF_LIFE = 1.0
# A new worker is slow to finish its first batch, so some lives must outlast that.
_FAULTS_PER_LONG_LIFE = 5


@dataclass(frozen=True)
class Tally:
    kills: int
    database_restarts: int
    acknowledged: int
    refused_with_503: int
    lost: int
    doubled: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kills", type=int, default=50, help="how often the server is killed")
    parser.add_argument("--restarts", type=int, default=5, help="how often PostgreSQL crashes")


def run(options: argparse.Namespace) -> None:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        tallies = list(pool.map(partial(_on_engine, options.kills, options.restarts), options.engines))
    header = ["engine", "kill -9", "restarts", "acknowledged", "503s", "lost", "doubled", "target"]
    rows = [[engine, *astuple(tally), "0, 0"] for engine, tally in zip(options.engines, tallies, strict=True)]
    show("Crashes under load", header, rows)
    if any(tally.lost or tally.doubled for tally in tallies):
        raise SystemExit("An acknowledged resource was lost or doubled.")


def _on_engine(kills: int, restarts: int, engine: str) -> Tally:
    with scored_hospital(engine) as (target, database):
        return crash_under_load(target, kills, database, restarts if database else 0)


def crash_under_load(target: str, kills: int, database: postgres.Server | None, restarts: int) -> Tally:
    chance = random.Random(0)
    faults = ["kill"] * kills + ["restart"] * restarts
    chance.shuffle(faults)
    with ServerProcess(target) as server:
        senders = Senders(server.port, admit_patients(server), _PAUSE_SECONDS)
        load = Thread(target=uvloop.run, args=[senders.send()])
        load.start()
        try:
            for number, fault in enumerate(faults):
                _wait_for_an_acknowledgement(senders, server)
                if number % _FAULTS_PER_LONG_LIFE == 0:
                    _wait_for_a_batch(server)
                time.sleep(chance.uniform(0, _MOST_SECONDS_OF_LIFE))
                if fault == "kill":
                    server.kill()
                    server.start()
                else:
                    with database.away():
                        time.sleep(0.5)
            _wait_for_an_acknowledgement(senders, server)
        finally:
            senders.stop()
            load.join()
        wait_until_applied(server)
    stored = _stored_numbers(target)
    return Tally(
        kills,
        restarts,
        acknowledged=len(senders.acknowledged),
        refused_with_503=senders.failures["503"],
        lost=sum(number not in stored for number in senders.acknowledged),
        doubled=sum(copies > 1 for copies in stored.values()),
    )


def _wait_for_an_acknowledgement(senders: Senders, server: ServerProcess) -> None:
    before = len(senders.acknowledged)
    server.wait_until(lambda: len(senders.acknowledged) > before)


def _wait_for_a_batch(server: ServerProcess) -> None:
    def oldest() -> list[str]:
        return [kind["oldest"] for kind in client.get("/api/inbox").raise_for_status().json()]

    with server.client() as client:
        before = oldest()
        server.wait_until(lambda: oldest() != before)


def _stored_numbers(target: str) -> Counter[int]:
    """How often each result is in the CDM."""
    values = sq.connect(target).table("cdm.measurement")["value_as_number"]
    return Counter(int(value) - FIRST_VALUE for value in values[values >= FIRST_VALUE])
