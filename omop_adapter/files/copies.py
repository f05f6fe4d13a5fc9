"""Temporary copies of packed files, for readers that must seek. They may hold patients' records."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from omop_adapter.scratch import scratch_folder


class _Folder:
    """Lasts as long as any copy in it. One serves them all, since each folder keeps a file open."""

    def __init__(self) -> None:
        stack = ExitStack()
        self.path = stack.enter_context(scratch_folder())
        weakref.finalize(self, _close, stack, os.getpid())


_folders_by_process: weakref.WeakValueDictionary[int, _Folder] = weakref.WeakValueDictionary()
_inherited: list[ExitStack] = []


class TemporaryCopy:
    """A file that is removed with this object. A forked worker never takes it from under its parent."""

    def __init__(self, content: IO[bytes]) -> None:
        folder = _folders_by_process.get(os.getpid()) or _Folder()
        _folders_by_process[os.getpid()] = folder
        with tempfile.NamedTemporaryFile(dir=folder.path, delete=False) as file:
            self.path = Path(file.name)
            self.discard = weakref.finalize(self, _remove, self.path, folder, os.getpid())
            shutil.copyfileobj(content, file)


def _remove(path: Path, _kept_until_now: _Folder, owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        path.unlink(missing_ok=True)


def _close(stack: ExitStack, owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        stack.close()
    else:
        # Merely letting go of it would remove the folder too.
        _inherited.append(stack)
