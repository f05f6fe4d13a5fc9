"""The rate of durable single-resource notifications, beside that of an endpoint that does nothing.

The server is whole: it checks a named token, and loads and rescores what it has taken in meanwhile.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from statistics import median, quantiles

import uvloop

from benchmarks.harness import show
from benchmarks.server.hospitals import admit_patients, scored_hospital
from benchmarks.server.senders import CLIENTS, Senders
from tests.server_process import ServerProcess

TARGET = 0.25

_WARM_UP_SECONDS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=10, help="how long each rate is measured")


def run(options: argparse.Namespace) -> None:
    fsync = _fsync_milliseconds()
    rows = []
    for engine in options.engines:
        with scored_hospital(engine) as (target, _), ServerProcess(target) as server:
            token = admit_patients(server)
            empty = _empty_rate(options.seconds)
            rate, p95 = _rate(server.port, token, options.seconds)
            with server.client() as client:
                waiting = sum(kind["messages"] for kind in client.get("/api/inbox").json())
            server.kill()
        rows.append([engine, round(rate), round(empty), rate / empty, TARGET, p95, fsync, waiting])
    header = [
        "engine",
        "a second",
        "empty endpoint",
        "ratio",
        "target",
        "p95 ms",
        "fsync ms",
        "left to apply",
    ]
    show(f"Durable notifications, {CLIENTS} clients", header, rows)


def _rate(port: int, token: str, seconds: float) -> tuple[float, float]:
    """Acknowledgements a second, and the 95th percentile of their milliseconds."""
    senders = Senders(port, token)
    uvloop.run(senders.send(_WARM_UP_SECONDS))
    senders.seconds.clear()
    started = time.perf_counter()
    uvloop.run(senders.send(seconds))
    rate = len(senders.seconds) / (time.perf_counter() - started)
    if senders.failures:
        raise SystemExit(f"Some notifications failed: {dict(senders.failures)}")
    return rate, 1000 * quantiles(senders.seconds, n=20)[-1]


def _empty_rate(seconds: float) -> float:
    with subprocess.Popen([sys.executable, "-m", "benchmarks.server.empty"], stdout=subprocess.PIPE) as empty:
        try:
            return _rate(int(empty.stdout.readline()), "none", seconds)[0]
        finally:
            empty.terminate()


def _fsync_milliseconds() -> float:
    """The median time to make one appended page durable, on the disk that holds the databases."""
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(200):
            file.write(bytes(8192))
            started = time.perf_counter()
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return 1000 * median(times)
