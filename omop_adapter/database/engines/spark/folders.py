"""A place that this process and Spark both reach by the same name."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
from pyarrow import fs

from omop_adapter.errors import InputError

_PATTERN_CHARACTERS = re.compile(r"[*?\[\]{}\\`]")
_HIDDEN = re.compile(r"/(\.|_[^=/]*(/|$))")


@dataclass(frozen=True)
class Place:
    """A folder or a file."""

    system: fs.FileSystem
    path: str
    uri: str
    """Spark's name for it."""

    @classmethod
    def named(cls, name: str) -> Place:
        if found := _PATTERN_CHARACTERS.search(name):
            raise InputError(f"Spark would read the {found[0]} in {name} as a pattern. Rename the folder.")
        if "://" not in name or name.startswith("file:"):
            path = Path(name.removeprefix("file:").removeprefix("//")).expanduser().resolve().as_posix()
            return cls(fs.LocalFileSystem(), path, f"file:{path}")
        try:
            system, path = fs.FileSystem.from_uri(name.replace("s3a://", "s3://"))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{name} cannot be opened from this process: {error}") from None
        return cls(system, path.rstrip("/"), name.rstrip("/"))

    def __truediv__(self, name: str) -> Place:
        return Place(self.system, f"{self.path}/{name}", f"{self.uri}/{name}")

    def exists(self) -> bool:
        return self.system.get_file_info(self.path).type != fs.FileType.NotFound

    def entries(self, recursive: bool = False) -> list[fs.FileInfo]:
        """What is inside, by name, without the hidden entries that Spark skips too."""
        found = self.system.get_file_info(fs.FileSelector(self.path, True, recursive))
        shown = (entry for entry in found if not _HIDDEN.search(entry.path.removeprefix(self.path)))
        return sorted(shown, key=lambda entry: entry.path)

    def names(self) -> list[str]:
        return [entry.base_name for entry in self.entries()]

    def read(self) -> bytes:
        with self.system.open_input_stream(self.path) as stream:
            return stream.read()

    def write(self, content: bytes | pa.Buffer, durable: bool = False) -> None:
        """Readers see all of the content, or none. If it is `durable`, that holds after a power cut too."""
        folder = self.path.rpartition("/")[0]
        draft = f"{folder}/.{uuid4().hex}"
        self.system.create_dir(folder)
        with self.system.open_output_stream(draft) as stream:
            stream.write(content)
        if durable:
            self._flush(draft)
        self.system.move(draft, self.path)

    def flush(self) -> None:
        """Wait until the folder's files are on the disk."""
        for file in self.entries():
            self._flush(file.path)

    def _flush(self, path: str) -> None:
        # A remote store has a file once it is closed.
        if isinstance(self.system, fs.LocalFileSystem):
            with Path(path).open("rb") as file:
                os.fsync(file.fileno())

    def remove_file(self) -> None:
        with suppress(FileNotFoundError):
            self.system.delete_file(self.path)

    def remove_folder(self) -> None:
        # A task may still be writing there. What is left goes with the next writer's sweep.
        with suppress(OSError):
            self.system.delete_dir(self.path)
