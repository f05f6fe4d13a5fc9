"""Turn files, folders and archives into a flat list of readable sources."""

from __future__ import annotations

import bz2
import copy
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO

from omop_adapter.errors import InputError
from omop_adapter.files.copies import TemporaryCopy
from omop_adapter.files.limits import MAX_NESTING, SMALLEST_MEMBER_BYTES
from omop_adapter.files.streams import BUFFER_BYTES, Allowance, GuardedStream, Opener, naming_failures

StrPath = str | os.PathLike[str]

_DECOMPRESSORS: dict[re.Pattern[bytes], Callable[[IO[bytes]], Any]] = {
    re.compile(rb"\x1f\x8b\x08"): gzip.open,
    re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"): bz2.open,
    re.compile(rb"\xfd7zXZ\x00"): lzma.open,
}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
_PACKED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz|zip|tar|tgz|tbz2|txz)$", re.IGNORECASE)
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_SIGNATURE_AT = 257
# These are zip files inside, but their parts are of no use one by one.
_DOCUMENT_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".docx", ".pptx", ".ods", ".odt", ".jar")
_REPETITIVE_RATIO = 50


@dataclass(frozen=True, eq=False)
class Source:
    """One plain file, wherever it lies. It can be opened any number of times.

    `name` is for messages (`export.zip/cdm/PERSON.csv.gz`), and `filename` is its last part without
    a compression suffix (`PERSON.csv`). `head` is its first 512 bytes. `size` is unknown for a compressed
    file, and `path` is set only for a plain file on disk.
    """

    name: str
    filename: str
    _opener: Opener = field(repr=False)
    _allowance: Allowance = field(repr=False)
    size: int | None = None
    path: Path | None = None
    head: bytes = field(default=b"", repr=False)

    @property
    def folders(self) -> tuple[str, ...]:
        """The folders and archives that hold this file, outermost first."""
        return Path(self.name).parts[:-1]

    def open(self) -> BinaryIO:
        """The decompressed bytes, to be read forwards. Damage raises `InputError` when it is reached."""
        return io.BufferedReader(GuardedStream(self.name, self._opener, self._allowance), BUFFER_BYTES)

    def converted(self, output: IO[bytes]) -> Source:
        """This file in another format, held in memory. `output` counts toward the limit on expansion."""
        with GuardedStream(self.name, lambda _: output, self._allowance) as stream:
            content = stream.readall()
        head = content[: tarfile.BLOCKSIZE]
        return replace(self, _opener=lambda _: io.BytesIO(content), size=len(content), path=None, head=head)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A plain file with these bytes, for readers that seek: the file itself or a temporary copy."""
        file = _PlainFile(self)
        try:
            yield file.path
        finally:
            if file.copy:
                file.copy.discard()


class _PlainFile:
    """A source as a file on disk. A temporary copy lasts as long as this object."""

    def __init__(self, source: Source) -> None:
        self.copy: TemporaryCopy | None = None
        if source.path:
            self.path = source.path
            return
        with naming_failures(source.name), source.open() as stream:
            self.copy = TemporaryCopy(stream)
        self.path = self.copy.path


def walk(paths: StrPath | Iterable[StrPath]) -> Iterator[Source]:
    """Every file in `paths`, with folders and archives opened in order of name.

    Formats are told by their content. Hidden files are skipped unless named outright, and a file that
    is reached twice is given once.
    """
    seen: set[Path] = set()
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        yield from _walk_path(Path(path), seen)


def _walk_path(path: Path, seen: set[Path]) -> Iterator[Source]:
    with naming_failures(str(path)):
        size = path.stat().st_size
        resolved = path.resolve()
        if resolved in seen:
            return
        seen.add(resolved)
        children = sorted(path.iterdir(), key=lambda child: child.name) if path.is_dir() else None
    if children is not None:
        for child in children:
            if not _is_hidden(child.name):
                yield from _walk_path(child, seen)
    elif path.is_file():
        opener = partial(_open_file, resolved)
        name = _printable(str(path))
        file = Source(name, _printable(path.name), opener, Allowance(name, size), size, resolved)
        yield from _unpack(file, 0)
    else:
        raise InputError(f"{path}: is a pipe or device; save its content to a file first")


def _printable(name: str) -> str:
    """Names are stored with the counts of what was read, and a file's name may be any bytes."""
    return name.encode(errors="replace").decode().replace("\0", "?")


def _is_hidden(relative_path: str) -> bool:
    parts = PurePosixPath(relative_path).parts
    return any(part == "__MACOSX" or (part.startswith((".", "~$")) and part != "..") for part in parts)


