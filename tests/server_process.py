"""`sequela serve` in a process of its own, for tests and benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

OWNER_TOKEN = "the-token-of-the-owner-in-tests"


class ServerProcess:
    """`with ServerProcess(db) as server:` gives `server.url`. It keeps its port when started again."""

    def __init__(self, target, *arguments, token=OWNER_TOKEN):
        self._command = [sys.executable, "-m", "sequela", "serve", "--db", str(target), *map(str, arguments)]
        self._environment = os.environ | {"SEQUELA_TOKEN": token or ""}
        self.headers = {"Authorization": f"Bearer {token}"}
        self.port = 0
        self.printed = ""

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="sequela-server-")
        self._log = Path(self._folder.name, "log")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    @property
    def log(self):
        return self._log.read_text()

    def client(self):
        """An HTTP client that sends the owner's token."""
        return httpx.Client(base_url=self.url, headers=self.headers, trust_env=False, timeout=60)

    def wait_until(self, has_happened, seconds=120):
        deadline = time.monotonic() + seconds
        while not has_happened():
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise TimeoutError(f"The server did not get there:\n{self.log[-5000:]}")
            time.sleep(0.1)

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*self._command, "--port", str(self.port)],
                env=self._environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as lines:
            for line in lines:
                self.printed += line
                if line.startswith("Sequela is serving"):
                    self.url = line.split()[-1]
                    self.port = int(self.url.rpartition(":")[2])
                    return
        self.process.wait()
        raise RuntimeError(f"The server did not start:\n{self.log}")

    def stop(self):
        """Ask it to stop, and return its exit code."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
