"""Clients on bare sockets. An HTTP library would take more of the machine than the server under test."""

from __future__ import annotations

import asyncio
import re
import time
from collections import Counter
from contextlib import closing
from itertools import count

from benchmarks.server.hospitals import observation

CLIENTS = 16

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
_RETRY_SECONDS = 0.1


class Senders:
    """Each sends a result, waits for the answer, and sends it again until it is acknowledged."""

    def __init__(self, port: int, token: str, pause: float = 0) -> None:
        self._port = port
        self._pause = pause
        self._head = (
            f"PUT %s HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
            "Content-Type: application/fhir+json\r\nContent-Length: %d\r\n\r\n"
        )
        self._numbers = count()
        self._is_stopping = False
        self.acknowledged: list[int] = []
        self.seconds: list[float] = []
        self.failures: Counter[str] = Counter()

    def stop(self) -> None:
        self._is_stopping = True

    async def send(self, seconds: float | None = None) -> None:
        """Until `stop`, or for so long."""
        self._is_stopping = False
        if seconds:
            asyncio.get_running_loop().call_later(seconds, self.stop)
        await asyncio.gather(*(self._client() for _ in range(CLIENTS)))

    async def _client(self) -> None:
        number = next(self._numbers)
        while not self._is_stopping:
            try:
                reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
                with closing(writer):
                    while not self._is_stopping and await self._is_acknowledged(number, reader, writer):
                        number = next(self._numbers)
                        if self._pause:
                            await asyncio.sleep(self._pause)
            except (OSError, asyncio.IncompleteReadError):
                self.failures["no answer"] += 1
            if not self._is_stopping:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _is_acknowledged(
        self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> bool:
        path, body = observation(number)
        started = time.perf_counter()
        writer.write((self._head % (path, len(body))).encode() + body)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(_LENGTH.search(head)[1]))
        status = head[9:12].decode()
        if status != "200":
            self.failures[status] += 1
            return False
        self.seconds.append(time.perf_counter() - started)
        self.acknowledged.append(number)
        return True
