"""Limits on rate, and on the size and nesting of a request's body."""

from __future__ import annotations

import asyncio
import math
import time
import zlib
from collections.abc import Hashable

import numpy as np
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from sequela.server.settings import Limits

Headers = dict[bytes, bytes]

# Work on a longer body leaves the event loop, which serves everyone.
LARGE_BODY_BYTES = 256 << 10

_MOST_KEYS = 10_000
_ZLIB_WINDOWS = {b"gzip": 31, b"x-gzip": 31, b"deflate": 15}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


class Rate:
    """A token bucket for each key: `burst` at once, then `per_second`."""

    def __init__(self, per_second: float, burst: float, what: str) -> None:
        self._per_second = per_second
        self._burst = max(burst, 1)
        self._what = what
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def check(self, key: Hashable) -> float:
        """What is left in the key's bucket. An empty one is a refusal."""
        moment = time.monotonic()
        left, since = self._buckets.get(key, (self._burst, moment))
        left = min(left + (moment - since) * self._per_second, self._burst)
        if left < 1:
            wait = str(math.ceil((1 - left) / self._per_second))
            raise HTTPException(429, f"Over the limit of {self._what}.", {"Retry-After": wait})
        return left

    def spend(self, key: Hashable) -> None:
        left = self.check(key) - 1
        if key not in self._buckets and len(self._buckets) >= _MOST_KEYS:
            del self._buckets[next(iter(self._buckets))]
        self._buckets[key] = left, time.monotonic()


async def read_body(receive: Receive, headers: Headers, most_bytes: int, limits: Limits) -> bytes:
    """The whole body, uncompressed. Reading stops as soon as it passes a limit."""
    if int(headers.get(b"content-length", 0)) > most_bytes:
        raise _too_long(most_bytes)
    # Only a pipelined request still has this header here, and the parser has dropped its body.
    if b"upgrade" in headers:
        raise HTTPException(400, "Send the request again without Upgrade.")
    encoding = headers.get(b"content-encoding", b"identity").lower()
    if encoding != b"identity" and encoding not in _ZLIB_WINDOWS:
        accepted = {"Accept-Encoding": "gzip, deflate"}
        raise HTTPException(415, "A body may be compressed only with gzip or deflate.", accepted)
    try:
        async with asyncio.timeout(limits.body_seconds):
            body = await _received(receive, most_bytes)
    except TimeoutError:
        late = f"The body took over {limits.body_seconds:g} seconds to arrive."
        raise HTTPException(408, late, {"Connection": "close"}) from None
    if body and encoding != b"identity":
        body = await asyncio.to_thread(_expanded, body, _ZLIB_WINDOWS[encoding], most_bytes)
    if len(body) > LARGE_BODY_BYTES:
        await asyncio.to_thread(_check_nesting, body, limits.nesting)
    else:
        _check_nesting(body, limits.nesting)
    return body


async def _received(receive: Receive, most_bytes: int) -> bytes:
    body = bytearray()
    while True:
        event = await receive()
        if event["type"] == "http.disconnect":
            raise ClientDisconnect
        body += event.get("body", b"")
        if len(body) > most_bytes:
            raise _too_long(most_bytes)
        if not event.get("more_body"):
            return bytes(body)


def _expanded(packed: bytes, window: int, most_bytes: int) -> bytes:
    stream = zlib.decompressobj(window)
    try:
        body = stream.decompress(packed, most_bytes + 1)
    except zlib.error:
        raise HTTPException(400, "The body is not compressed as its Content-Encoding says.") from None
    if len(body) > most_bytes:
        raise _too_long(most_bytes)
    if not stream.eof or stream.unused_data:
        raise HTTPException(400, "The body must be one whole compressed stream.")
    return body


def _too_long(most_bytes: int) -> HTTPException:
    return HTTPException(413, f"The body is over the limit of {most_bytes:,} bytes, once uncompressed.")


def _check_nesting(body: bytes, most_levels: int) -> None:
    if body.count(b"{") + body.count(b"[") > most_levels and nesting_of(body) > most_levels:
        raise HTTPException(400, f"The body is nested over the limit of {most_levels} levels.")


def nesting_of(text: bytes) -> int:
    """How deep JSON's arrays and objects go, found without parsing it."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    return int(np.cumsum(_STEPS[marks[~in_string]], dtype=np.int32).max(initial=0))
