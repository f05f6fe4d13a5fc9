"""One HTTP answer, and what its headers say."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from fhir_adapter.client.errors import FhirServerError
from fhir_adapter.mapping.references import split_url

LONGEST_RETRY_AFTER_SECONDS = 3600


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


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)
