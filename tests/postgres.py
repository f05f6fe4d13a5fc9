"""A throwaway PostgreSQL server, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

# The server refuses to run as root.
RUN_AS = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


def find_binaries():
    """The folder with initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Server:
    def __init__(self, folder, port, durable):
        self.port = port
        self._folder = folder
        self._options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync={'on' if durable else 'off'}"
        self._numbers = count()

    def url(self, database, user="sequela"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        """The URL of a new database: an empty one, or a copy of the one at the URL `template`."""
        name = f"database_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template.rpartition('/')[2]}")
        return self.url(name)

    def start(self):
        self.call("pg_ctl", "-o", self._options, "-l", f"{self._folder}/log", "-w", "start")

    def crash(self):
        """Stop with no checkpoint, so that the next start must recover from the log."""
        self.call("pg_ctl", "-m", "immediate", "stop")

    @contextmanager
    def away(self):
        """Crash, and start again at the end of the block."""
        self.crash()
        try:
            yield
        finally:
            self.start()

    def call(self, program, *arguments):
        command = [find_binaries() / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, check=True, capture_output=True, cwd=self._folder, **RUN_AS)


@contextmanager
def running_server(durable=False):
    with tempfile.TemporaryDirectory(prefix="sequela-postgres-") as folder:
        if RUN_AS:
            shutil.chown(folder, **RUN_AS)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            server = Server(folder, probe.getsockname()[1], durable)
        server.call("initdb", "-U", "sequela", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.crash()
