"""Every request to a FHIR server: where it may go, whether it carries the token, and when it is repeated."""

from __future__ import annotations

import copy
import io
import logging
import random
import ssl
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, BinaryIO

import httpx
import msgspec

from fhir_adapter.client.answers import Outcome, decode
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
from fhir_adapter.mapping.references import split_url

FHIR_JSON = "application/fhir+json"
PLAIN_JSON = {"Accept": "application/json"}
LARGEST_ANSWER = 256 << 20
MOST_REDIRECTS = 5
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60
LONGEST_RETRY_AFTER_SECONDS = 3600

_BUSY = (408, 429, 502, 503, 504)
# The issue type "transient" and those under it, but for "exception", which servers use for lasting faults.
_TRANSIENT = frozenset({"transient", "lock-error", "no-store", "timeout", "incomplete", "throttled"})

# httpx logs each URL, and those hold patients' ids and signed links.
logging.getLogger("httpx").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Answer:
    url: httpx.URL
    status: int
    headers: httpx.Headers
    content: bytes

    @property
    def sent_at(self) -> datetime:
        """By the server's own clock, where it tells."""
        return _http_date(self.headers.get("date", "")) or datetime.now(UTC)

    @property
    def retry_after(self) -> float | None:
        text = self.headers.get("retry-after", "")
        if text.isdecimal():
            return min(float(text), LONGEST_RETRY_AFTER_SECONDS)
        moment = _http_date(text)
        seconds = (moment - self.sent_at).total_seconds() if moment else None
        return None if seconds is None else min(max(seconds, 0), LONGEST_RETRY_AFTER_SECONDS)

    def link(self, url: str) -> str:
        """A link in this answer, made absolute."""
        try:
            return str(self.url.join(url))
        except (httpx.InvalidURL, ValueError):
            raise FhirServerError("The FHIR server sent a link that is no URL.") from None

    def assigned_id(self) -> str:
        """The id of the resource that a create made."""
        if parts := split_url(self.headers.get("location")):
            return parts[2]
        raise FhirServerError("The FHIR server created a resource, but its Location names no id.")


class Transport:
    """Threads may share one. Setting `stop` ends its waits and downloads with `Stopped`."""

    def __init__(self, settings: FhirServerSettings, stop: threading.Event | None = None) -> None:
        self.settings = settings
        self.stop = stop or threading.Event()
        self._home = httpx.URL(f"{settings.base}/")
        self._credentials: Credentials = (
            BackendServices(settings, self._request_grant) if settings.client_id else FixedToken(settings)
        )
        self._http = httpx.Client(
            verify=ssl.create_default_context(cafile=settings.ca_file),
            timeout=settings.timeout_seconds,
            proxy=settings.proxy,
            trust_env=False,
            # HAPI would answer with the results of an earlier search or export that asked the same.
            headers={"Cache-Control": "no-cache"},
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
        sent = {"Accept": "application/fhir+ndjson", "Accept-Encoding": "gzip"}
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
            for chunk in response.iter_bytes():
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
        is_listed = host in map(str.lower, self.settings.file_hosts) and not url.userinfo
        if self._is_home(url) or (is_file and is_listed and url.scheme in ("https", self._home.scheme)):
            return
        advice = " If you trust that host, list it in file_hosts." if is_file and not is_listed else ""
        raise FhirServerError(
            f"Could not {doing}: the server pointed to {url.scheme}://{host}, "
            f"which is not the configured server.{advice}"
        )

    def _request_grant(self, form_for: Form) -> Grant:
        server = TokenServer(self.settings.token_url) if self.settings.token_url else self._discover()
        doing, url = "get an access token", httpx.URL(server.token_endpoint)
        answer = self._retried(
            lambda: self._exchange("POST", url, doing, None, headers=PLAIN_JSON, data=form_for(server)), doing
        )
        return decode(answer.content, Grant, doing)

    def _discover(self) -> TokenServer:
        doing, url = "read the SMART configuration", self._home.join(".well-known/smart-configuration")
        answer = self._retried(partial(self._follow, "GET", url, doing, PLAIN_JSON, with_token=False), doing)
        server = decode(answer.content, TokenServer, doing)
        server.token_endpoint = named = answer.link(server.token_endpoint)
        if not self._is_home(httpx.URL(named)):
            raise FhirServerError(
                f"The token endpoint is on another host. If you trust {named}, give it as token_url."
            )
        return server


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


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
