"""Shows other processes that this one is alive, with nothing but files."""

from __future__ import annotations

import os
import socket
from contextlib import suppress
from threading import Event, Thread
from uuid import uuid4

from omop_adapter.database.engines.spark.folders import Place

RENEWAL_SECONDS = 10
LAPSE_SECONDS = 120


class Lease:
    """A file that is renewed until `release`. Of two taken at once, at least one sees the other."""

    def __init__(self, folder: Place) -> None:
        self.name = f"{uuid4().hex}@{os.getpid()}@{socket.gethostname()}"
        self._folder = folder
        self._file = folder / self.name
        self._file.write(b"")
        self._released = Event()
        self._renewer = Thread(target=self._renew, daemon=True)
        self._renewer.start()

    def is_held(self) -> bool:
        """False once another process has taken this one for dead."""
        return self._file.exists()

    def others(self) -> list[str]:
        """The names of the other live leases. Dead ones are removed."""
        renewed = {entry.base_name: entry.mtime.timestamp() for entry in self._folder.entries()}
        # Our own file tells the time, as the machines' clocks may differ.
        now = renewed.pop(self.name, 0)
        dead = [name for name, time in renewed.items() if now - time > LAPSE_SECONDS or _has_ended(name)]
        for name in dead:
            (self._folder / name).remove_file()
        return [name for name in renewed if name not in dead]

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        self._file.remove_file()

    def _renew(self) -> None:
        while not self._released.wait(RENEWAL_SECONDS):
            with suppress(OSError):
                if self.is_held():
                    self._file.write(b"")


def _has_ended(name: str) -> bool:
    """Whether the holder was a process of this machine that is gone."""
    _, process_id, host = name.split("@", 2)
    if host != socket.gethostname() or os.name != "posix":
        return False
    try:
        os.kill(int(process_id), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
