"""Every request to a FHIR server: where it may go, whether it carries the token, and when it is repeated."""

from __future__ import annotations

import copy
import io
import logging
import random
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from typing import Any, BinaryIO

import httpx
import msgspec

from fhir_adapter.client.answers import Outcome, decode
from fhir_adapter.client.connection.answer import Answer
from fhir_adapter.client.connection.compression import chunks_of
from fhir_adapter.client.connection.credentials import (
    BackendServices,
    Credentials,
    FixedToken,
    Form,
    Grant,
    TokenServer,
)
from fhir_adapter.client.errors import FhirServerError, Refused, Stopped, Unavailable
from fhir_adapter.client.settings import FhirServerSettings
from omop_adapter.errors import InputError

FHIR_JSON = "application/fhir+json"
PLAIN_JSON = {"Accept": "application/json"}
LARGEST_ANSWER = 256 << 20
MOST_REDIRECTS = 5
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60

_DEFAULT_PORTS = {"http": 80, "https": 443}
_BUSY = (408, 429, 502, 503, 504)
# The issue type "transient" and those under it, but for "exception", which servers use for lasting faults.
_TRANSIENT = frozenset({"transient", "lock-error", "no-store", "timeout", "incomplete", "throttled"})

# They log each URL and each answer's headers, which hold patients' ids and signed links.
logging.getLogger("httpx").setLevel(logging.WARNING)
logging.getLogger("httpcore").setLevel(logging.WARNING)


