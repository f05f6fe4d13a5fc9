"""The main job on a standalone Spark master with two workers on loopback, against DuckDB.

    python -m benchmarks.spark_cluster [--patients N] [--small-mb N]

It shows that a cluster gives the same results and shares the work. On one machine it cannot be faster.
"""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness import sequela, show
from tests.spark.hospitals import differences, load_as_site, published, small_hospital
from tests.spark.servers import LOOPBACK, QUICK_JAVA, free_port, serving

WORKERS = 2


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """A master and its workers. Their status pages cannot be turned off, and are on loopback too."""
    with ExitStack() as servers:

        def start(name: str, role: str, *arguments: object) -> int:
            port = free_port()
            place = ["--host", LOOPBACK, "--port", port, "--webui-port", 0]
            server = serving(
                folder / name,
                port,
                "spark-class",
                f"org.apache.spark.deploy.{role.lower()}.{role}",
                *place,
                *arguments,
                SPARK_DAEMON_JAVA_OPTS=f"{QUICK_JAVA} -Dspark.master.rest.enabled=false",
            )
            servers.enter_context(server)
            return port

        master = f"spark://{LOOPBACK}:{start('master', 'Master')}"
        for number in range(WORKERS):
            name = f"worker{number}"
            start(name, "Worker", "--cores", 1, "--memory", "2g", "--work-dir", folder / name, master)
        yield master


def task_seconds(event_log: Path) -> dict[str, list[float]]:
    """The length of each finished task, by executor. A worker of one core has one executor."""
    seconds = defaultdict(list)
    with event_log.open() as lines:
        for event in map(json.loads, lines):
            if event["Event"] == "SparkListenerTaskEnd" and event["Task End Reason"]["Reason"] == "Success":
                task = event["Task Info"]
                seconds[task["Executor ID"]].append((task["Finish Time"] - task["Launch Time"]) / 1000)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=500)
    parser.add_argument("--small-mb", type=int, default=0, help="statements that read less run as one task")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        hospital = small_hospital(folder / "lake", options.patients)
        job = [
            "run",
            "--leaflets",
            hospital.leaflets,
            "--controls",
            hospital.controls,
            "--out",
            folder / "out",
        ]
        duckdb = str(folder / "hospital.duckdb")
        load_as_site(duckdb, hospital)
        on_duckdb = sequela(*job, "--db", duckdb)

        (folder / "events").mkdir()
        settings = {
            "lake": hospital.folder,
            "small_mb": options.small_mb,
            "spark.sql.shuffle.partitions": 2 * WORKERS,
            "spark.executor.memory": "2g",
            "spark.executor.extraJavaOptions": QUICK_JAVA,
            "spark.buffer.pageSize": "2m",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": folder / "events",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        }
        os.environ["SPARK_SUBMIT_OPTS"] = QUICK_JAVA
        with cluster(folder) as master:
            target = f"{master}?" + "&".join(f"{key}={value}" for key, value in settings.items())
            on_spark = sequela(*job, "--db", target)
        tasks = task_seconds(next((folder / "events").glob("app-*")))
        expected = published(duckdb)
        unequal = differences(published(f"local[1]?lake={hospital.folder}"), expected)

    all_seconds = sum(map(sum, tasks.values()))
    rows = [
        (
            "tables equal to DuckDB's",
            len(expected) - len(unequal),
            len(expected),
            1 - len(unequal) / len(expected),
        ),
        ("rows compared", sum(map(len, expected.values())), "", ""),
        ("observations written back", len(expected["observation"]), "", ""),
        ("workers that did work", len(tasks), WORKERS, len(tasks) / WORKERS),
        *(
            (f"executor {name}: tasks, share of task time", len(seconds), "", sum(seconds) / all_seconds)
            for name, seconds in sorted(tasks.items())
        ),
        (
            "seconds, against DuckDB's",
            on_spark.seconds,
            on_duckdb.seconds,
            on_spark.seconds / on_duckdb.seconds,
        ),
    ]
    show(f"{options.patients:,} patients on {WORKERS} workers", ["measure", "found", "target", "ratio"], rows)
    if unequal or len(tasks) < WORKERS:
        raise SystemExit(f"Differences: {unequal}" if unequal else "A worker got no task.")


if __name__ == "__main__":
    main()
