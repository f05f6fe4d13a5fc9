"""Unpacks an answer's body as it arrives."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

import httpx

_CHUNK_BYTES = 1 << 20


def chunks_of(response: httpx.Response) -> Iterator[bytes]:
    """httpx's own gzip reader drops all after the first member, and takes a cut stream for a whole one."""
    if response.headers.get("content-encoding", "").lower() not in ("gzip", "x-gzip"):
        yield from response.iter_bytes()
        return
    try:
        with gzip.open(io.BufferedReader(_RawBody(response))) as body:
            while chunk := body.read1(_CHUNK_BYTES):
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise httpx.DecodingError(str(error), request=response.request) from None


class _RawBody(io.RawIOBase):
    """The bytes as they were sent, as a file."""

    def __init__(self, response: httpx.Response) -> None:
        self._chunks = response.iter_raw()
        self._unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._unread or next(self._chunks, b"")
        size = min(len(buffer), len(chunk))
        buffer[:size], self._unread = chunk[:size], chunk[size:]
        return size