class Transport:
    """Threads may share one. Setting `stop` ends its waits and downloads with `Stopped`."""

    def __init__(self, settings: FhirServerSettings, stop: threading.Event | None = None) -> None:
        self.settings = settings
        self.stop = stop or threading.Event()
        self._home = httpx.URL(f"{settings.base}/")
        self._credentials: Credentials = (
            BackendServices(settings, self._request_grant) if settings.client_id else FixedToken(settings)
        )
        trust = _trust_in(settings.ca_file)
        # Left alone, httpx checks a proxy's own certificate against a list that lacks the hospital's.
        proxy_trust = trust if (settings.proxy or "").startswith("https:") else None
        self._http = httpx.Client(
            verify=trust,
            timeout=settings.timeout_seconds,
            proxy=httpx.Proxy(settings.proxy, ssl_context=proxy_trust) if settings.proxy else None,
            trust_env=False,
            # Without no-cache, HAPI gives the results of an earlier search or export that asked the same.
            headers={"Cache-Control": "no-cache", "Accept-Encoding": "gzip"},
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        url: str,
        doing: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        """Ask the configured server. `url` is relative to its base, or a link that it sent."""
        target = self._home.join(url).copy_merge_params(query) if query else self._home.join(url)
        sent = {"Accept": FHIR_JSON, **({"Content-Type": FHIR_JSON} if body else {}), **(headers or {})}
        content = msgspec.json.encode(body) if body else None
        send = partial(self._follow, method, target, doing, sent, content)
        return self._retried(send, doing, is_idempotent=method != "POST")

    def download(self, url: str, file: BinaryIO, with_token: bool, doing: str) -> None:
        """Write an export's file. It may lie on one of `file_hosts`, which never gets the token."""
        sent = {"Accept": "application/fhir+ndjson"}
        send = partial(self._follow, "GET", httpx.URL(url), doing, sent, file=file, with_token=with_token)
        self._retried(send, doing)

    def farewell(self, status_url: str) -> None:
        """Cancel or release an export. It is tried once, and even after `stop`."""
        parting = copy.copy(self)
        parting.stop, doing = threading.Event(), "release the export"
        parting.settings = replace(self.settings, retries=0)
        parting.request("DELETE", status_url, doing)

    def pause(self, attempt: int, asked: float | None = None) -> None:
        """Wait as long as the server asked, or else longer with each attempt."""
        backoff = min(FIRST_PAUSE_SECONDS * 2 ** min(attempt, 20), LONGEST_PAUSE_SECONDS)
        self.stop.wait(backoff * random.uniform(0.5, 1) if asked is None else max(asked, 0.05))
        self._check_stop()

    def _retried(self, send: Callable[[], Answer], doing: str, is_idempotent: bool = True) -> Answer:
        """A request that failed may have taken effect all the same, unless it was told to slow down."""
        attempt, retries = 0, self.settings.retries
        while True:
            asked = None
            try:
                answer = send()
            except httpx.RequestError as error:
                if attempt >= retries or not is_idempotent:
                    raise Unavailable(f"Could not {doing}: {_describe(error)}.") from None
            else:
                if answer.status < 300:
                    return answer
                codes = _issue_types(answer.content)
                may_pass = is_idempotent and (answer.status in _BUSY or codes & _TRANSIENT)
                if attempt >= retries or not (may_pass or answer.status == 429):
                    raise Refused(doing, answer, codes)
                asked = answer.retry_after
            self.pause(attempt, asked)
            attempt += 1

    def _follow(
        self,
        method: str,
        url: httpx.URL,
        doing: str,
        headers: dict[str, str],
        content: bytes | None = None,
        file: BinaryIO | None = None,
        with_token: bool = True,
    ) -> Answer:
        is_renewed = False
        for _ in range(MOST_REDIRECTS + 1):
            self._check_destination(url, doing, is_file=file is not None)
            token = self._credentials.token() if with_token and self._is_home(url) else None
            bearer = {"Authorization": f"Bearer {token}"} if token else {}
            answer = self._exchange(method, url, doing, file, headers=headers | bearer, content=content)
            redirects = (301, 302, 303, 307, 308) if method == "GET" else (307, 308)
            if answer.status in redirects and "location" in answer.headers:
                url = httpx.URL(answer.link(answer.headers["location"]))
            elif answer.status == 401 and token and not is_renewed and self._credentials.discard():
                is_renewed = True
            else:
                return answer
        raise FhirServerError(f"Could not {doing}: the server redirected more than {MOST_REDIRECTS} times.")

    def _exchange(
        self, method: str, url: httpx.URL, doing: str, file: BinaryIO | None, **sent: Any
    ) -> Answer:
        self._check_stop()
        held = io.BytesIO()
        with self._http.stream(method, url, **sent) as response:
            sink = file if file and response.is_success else held
            sink.seek(0)
            sink.truncate()
            for chunk in chunks_of(response):
                self._check_stop()
                sink.write(chunk)
                if held.tell() > LARGEST_ANSWER:
                    raise FhirServerError(
                        f"Could not {doing}: the answer is over {LARGEST_ANSWER >> 20} MiB."
                    )
        return Answer(url, response.status_code, response.headers, held.getvalue())

    def _check_stop(self) -> None:
        if self.stop.is_set():
            raise Stopped("The exchange with the FHIR server was stopped.")

    def _is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc, url.userinfo) == (self._home.scheme, self._home.netloc, b"")

    def _check_destination(self, url: httpx.URL, doing: str, is_file: bool) -> None:
        host = url.netloc.decode("ascii")
        # httpx leaves out a default port, which the setting may name.
        spellings = {host, f"{host}:{_DEFAULT_PORTS.get(url.scheme)}"}
        is_listed = not url.userinfo and any(each.lower() in spellings for each in self.settings.file_hosts)
        if self._is_home(url) or (is_file and is_listed and url.scheme in ("https", self._home.scheme)):
            return
        advice = " If you trust that host, list it in file_hosts." if is_file and not is_listed else ""
        raise FhirServerError(
            f"Could not {doing}: the server pointed to {url.scheme}://{host}, "
            f"which is not the configured server.{advice}"
        )

    def _request_grant(self, form_for: Form) -> Grant:
        server = self._token_server()
        doing, url = "get an access token", httpx.URL(server.token_endpoint)
        answer = self._retried(
            lambda: self._exchange("POST", url, doing, None, headers=PLAIN_JSON, data=form_for(server)), doing
        )
        return decode(answer.content, Grant, doing)

    def _token_server(self) -> TokenServer:
        """With `token_url`, the SMART configuration is optional, and tells only the scopes' syntax."""
        if given := self.settings.token_url:
            with suppress(FhirServerError):
                if not self.settings.scope:
                    return TokenServer(given, self._discover().capabilities)
            return TokenServer(given)
        server = self._discover()
        if not self._is_home(httpx.URL(named := server.token_endpoint)):
            raise FhirServerError(
                f"The token endpoint is on another host. If you trust {named}, give it as token_url."
            )
        return server

    def _discover(self) -> TokenServer:
        doing, url = "read the SMART configuration", self._home.join(".well-known/smart-configuration")
        answer = self._retried(partial(self._follow, "GET", url, doing, PLAIN_JSON, with_token=False), doing)
        server = decode(answer.content, TokenServer, doing)
        absolute = answer.link(server.token_endpoint)
        # The endpoint is also the assertion's audience, which is compared as text, so its spelling stays.
        if httpx.URL(server.token_endpoint).is_relative_url:
            server.token_endpoint = absolute
        return server


def _trust_in(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}, the ca_file, cannot be read as PEM certificates: {error}") from None


def _issue_types(content: bytes) -> frozenset[str]:
    try:
        return decode(content, Outcome, "read an error").kinds
    except FhirServerError:
        return frozenset()


def _describe(error: httpx.RequestError) -> str:
    """Other errors' own words could quote a header or an answer."""
    if isinstance(error, httpx.ConnectError):
        return f"no connection to {error.request.url.netloc.decode('ascii')} ({error})"
    if isinstance(error, httpx.TimeoutException):
        return "the server did not answer in time"
    return f"the answer was cut short or garbled ({type(error).__name__})"