def _unpack(source: Source, depth: int) -> Iterator[Source]:
    if depth > MAX_NESTING:
        raise InputError(f"{source.name}: is packed more than {MAX_NESTING} layers deep; unpack it first")
    with naming_failures(source.name), ExitStack() as stack:
        opening = source._opener(stack).read(BUFFER_BYTES if depth else tarfile.BLOCKSIZE)
    head = opening[: tarfile.BLOCKSIZE]
    contents = _contents(source, head)
    if contents is not None:
        for inner in contents:
            yield from _unpack(inner, depth + 1)
    elif packed := _PACKED_SUFFIX.search(source.filename):
        raise InputError(f"{source.name}: is damaged, or is not the {packed[1]} file that its name says")
    else:
        if len(opening) == BUFFER_BYTES and len(opening) > _REPETITIVE_RATIO * len(zlib.compress(opening, 1)):
            _measure(source)
        yield replace(source, head=head)


def _measure(source: Source) -> None:
    """Meet the limit on expansion now. A reader that parses as it goes would take minutes to get there."""
    with source.open() as stream:
        while stream.read(BUFFER_BYTES):
            pass


def _contents(source: Source, head: bytes) -> Iterable[Source] | None:
    """What lies one layer inside a compressed file or an archive; None for a plain file."""
    for signature, decompressor in _DECOMPRESSORS.items():
        if signature.match(head):
            opener = partial(_open_decompressed, decompressor, source._opener)
            return [
                Source(source.name, _COMPRESSION_SUFFIX.sub("", source.filename), opener, source._allowance)
            ]
    if head.startswith(_ZIP_SIGNATURES) and not source.filename.lower().endswith(_DOCUMENT_SUFFIXES):
        return _zip_members(source)
    if head.startswith((b"ustar\x00", b"ustar  \x00"), _TAR_SIGNATURE_AT):
        return _tar_members(source)
    return None


def _zip_members(source: Source) -> list[Source]:
    archive = _PlainFile(source)
    with naming_failures(source.name):
        entries = _zip_reader(archive, os.getpid()).infolist()
    members = []
    for entry in sorted(entries, key=lambda entry: entry.filename):
        inner_path = entry.filename.replace("\\", "/")
        if inner_path.endswith("/") or _is_hidden(inner_path):
            continue
        if entry.flag_bits & 1:
            raise InputError(f"{source.name}: is protected by a password; unpack it first")
        members.append(_member(source, inner_path, entry.file_size, partial(_open_zipped, archive, entry)))
    return members


def _tar_members(source: Source) -> list[Source]:
    # A compressed tar cannot seek, so it is decompressed once and its members are read from the copy.
    archive = _PlainFile(source)
    members = []
    with naming_failures(source.name), archive.path.open("rb") as file, tarfile.TarFile(fileobj=file) as tar:
        for entry in tar:
            if entry.issparse():
                raise InputError(f"{source.name}: holds a sparse file; unpack it first")
            member = _member(source, entry.name, entry.size, partial(_open_tarred, archive, entry))
            if entry.isfile() and not _is_hidden(entry.name):
                members.append(member)
        # tarfile stops silently at a broken header, which would lose the members after it.
        file.seek(tar.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("no end-of-archive mark")
    return sorted(members, key=lambda member: member.name)


def _member(archive: Source, inner_path: str, size: int, opener: Opener) -> Source:
    path = PurePosixPath(inner_path)
    archive._allowance.claim(opener, max(size, SMALLEST_MEMBER_BYTES))
    return Source(
        _printable(f"{archive.name}/{path}"), _printable(path.name), opener, archive._allowance, size
    )


@lru_cache(maxsize=4)
def _zip_reader(archive: _PlainFile, pid: int) -> zipfile.ZipFile:
    """A zip's directory is parsed once, not per member. Forked processes must not share a file position."""
    return zipfile.ZipFile(archive.path)


def _open_file(path: Path, stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(path.open("rb"))


def _open_tarred(archive: _PlainFile, entry: tarfile.TarInfo, stack: ExitStack) -> IO[bytes]:
    content = stack.enter_context(tarfile.TarFile(archive.path)).extractfile(entry)
    assert content, "only regular files are opened"
    return content


def _open_zipped(archive: _PlainFile, entry: zipfile.ZipInfo, stack: ExitStack) -> IO[bytes]:
    reader = _zip_reader(archive, os.getpid())
    if entry.compress_type != zipfile.ZIP_BZIP2:
        return stack.enter_context(reader.open(entry))
    # zipfile would unpack gigabytes of bzip2 in one step, so it only hands over the packed bytes.
    packed = copy.copy(entry)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, entry.compress_size
    del packed.CRC
    return stack.enter_context(bz2.open(stack.enter_context(reader.open(packed))))


def _open_decompressed(
    decompressor: Callable[[IO[bytes]], Any], opener: Opener, stack: ExitStack
) -> IO[bytes]:
    return stack.enter_context(decompressor(opener(stack)))
