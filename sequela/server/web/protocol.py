"""uvicorn's quick HTTP parser, with its gaps closed."""

from __future__ import annotations

import asyncio
import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sequela.server.web.outcomes import outcome

MOST_HEAD_BYTES = 64 << 10

_END_OF_HEAD = b"\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"
_UPGRADE = re.compile(rb"\r\nupgrade:[^\r]*", re.IGNORECASE)


class CarefulHttp(HttpToolsProtocol):
    """Holds a request's head back until it is whole.

    The parser would keep headers and trailers of any length, and take trailers for headers. It would wait
    without end for a first request, or after a refusal whose body came late. It would also drop the body of
    a request that offers an upgrade, as Java's HTTP client does by default.
    """

    _head = b""
    _is_parsing = False
    # What the parser has taken since it last gave out any body: a pipelined request's head, or trailers.
    _held_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_if_left_idle()

    def data_received(self, data: bytes) -> None:
        if self._is_parsing:
            self._held_bytes += len(data)
            self._parse(data)
            if self._held_bytes > MOST_HEAD_BYTES:
                self._refuse_head()
            return
        head, end, rest = (self._head + data).partition(_END_OF_HEAD)
        self._head = b"" if end else head
        if len(head) > MOST_HEAD_BYTES:
            self._refuse_head()
        # A browser that was given https:// by mistake never ends a head, so the parser refuses it now.
        elif end or head.startswith(_TLS_HANDSHAKE):
            self._parse(_UPGRADE.sub(b"", head) + end + rest)

    def on_message_begin(self) -> None:
        self._is_parsing = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        # The request keeps the list that it has. Trailers go to this one, which nobody reads.
        self.headers = []

    def on_body(self, body: bytes) -> None:
        self._held_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_parsing, self._held_bytes = False, 0
        super().on_message_complete()

    def _parse(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:
            self._close_if_left_idle()

    def _close_if_left_idle(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def _refuse_head(self) -> None:
        refusal = outcome(431, f"The address and headers are over the limit of {MOST_HEAD_BYTES:,} bytes.")
        headers = b"".join(b"%b: %b\r\n" % header for header in refusal.raw_headers)
        status = b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
        self.transport.write(status + headers + b"\r\n" + refusal.body)
        self.transport.close()
