"""The peak memory of this process together with its forked workers. Linux only."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

# Reading a large process's pages takes tens of milliseconds.
SECONDS_BETWEEN_LOOKS = 1.0


class MemoryWatch:
    """The kernel keeps the peak of one process. While there are workers, the sum is sampled."""

    def __init__(self) -> None:
        self._with_workers = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def take_peak_megabytes(self) -> float:
        """The peak since the last call."""
        peak = max(_megabytes("self", "status", "VmHWM"), self._with_workers)
        Path("/proc/self/clear_refs").write_text("5")
        self._with_workers = 0.0
        return peak

    def _watch(self) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            # A worker may end between two lines.
            with suppress(OSError, TypeError):
                if workers := Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
                    # PSS divides each shared page among the processes that share it.
                    total = sum(_megabytes(each, "smaps_rollup", "Pss") for each in ["self", *workers])
                    self._with_workers = max(self._with_workers, total)


def _megabytes(process: str, file: str, field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/{file}").read_text())[1]) / 1024
