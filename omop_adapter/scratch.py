"""Temporary folders that not even a killed process leaves for long, and files written whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omop_adapter.errors import InputError

_PREFIX = ".sequela-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty private folder for the block, in `parent` or else among the system's temporary files."""
    from filelock import FileLock

    _remove_abandoned(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as home, FileLock(Path(home, "lock")):
        # Made under the lock, so that a folder with files and a free lock is surely a dead process's.
        files = Path(home, "files")
        files.mkdir()
        try:
            yield files
        finally:
            shutil.rmtree(files)


def _remove_abandoned(parent: Path | None) -> None:
    """Remove the scratch folders of processes that were killed. They may hold patients' records."""
    from filelock import FileLock

    for files in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*/files"):
        # A lock that is held raises TimeoutError, which is an OSError.
        with suppress(OSError), FileLock(files.with_name("lock"), blocking=False):
            shutil.rmtree(files.parent)


@contextmanager
def whole_files(folder: Path) -> Iterator[Path]:
    """A folder to write drafts in. Only once all are on disk do they replace their namesakes in `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder) as drafts:
            yield drafts
            for file in filter(Path.is_file, drafts.rglob("*")):
                with file.open("rb+") as written:
                    os.fsync(written)
            for draft in sorted(drafts.iterdir()):
                _move_in(draft, folder / draft.name)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Could not write to {folder}: {cause}.") from None


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write a draft of `path` to. If that fails, the earlier file stays as it was."""
    with whole_files(path.parent) as drafts:
        yield drafts / path.name


def _move_in(draft: Path, path: Path) -> None:
    if path.exists():
        # Someone may have closed the earlier one to others.
        shutil.copymode(path, draft)
    if draft.is_dir() and path.is_dir():
        path.rename(tempfile.mkdtemp(dir=draft.parent) + "/earlier")
    draft.replace(path)
