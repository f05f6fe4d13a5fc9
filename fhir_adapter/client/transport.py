"""Every request to a FHIR server: where it may go, whether it carries the token, and when it is repeated."""

from __future__ import annotations

import copy
import io
import logging
import random
import ssl
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, BinaryIO

import httpx
import msgspec

from fhir_adapter.client.credentials import BackendServices, Credentials, FixedToken, Grant
from fhir_adapter.client.errors import FhirServerError, Refused, Stopped, Unavailable
from fhir_adapter.client.messages import Outcome, decode
from fhir_adapter.client.settings import FhirServerSettings

FHIR_JSON = "application/fhir+json"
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


class _SmartConfiguration(msgspec.Struct):
    token_endpoint: str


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
        # A POST that failed may have taken effect all the same.
        retries = 0 if method == "POST" else self.settings.retries
        return self._retried(lambda: self._follow(method, target, doing, sent, content), doing, retries)

    def download(self, url: str, file: BinaryIO, with_token: bool, doing: str) -> None:
        """Write an export's file. It may lie on one of `file_hosts`, which never gets the token."""
        sent = {"Accept": "application/fhir+ndjson", "Accept-Encoding": "gzip"}
        self._retried(
            lambda: self._follow("GET", httpx.URL(url), doing, sent, file=file, with_token=with_token),
            doing,
            self.settings.retries,
        )

    def farewell(self, status_url: str) -> None:
        """Cancel or release an export. It is tried once, and even after `stop`."""
        parting = copy.copy(self)
        parting.stop, doing = threading.Event(), "release the export"
        self._retried(lambda: parting._follow("DELETE", httpx.URL(status_url), doing, {}), doing, retries=0)

    def pause(self, attempt: int, asked: float | None = None) -> None:
        """Wait as long as the server asked, or else longer with each attempt."""
        backoff = min(FIRST_PAUSE_SECONDS * 2 ** min(attempt, 20), LONGEST_PAUSE_SECONDS)
        self.stop.wait(backoff * random.uniform(0.5, 1) if asked is None else max(asked, 0.05))
        self._check_stop()

    def _retried(self, send: Callable[[], Answer], doing: str, retries: int) -> Answer:
        attempt = 0
        while True:
            asked = None
            try:
                answer = send()
            except httpx.RequestError as error:
                if attempt >= retries:
                    raise Unavailable(f"Could not {doing}: {_describe(error)}.") from None
            else:
                if answer.status < 300:
                    return answer
                codes = _issue_types(answer.content)
                if attempt >= retries or not (answer.status in _BUSY or codes & _TRANSIENT):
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

    def _request_grant(self, form_for: Callable[[str], dict[str, str]]) -> Grant:
        doing, url = "get an access token", self.settings.token_url or self._discover_token_url()
        answer = self._retried(
            lambda: self._exchange("POST", httpx.URL(url), doing, None, data=form_for(url)),
            doing,
            self.settings.retries,
        )
        return decode(answer.content, Grant, doing)

    def _discover_token_url(self) -> str:
        doing, url = "read the SMART configuration", self._home.join(".well-known/smart-configuration")
        answer = self._retried(
            lambda: self._follow("GET", url, doing, {"Accept": "application/json"}, with_token=False),
            doing,
            self.settings.retries,
        )
        named = answer.link(decode(answer.content, _SmartConfiguration, doing).token_endpoint)
        if not self._is_home(httpx.URL(named)):
            raise FhirServerError(
                f"The token endpoint is on another host. If you trust {named}, give it as token_url."
            )
        return named


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _issue_types(content: bytes) -> frozenset[str]:
    try:
        issues = decode(content, Outcome, "read an error").issue
    except FhirServerError:
        return frozenset()
    return frozenset(issue.kind for issue in issues)


def _describe(error: httpx.RequestError) -> str:
    """Other errors' own words could quote a header or an answer."""
    if isinstance(error, httpx.ConnectError):
        return f"no connection to {error.request.url.netloc.decode('ascii')} ({error})"
    if isinstance(error, httpx.TimeoutException):
        return "the server did not answer in time"
    return f"the answer was cut short or garbled ({type(error).__name__})"
