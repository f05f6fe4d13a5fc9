"""Follows a page as its reader would: one shell, one Python session and one folder."""

import io
import os
import re
import signal
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from threading import Timer

import duckdb

DEMO = "sequela demo\n"
_PATIENCE_SECONDS = 600


class Reader:
    """Works in the current folder. `ports` maps those that the page names to those in use."""

    def __init__(self, ports):
        self._ports = ports
        self._names = {}
        self._printed = ""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("SEQUELA_", "PG"))}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._shell = subprocess.Popen(
            ["bash", "-e"],
            env=kept | {"PATH": path, "COLUMNS": "200", "no_proxy": "127.0.0.1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._timeout = Timer(_PATIENCE_SECONDS, self._end_processes)

    def __enter__(self):
        self._timeout.start()
        return self

    def __exit__(self, *_):
        self._timeout.cancel()
        self._end_processes()
        self._shell.communicate()

    def _end_processes(self):
        with suppress(ProcessLookupError):
            os.killpg(self._shell.pid, signal.SIGKILL)

    def follow(self, block):
        code = re.sub(r"\b\d{4}\b", lambda port: str(self._ports.get(int(port[0]), port[0])), block.code)
        if block.file:
            Path(block.file).write_text(code)
        elif block.language == "text":
            assert_printed(code, self._printed)
        elif block.language == "sh":
            self._printed = self.run_shell(code)
        elif block.language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile("\n" * block.line + code, "the page", "exec"), self._names)
            self._printed = printed.getvalue()
        elif block.language == "sql":
            with duckdb.connect("sequela-demo/demo.duckdb", read_only=True) as db:
                assert db.execute(code).fetchall(), code

    def run_shell(self, code):
        Path("block.sh").write_text(code)
        log = Path("block.log")
        # A server that an earlier block started still writes to the earlier file.
        log.unlink(missing_ok=True)
        print(". ./block.sh < /dev/null > block.log 2>&1; echo done", file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "done\n", f"{code}\nfailed:\n{log.read_text()}"
        return log.read_text()


def assert_printed(expected, printed):
    """Each line is there, whatever its spacing. `...` stands for anything."""
    flat = " ".join(printed.split())
    for line in expected.splitlines():
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        assert re.search(pattern, flat), f"{line!r} is not in:\n{printed}"
