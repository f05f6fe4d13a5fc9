"""Byte streams that name their file when they fail and stop at a limit on expansion."""

from __future__ import annotations

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from omop_adapter.errors import InputError
from omop_adapter.files.limits import ALWAYS_ALLOWED_BYTES, MAX_EXPANSION_RATIO, MIB

BUFFER_BYTES = 2**16

# Opens a stream, and leaves whatever must be closed with it on the stack.
Opener = Callable[[ExitStack], IO[bytes]]


@contextmanager
def naming_failures(name: str) -> Iterator[None]:
    """Turn a failure of the file system or of a decompressor into an `InputError`."""
    try:
        yield
    except EOFError as error:
        raise InputError(f"{name}: the file is cut short; copy or download it again") from error
    except (zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"{name}: the file is damaged or cut short ({error})") from error
    except (UnicodeDecodeError, NotImplementedError) as error:
        raise InputError(f"{name}: is damaged, or packed in an unusual way; unpack it first") from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error})") from error


class Allowance:
    """How many bytes one file on disk may expand to, over everything that it holds."""

    def __init__(self, name: str, size_on_disk: int, ratio: int = MAX_EXPANSION_RATIO) -> None:
        self._name = name
        self._ratio = ratio
        self._limit = max(ALWAYS_ALLOWED_BYTES, ratio * size_on_disk)
        self._sizes: dict[Hashable, int] = {}
        self._total = 0

    def claim(self, member: Hashable, size: int) -> None:
        """Record that `member` holds at least `size` bytes. Reading it again costs nothing."""
        known = self._sizes.get(member, 0)
        self._sizes[member] = max(known, size)
        self._total += max(size - known, 0)
        if self._total > self._limit:
            raise InputError(
                f"{self._name}: expands to more than {ALWAYS_ALLOWED_BYTES // MIB} MiB and "
                f"{self._ratio:,} times its size; if you trust it, unpack it and load the result"
            )


class GuardedStream(io.RawIOBase):
    """Reads forwards through a stream, charging the allowance and naming the file in errors."""

    def __init__(self, name: str, opener: Opener, allowance: Allowance) -> None:
        self._name = name
        self._opener = opener
        self._allowance = allowance
        self._position = 0
        self._opened = ExitStack()
        with naming_failures(name), ExitStack() as stack:
            self._stream = opener(stack)
            self._opened = stack.pop_all()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # zipfile unpacks as much LZMA as is asked of it in bytes, whatever that expands to.
        with naming_failures(self._name):
            data = self._stream.read(min(len(buffer), BUFFER_BYTES))
        buffer[: len(data)] = data
        self._position += len(data)
        self._allowance.claim(self._opener, self._position)
        return len(data)

    def close(self) -> None:
        self._opened.close()
        super().close()
