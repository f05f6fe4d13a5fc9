"""Real `sequela` commands, each in a process of its own, that meet a mishap at a chosen statement."""

import logging
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
from dataclasses import dataclass

import psycopg

# Commands are forked from a process that has done the slow imports.
FORKING = multiprocessing.get_context("forkserver")
FORKING.set_forkserver_preload(
    [
        "sequela.cli",
        "sequela.api",
        "sequela.report.page",
        "duckdb_sqlalchemy",
        "psycopg",
        "sqlglot.dialects.duckdb",
        "sqlglot.dialects.postgres",
        "omop_adapter.write_back",
        "fhir_adapter",
        "omop_adapter.loading",
        "omop_adapter.notes.reading",
        "omop_adapter.store.build",
        "analytics.quality",
        "analytics.strata",
        "dst.adr.engine",
        "dst.adr.cases.naranjo",
    ]
)
PATIENCE_SECONDS = 120


def _drop_connection(target):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with psycopg.connect(target) as administrator:
        administrator.execute(f"SELECT pg_terminate_backend(pid) {others}")


# A terminal sends Ctrl-C to the whole group of processes; the others strike the command alone.
MISHAPS = {
    "kill": lambda target: os.kill(os.getpid(), signal.SIGKILL),
    "ctrl-c": lambda target: os.killpg(os.getpid(), signal.SIGINT),
    "terminate": lambda target: os.kill(os.getpid(), signal.SIGTERM),
    "full disk": lambda target: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    "lost connection": _drop_connection,
}


@dataclass(frozen=True)
class Mishap:
    kind: str
    statement: int
    seconds_later: float


class _Trigger(logging.Handler):
    """Counts statements, and sets the mishap off."""

    def __init__(self, mishap, target, count):
        super().__init__()
        self._mishap, self._target, self._count = mishap, target, count

    def emit(self, record):
        # A first run's thousand comments would draw most mishaps to themselves.
        if record.getMessage().startswith("COMMENT"):
            return
        self._count.value += 1
        if self._mishap and self._count.value == self._mishap.statement:
            timer = threading.Timer(self._mishap.seconds_later, MISHAPS[self._mishap.kind], [self._target])
            timer.daemon = True
            timer.start()


def _main(arguments, target, folder, mishap, count, terminal, barrier):
    from sequela.cli import main

    os.setsid()
    os.chdir(folder)
    os.dup2(terminal.fileno(), 1)
    os.dup2(terminal.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tempfile.tempdir = str(folder)
    statements = logging.getLogger("sequela.sql")
    statements.setLevel(logging.DEBUG)
    statements.propagate = False
    statements.addHandler(_Trigger(mishap, target, count))
    sys.argv = ["sequela", *map(str, arguments), "--db", target]
    if barrier:
        barrier.wait()
    main()


class Command:
    """Starts at once. `folder` is its working and its temporary folder."""

    def __init__(self, arguments, target, folder, mishap=None, barrier=None):
        self.mishap = mishap
        self._count = FORKING.RawValue("q")
        self._terminal, far_end = FORKING.Pipe(duplex=False)
        settings = arguments, target, folder, mishap, self._count, far_end, barrier
        self._process = FORKING.Process(target=_main, args=settings)
        self._process.start()
        far_end.close()

    def finish(self):
        """Wait until every process that shares the command's terminal, its workers too, has ended."""
        printed = b""
        try:
            while True:
                assert self._terminal.poll(PATIENCE_SECONDS), f"{self.mishap} left a process hanging"
                if not (more := os.read(self._terminal.fileno(), 1 << 16)):
                    break
                printed += more
            self._process.join()
        finally:
            self._process.kill()
            self._terminal.close()
        self.printed, self.status, self.statements = (
            printed.decode(),
            self._process.exitcode,
            self._count.value,
        )
        self.messages = [
            line for line in self.printed.splitlines() if line.startswith(("Error", "Interrupted"))
        ]
        assert "Traceback" not in self.printed, (self.mishap, self.printed)
        assert "fault of its own" not in self.printed, (self.mishap, self.printed)
        assert len(self.messages) == (self.status > 0), (self.mishap, self.status, self.printed)
        return self

    def succeed(self):
        assert self.finish().status == 0, self.printed
        return self
