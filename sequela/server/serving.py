"""Runs the server until it is told to stop."""

from __future__ import annotations

import logging
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from sequela.server.access.keyring import UNGUESSABLE_LENGTH
from sequela.server.access.tokens import new_secret
from sequela.server.app import running_app
from sequela.server.settings import TOKEN_VARIABLE, ServerSettings, secret
from sequela.server.web.protocol import CarefulHttp

log = logging.getLogger("sequela.server")

_STOPPING_SECONDS = 10
# Longer than clients keep an idle connection, so that it is not closed under a notification.
_KEEP_ALIVE_SECONDS = 75
# A tenth of Python's own.
_TURN_SECONDS = 0.0005


def serve(db: Database, settings: ServerSettings) -> None:
    """Serve until Ctrl-C or SIGTERM. The address is printed, and the owner's token if it is generated."""
    chosen = secret(TOKEN_VARIABLE)
    token = chosen or new_secret()
    if len(token) < UNGUESSABLE_LENGTH:
        log.warning(
            "%s is short enough to guess. Use %d or more characters.", TOKEN_VARIABLE, UNGUESSABLE_LENGTH
        )
    with _listening(settings) as listener, _until_stopped(), running_app(db, settings, token) as app:
        server = uvicorn.Server(_configuration(app, settings))
        if not chosen:
            print(f"{TOKEN_VARIABLE} is not set. Until the server stops, the owner's token is:\n{token}")
        print(f"Sequela is serving {db} at {_address(listener, settings)}", flush=True)
        with _short_turns():
            server.run([listener])


@contextmanager
def _listening(settings: ServerSettings) -> Iterator[socket.socket]:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", "that is no host name")).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {cause}. Give another --port or --host."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        is_local = ip_address(listener.getsockname()[0]).is_loopback
        if not (is_local or settings.tls_certificate or settings.trusted_proxies):
            log.warning(
                "Other machines can connect, without encryption. Set tls_certificate, or use a proxy."
            )
        yield listener


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Make SIGTERM act as Ctrl-C, and let both end the block in good order."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _short_turns() -> Iterator[None]:
    """A request needs the interpreter several times, and each time waits out the scoring thread's turn."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(_TURN_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(before)


def _configuration(app: FastAPI, settings: ServerSettings) -> uvicorn.Config:
    configuration = uvicorn.Config(
        app,
        http=CarefulHttp,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        # Its lines would hold patients' ids. The guard writes its own.
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=list(settings.trusted_proxies),
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_STOPPING_SECONDS,
    )
    try:
        configuration.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"{settings.tls_certificate} and its key cannot be used for TLS: {error}") from None
    return configuration


def _address(listener: socket.socket, settings: ServerSettings) -> str:
    host, port = listener.getsockname()[:2]
    scheme = "https" if settings.tls_certificate else "http"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
